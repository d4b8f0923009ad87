package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestSandboxKeys(t *testing.T) {
	s := mustLoad(t, minimal+`    env: {A: "${file:a}", B: "${UNSET_IN_TESTS:-${file:b}}", C: "${file:a}"}
    allow_providers: []
allow_providers: [bpg/proxmox, Telmate/*, "registry.example.com:8443/*/*"]
sandbox: {mode: off, read: [c]}
`, "a", "b", "c")
	same(t, Sandbox{Mode: SandboxOff, Read: []string{abs(t, "c")}}, s.Sandbox)
	same(t, []string{abs(t, "a"), abs(t, "b")}, s.Included)
	repo, _ := s.Repo("gitlab", "infra/a")
	same(t, []string{}, repo.AllowProviders)

	for text, namespaces := range map[string]bool{
		"{}": true, "{mode: auto, namespaces: true}": true, "{namespaces: false}": false,
	} {
		got := mustLoad(t, minimal+"sandbox: "+text).Sandbox
		same(t, SandboxRequired, got.Mode)
		same(t, namespaces, got.UsesNamespaces())
	}

	for text, want := range map[string]string{
		"sandbox: {mode: require}": "" +
			`sandbox.mode: must be one of required, off; the nearest is "required"`,
		"sandbox: {read: [absent]}":              "sandbox.read[0]: must be an existing file or folder",
		`sandbox: {read: [""]}`:                  "sandbox.read[0]: must be an existing file or folder",
		"allow_providers: [proxmox]":             "allow_providers[0]: expected NAMESPACE/TYPE",
		"allow_providers: [a/b, a/b/c/d]":        "allow_providers[1]: expected",
		`allow_providers: ["bpg/[proxmox"]`:      "allow_providers[0]: expected",
		"    allow_providers: [bpg/proxmox@0.6]": "repos[0].allow_providers[0]: expected",
	} {
		if _, err := load(t, minimal+text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
