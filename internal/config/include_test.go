package config

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	withCustomers = someForges + "include: [customers/*]\nrepos: [{match: infra/**}, {match: '**'}]\n"
	acmeFile      = "customers/acme.yaml"
	acmeText      = "repos:\n  - match: acme/**\n"
	globexFile    = "customers/globex.yaml"
	globexText    = "repos:\n  - match: globex/**\n"
	acmeAgent     = "agents: {acme: {token: hunter2-of-the-agent-acme}}\n"
)

func put(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func remove(t *testing.T, name string) {
	t.Helper()
	if err := os.Remove(name); err != nil {
		t.Fatal(err)
	}
}

// install writes the main file and, in pairs of name and text, others. It starts as a service does.
func install(t *testing.T, main string, files ...string) *Server {
	t.Helper()
	t.Chdir(t.TempDir())
	put(t, "p.yaml", main)
	put(t, defaultDataDir+"/host-id", "host")
	for i := 0; i < len(files); i += 2 {
		put(t, files[i], files[i+1])
	}
	return start(t)
}

func start(t *testing.T) *Server {
	t.Helper()
	s, err := Load("p.yaml")
	if err == nil {
		err = s.SaveHistory()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func reload(t *testing.T, s *Server, forget bool) *Server {
	t.Helper()
	next, err := s.Reload(forget)
	if err == nil {
		err = next.SaveHistory()
	}
	if err != nil {
		t.Fatal(err)
	}
	return next
}

// wantServed takes pairs of a repository and the file that serves it: "main", "stopped", "none" or a customer's name.
func wantServed(t *testing.T, s *Server, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		entry, served := s.Repo("gitlab", pairs[i])
		got := strings.TrimSuffix(filepath.Base(entry.File), ".yaml")
		switch {
		case !served:
			got = "none"
		case entry.Broken != "":
			got = "stopped"
		case entry.File == "":
			got = "main"
		}
		if got != pairs[i+1] {
			t.Errorf("%s: got %s, want %s; the faults are %v", pairs[i], got, pairs[i+1], s.Faults)
		}
	}
}

func wantFault(t *testing.T, s *Server, file, words string) {
	t.Helper()
	if len(s.Faults) != 1 || s.Faults[0].File != file || !strings.Contains(s.Faults[0].Reason, words) {
		t.Errorf("got the faults %v, want one of %s with %q", s.Faults, file, words)
	}
}

func TestTheNarrowestEntryOfAllFilesServes(t *testing.T) {
	s := install(t, someForges+"include: [customers/*, '*.yaml', none/*]\n"+
		"repos: [{match: acme/legacy}, {match: globex/**}, {match: clients/**}, {match: '**'}]\n",
		"customers/aaa.yaml", "repos: [{match: a*/**}]", acmeFile, acmeText, globexFile, globexText,
		"customers/zeta.yaml", "repos: [{match: '{acme/lab,clients/zeta}/**'}]",
		acmeFile+"~", acmeText, acmeFile+".dpkg-old", acmeText, "customers/.acme.yaml.swp", "\x00",
		"customers/#acme.yaml#", acmeText, "customers/secrets/token", "hunter2")
	wantServed(t, s, "ACME/prod", "acme", "acme/legacy", "main", "acme/lab/x", "zeta", "apex/x", "aaa",
		"globex/x", "globex", "clients/zeta/x", "zeta", "clients/other/x", "main", "other/x", "main")
	same(t, nil, s.Faults)
	same(t, []string{"none/*"}, s.Unmatched)
}

func TestABrokenFileStopsItsCustomerAloneAtAFirstStart(t *testing.T) {
	for name, text := range map[string]string{
		"a missing secret":   acmeText + "    env: {A: '${file:none}'}\n",
		"an empty secret":    acmeText + "    env: {A: '${file:../empty}'}\n",
		"a missing variable": acmeText + "    env: {A: '${NOT_SET_ANYWHERE}'}\n",
		"a wrong value":      acmeText + "    approvals: many\n",
		"a wrong forge":      acmeText + "    forge: gitlub\n",
		"a server's key":     acmeText + "listen: ':1'\n",
		"another's agent":    acmeText + "    agent: globex\n",
		"an empty agent":     acmeText + "    agent:\n",
		"no YAML":            "repos:\n\t- match: \"acme/**\" # not **\n    env: [\n",
		"no YAML, in braces": "repos: [{match: '{acme,apex}/**', approvals: 1\n",
		"a mistyped key":     "repos:\n  - macth: acme/**\n",
		"a mistyped list":    "repo:\n  - match: acme/**\n",
		"no space":           "repos:\n  - match:acme/**\n",
		"two lists":          "repos:\n  - match: apex/**\n" + acmeText,
	} {
		t.Run(name, func(t *testing.T) {
			s := install(t, withCustomers, acmeFile, text, "empty", "\n",
				globexFile, "agents: {globex: {token: hunter2-of-the-agent-globex}}\n"+globexText)
			wantServed(t, s, "acme/prod", "stopped", "globex/prod", "globex", "infra/prod", "main", "other/x", "main")
			wantFault(t, s, acmeFile, acmeFile+":")
			entry, _ := s.Repo("gitlab", "acme/prod")
			same(t, "", entry.Agent)
		})
	}
}

func TestAFileThatHidesItsRepositoriesStopsTheEntriesThatCouldTakeThem(t *testing.T) {
	for _, text := range []string{"", "}{", "repos: [{match: 'acme/[**'}]",
		"repos: [{match: '${NOT_SET_ANYWHERE}/**'}]"} {
		s := install(t, withCustomers, acmeFile, text, globexFile, globexText,
			"customers/rest.yaml", "repos: [{match: c*/**}]")
		for range 2 {
			wantServed(t, s, "acme/x", "stopped", "corp/x", "stopped", "infra/x", "stopped", "globex/x", "globex")
			wantFault(t, s, acmeFile, "these entries are stopped too: infra/**, **, c*/**")
			s = start(t)
		}
		remove(t, acmeFile)
		s = reload(t, s, false)
		wantServed(t, s, "acme/x", "main")

		// A file that comes later has never had the main file's own repositories.
		put(t, acmeFile, text)
		wantServed(t, reload(t, s, false), "acme/x", "stopped", "infra/x", "main", "globex/x", "globex")
	}
}

func TestAFileKeepsItsRepositoriesWhateverHappensToIt(t *testing.T) {
	for name, damage := range map[string]func(*testing.T){
		"no YAML":         func(t *testing.T) { put(t, acmeFile, "}{") },
		"emptied":         func(t *testing.T) { put(t, acmeFile, "") },
		"a mistyped glob": func(t *testing.T) { put(t, acmeFile, "repos: [{match: acmee/**}]") },
		"another's glob":  func(t *testing.T) { put(t, acmeFile, globexText) },
		"deleted":         func(t *testing.T) { remove(t, acmeFile) },
		"a dangling link": func(t *testing.T) {
			remove(t, acmeFile)
			_ = os.Symlink("nowhere", acmeFile)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := install(t, withCustomers, acmeFile, acmeText, globexFile, globexText)
			damage(t)
			for _, s := range []*Server{reload(t, s, false), start(t)} {
				wantServed(t, s, "acme/prod", "stopped", "globex/prod", "globex", "infra/prod", "main",
					"other/x", "main")
				wantFault(t, s, acmeFile, acmeFile+":")
			}
			_ = os.Remove(acmeFile)
			put(t, acmeFile, acmeText)
			s = start(t)
			wantServed(t, s, "acme/prod", "acme")
			same(t, nil, s.Faults)
		})
	}
}

func TestRepositoriesCanLeaveAFile(t *testing.T) {
	s := install(t, withCustomers, acmeFile, acmeText, globexFile, globexText)
	remove(t, acmeFile)
	put(t, "customers/renamed.yaml", acmeText)
	remove(t, globexFile)
	s = reload(t, s, false)
	wantServed(t, s, "acme/prod", "renamed", "globex/prod", "stopped")
	wantFault(t, s, globexFile, "planwarden reload --forget")
	s = reload(t, s, true)
	wantServed(t, s, "globex/prod", "main")

	put(t, "p.yaml", someForges+"include: [customers/*]\n")
	remove(t, "customers/renamed.yaml")
	s = reload(t, s, false)
	wantServed(t, s, "acme/prod", "none")
	same(t, nil, s.Faults)
}

func TestWhatTwoFilesClaimStaysWithTheOneThatHadIt(t *testing.T) {
	const original, copied = acmeAgent + acmeText + "    agent: acme\n", "customers/aaa.yaml"
	for words, text := range map[string]string{
		"has these repositories too": "repos: [{match: apex/**}, {match: ACME/*}]",
		"agents.acme: ":              "agents: {acme: {token: hunter2-of-another-agent}}\nrepos: [{match: apex/**}]",
		"agents.apex: ":              strings.Replace(acmeAgent, "{acme", "{apex", 1) + "repos: [{match: apex/**}]",
	} {
		s := install(t, withCustomers, acmeFile, original)
		agents := s.Agents
		put(t, copied, text)
		for _, s := range []*Server{reload(t, s, false), start(t)} {
			wantServed(t, s, "acme/prod", "acme", "apex/prod", "stopped")
			wantFault(t, s, copied, words)
			same(t, agents, s.Agents)
		}
		s = install(t, withCustomers, acmeFile, original, copied, text)
		wantServed(t, s, "acme/prod", "stopped", "apex/prod", "stopped", "infra/prod", "main")
	}
}

func TestTheAgentOfABrokenFileStaysConnected(t *testing.T) {
	s := install(t, withCustomers, acmeFile, acmeAgent+acmeText+"    agent: acme\n")
	put(t, acmeFile, "}{")
	next := reload(t, s, false)
	same(t, s.Agents, next.Agents)
	entry, _ := next.Repo("gitlab", "acme/prod")
	same(t, "acme", entry.Agent)
}

func TestACustomersCAIsTrustedForItsOwnServicesAlone(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	const cluster = "proxmox: {url: 'https://pve:8006', token: 'bot@pve!x=00000000-0000-0000-0000-000000000000'}\n"
	s := install(t, withCustomers+cluster+"itop: {url: 'https://itop', token: t, org: Us}\n", "customers/.ca", ca,
		acmeFile, "ca_file: .ca\n"+acmeText+"    "+cluster+"    itop: {org: Acme}\n"+
			"    chat: [{kind: slack, url: 'https://chat/hook'}]\n  - match: apex/**\n", globexFile, globexText)
	same(t, nil, s.Faults)
	acme, _ := s.Repo("gitlab", "acme/prod")
	apex, _ := s.Repo("gitlab", "apex/prod")
	globex, _ := s.Repo("gitlab", "globex/prod")
	same(t, []string{ca, ca, ca, ca},
		[]string{acme.CACerts, acme.Proxmox.CACerts, acme.Chat[0].CACerts, apex.CACerts})
	same(t, "", acme.ITop.CACerts+apex.Proxmox.CACerts+globex.CACerts+s.CACerts)
}
