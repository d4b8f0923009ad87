// Package providers runs the real bpg and Telmate providers against the fake Proxmox cluster.
// A test that uses it is skipped unless `make test-providers` runs it, since the providers must be installed first.
package providers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// Provider is a release of a Proxmox provider.
type Provider struct {
	Source, Version string
	// Roles names the manual's block of the roles that only this provider needs.
	Roles string
	// settings are the lines of its provider block.
	settings string
}

// The releases that the tests run.
var (
	BPG     = Provider{Source: "bpg/proxmox", Version: "0.111.1", Roles: proxmox.BPGRoles}
	Telmate = Provider{
		Source: "Telmate/proxmox", Version: "3.0.2-rc09", Roles: proxmox.TelmateRoles,
		settings: "pm_minimum_permission_check = false",
	}
)

// requirement is an entry of required_providers.
func (p Provider) requirement(name string) string {
	return fmt.Sprintf("%s = { source = %q, version = %q }\n", name, p.Source, p.Version)
}

// Wanted reports whether the tests are to run the real providers.
func Wanted() bool { return os.Getenv("PLANWARDEN_TEST_PROVIDERS") != "" }

// Mirror returns a filesystem mirror that holds both providers. It fails the test when they cannot be installed.
func Mirror(t testing.TB) string {
	t.Helper()
	if !Wanted() {
		t.Skip("this needs the real Proxmox providers: run `make test-providers`")
	}
	mirror, err := installOnce()
	if err != nil {
		t.Fatal(err)
	}
	return mirror
}

var installOnce = sync.OnceValues(install)

// install runs `tofu init` in bin/providers with the caller's environment, and so with their CLI configuration.
func install() (mirror string, err error) {
	tofu, err := testbed.FindTool("tofu")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(testbed.Top(), "bin", "providers")
	code := "terraform {\nrequired_providers {\n" + BPG.requirement("bpg") + Telmate.requirement("telmate") + "}\n}\n"
	err = errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "main.tf"), []byte(code), 0o644))
	if err != nil {
		return "", err
	}
	output, err := exec.Command(tofu, "-chdir="+dir, "init", "-upgrade", "-input=false", "-no-color").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot install %s %s and %s %s, so nothing was tested with them.\n"+
			"They come from the registry, or from the mirror that the CLI configuration names (TF_CLI_CONFIG_FILE).\n"+
			"tofu init: %w\n%s", BPG.Source, BPG.Version, Telmate.Source, Telmate.Version, err, output)
	}
	return filepath.Join(dir, ".terraform", "providers"), nil
}
