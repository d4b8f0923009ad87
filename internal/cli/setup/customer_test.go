package setup

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func put(t *testing.T, path, text string, mode fs.FileMode) {
	t.Helper()
	if err := (access{uid: -1, gid: -1, mode: mode}).write(path, text); err != nil {
		t.Fatal(err)
	}
}

func TestACustomerIsAdded(t *testing.T) {
	site, dir := gitlab.New(t), t.TempDir()
	file := filepath.Join(dir, "planwarden.yaml")
	code := testbed.Files{"README.md": "Infrastructure\n"}
	first, second := site.NewRepo(t, code).Path(), site.NewRepo(t, code).Path()
	put(t, file, "forges:\n  gitlab: {url: "+site.URL()+", token: "+site.Token(testbed.Bot)+"}\n"+
		"repos: [{match: '**', approvals: 2}]\n", 0o640)
	run := func(answers Answers, approvals int, words ...string) {
		t.Helper()
		answers.Approvals = &approvals
		var screen strings.Builder
		o := options(file, &screen)
		o.Answers = answers
		if err := Run(t.Context(), o); err != nil {
			screen.WriteString(err.Error())
		}
		for _, want := range words {
			if !strings.Contains(screen.String(), want) {
				t.Fatalf("%q is missing from:\n%s", want, &screen)
			}
		}
	}
	wantEntry := func(path string, approvals int) {
		t.Helper()
		cfg, err := config.Load(file)
		if err != nil {
			t.Fatal(err)
		}
		entry, _ := cfg.Repo("gitlab", path)
		if entry.File != "customers/acme.yaml" || entry.Agent != "acme" || entry.Approvals != approvals ||
			cfg.Agents["acme"].Token == "" || cfg.Repos[0].Approvals != 2 {
			t.Fatalf("got %+v, with the faults %v", entry, cfg.Faults)
		}
	}

	run(Answers{Repo: first, Customer: "../acme"}, 0, "expected a name")
	run(Answers{Repo: first, Customer: "acme", CAFile: file}, 0, "no certificate in PEM form")
	run(Answers{Repo: first, Customer: "acme", Agent: true}, 0,
		"agent-acme-token to a host", "data_dir: /var/lib/planwarden-agent", "doctor --agent")
	wantEntry(first, 0)
	run(Answers{Repo: first, Customer: "acme", Agent: true}, 0, "is unchanged")
	run(Answers{Repo: first, Customer: "globex"}, 0, "acme.yaml serves this repository")
	run(Answers{Repo: second, Customer: "acme"}, 0, "no longer served by the entry **")
	run(Answers{Repo: second}, 3, "acme.yaml: updated")
	wantEntry(first, 0)
	wantEntry(second, 3)

	// The service's group may read the main file, and so all that setup has added.
	for name, want := range map[string]fs.FileMode{
		"customers": 0o750, "customers/acme.yaml": 0o640, secretsDir: 0o750, secretsDir + "/agent-acme-token": 0o640,
	} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v, %v; want the mode %v", name, info, err, want)
		}
	}

	put(t, filepath.Join(dir, "customers/acme.yaml"), "}{", 0o640)
	run(Answers{Repo: first, Customer: "acme"}, 0, "only to a file that it can read")
	run(Answers{Repo: first}, 0, "is stopped")
}

func TestANewCustomersFileFitsTheIncludedOnes(t *testing.T) {
	for pattern, want := range map[string]string{
		"clients/*.yml": "/etc/clients/acme.yml", "/srv/*": "/srv/acme.yaml", "all/**/*.yaml": "/etc/all/acme.yaml",
		"clients/*/main.yaml": "/etc/clients/acme/main.yaml",
		"globex.yaml":         "", "*/*.yaml": "",
	} {
		s := session{dir: "/etc", before: &config.Server{Include: []string{pattern}}}
		s.Customer = "acme"
		got, included := s.customerPath()
		if included != (want != "") || included && got != want || !included && got != "/etc/customers/acme.yaml" {
			t.Errorf("%s: got %s, %v; want %q", pattern, got, included, want)
		}
	}
}
