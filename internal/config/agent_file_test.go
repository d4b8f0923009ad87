package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheOtherKindOfFileIsNamedAsSuch(t *testing.T) {
	const agents, servers = "server: https://planwarden.example.com\n", "forges: {gitlab: {token: abc}}\n"
	asServers := func(path string) error {
		_, err := Load(path)
		return err
	}
	asContact := func(path string) error {
		_, err := LoadContact(path)
		return err
	}
	asAgents := func(path string) error {
		_, err := LoadAgent(path)
		return err
	}
	for _, c := range []struct {
		load       func(string) error
		text, want string
	}{
		{asServers, agents, "is an agent's file"},
		{asContact, agents, "is an agent's file"},
		{asAgents, servers, "is a server's file"},
		{asServers, servers + agents, "server: unknown key"},
		{asAgents, servers + agents, "forges: unknown key"},
	} {
		path := filepath.Join(t.TempDir(), "file.yaml")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := c.load(path); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}
