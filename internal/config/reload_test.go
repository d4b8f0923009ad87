package config

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const withSecrets = "forges:\n  gitlab: {token: '${file:forge}'}\nsecret_key: ${file:key}\n" +
	"include: [customers/*.yaml]\n"

func installWithSecrets(t *testing.T) *Server {
	return install(t, withSecrets, "forge", "forge-1\n", "key", strings.Repeat("1", 32),
		acmeFile, acmeText+"    apply_env: {PASSWORD: '${file:password}'}\n", "customers/password", "password-1")
}

func secretsOf(s *Server) []string {
	entry, _ := s.Repo("gitlab", "acme/prod")
	return []string{s.Forges["gitlab"].Token, entry.ApplyEnv["PASSWORD"]}
}

func TestRefreshTakesNewSecretsAndNoOtherEdit(t *testing.T) {
	s := installWithSecrets(t)
	same(t, 0, len(s.FileChanges()))
	put(t, "p.yaml", withSecrets+"poll: 1s\n")
	put(t, acmeFile, "}{")
	put(t, globexFile, globexText)
	put(t, "forge", "forge-2")
	put(t, "next/password", "password-2")
	remove(t, "customers/password")
	if err := os.Symlink("../next/password", "customers/password"); err != nil {
		t.Fatal(err)
	}
	next, err := s.Refresh(s.FileChanges())
	same(t, nil, err)
	same(t, []string{"forge-2", "password-2"}, secretsOf(next))
	same(t, []string{"forge-1", "password-1"}, secretsOf(s))
	same(t, s.Poll, next.Poll)
	wantServed(t, next, "acme/prod", "acme", "globex/prod", "none")
	same(t, 0, len(next.FileChanges()))
	for _, secret := range []string{"forge-1", "forge-2", "password-1", "password-2"} {
		if !slices.Contains(next.Secrets(), secret) {
			t.Errorf("%s is not hidden", secret)
		}
	}
}

func TestRefreshKeepsTheLastValueOfASecretThatCannotBeUsed(t *testing.T) {
	s := installWithSecrets(t)
	put(t, "forge", "\n")
	remove(t, "customers/password")
	next, err := s.Refresh(s.FileChanges())
	if next != s || err == nil || strings.Count(err.Error(), "is empty, or cannot be read") != 2 {
		t.Errorf("got %v, %v", secretsOf(next), err)
	}

	put(t, "forge", "two\nlines")
	put(t, "key", strings.Repeat("2", 32))
	put(t, "customers/password", "password-2")
	next, err = s.Refresh(s.FileChanges())
	same(t, []string{"forge-1", "password-2"}, secretsOf(next))
	same(t, s.SecretKey, next.SecretKey)
	for _, words := range []string{"contains a line break", "secret_key needs a restart"} {
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestAReloadHidesALongValueOnlyInItsOwnRepository(t *testing.T) {
	withEnv := func(store, token string) string {
		return acmeText + "    env: {TF_VAR_store: " + store + ", API_TOKEN: " + token + "}\n"
	}
	s := install(t, withCustomers, acmeFile, withEnv("local-lvm", "first"))
	for _, text := range []string{withEnv("ceph-fast", "second"), withEnv("ceph-slow", "third")} {
		put(t, acmeFile, text)
		var err error
		s, err = s.Reload(false)
		same(t, nil, err)
	}
	same(t, true, slices.Contains(s.SharedSecrets(), "first"))
	same(t, false, slices.Contains(s.SharedSecrets(), "local-lvm"))
	own := slices.IndexFunc(s.Repos, func(r Repo) bool { return r.Env != nil })
	same(t, true, slices.Contains(s.Repos[own].VariableSecrets(), "local-lvm"))
}

func TestAFileThatAppearsMendsItsCustomer(t *testing.T) {
	s := install(t, withCustomers, acmeFile, acmeText+"    env: {A: '${file:../a}'}\n    files: {b: ../b}\n")
	for _, name := range []string{"a", "b"} {
		wantServed(t, s, "acme/prod", "stopped")
		put(t, name, "value")
		s, _ = s.Refresh(s.FileChanges())
	}
	wantServed(t, s, "acme/prod", "acme")
}

func TestReloadNamesEachKeyThatNeedsARestart(t *testing.T) {
	s := install(t, minimal)
	put(t, "p.yaml", minimal+"listen: ':1'\nlease: 1m\ndata_dir: other\nlog: {format: json, level: debug}\npoll: 1s\n")
	_, err := s.Reload(false)
	if want := "a change of data_dir, lease, listen, log.format needs a restart"; err == nil ||
		!strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
