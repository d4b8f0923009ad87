package providers

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// Root is a root module in a folder of its own, with a local state.
type Root struct {
	Dir string
	t   testing.TB
	pve *proxmox.Server
}

// NewRoot writes the files and runs `tofu init`.
func NewRoot(t testing.TB, pve *proxmox.Server, files testbed.Files) *Root {
	t.Helper()
	mirror := Mirror(t)
	r := &Root{Dir: t.TempDir(), t: t, pve: pve}
	for name, text := range files {
		r.Write(name, text)
	}
	r.Must("", "init", "-plugin-dir="+mirror)
	return r
}

// Write puts a file into the root's folder.
func (r *Root) Write(name, text string) {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// Run runs OpenTofu with a token of the cluster, and returns its standard output.
// The error holds its diagnostics, on one line, since OpenTofu wraps them.
func (r *Root) Run(token string, args ...string) (string, error) {
	r.t.Helper()
	command := exec.CommandContext(r.t.Context(), testbed.Tool(r.t, "tofu"), args...)
	command.Dir = r.Dir
	command.Env = []string{"HOME=" + r.Dir, "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color"}
	for name, value := range Env(r.pve, token) {
		command.Env = append(command.Env, name+"="+value)
	}
	var diagnostics bytes.Buffer
	command.Stderr = &diagnostics
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("tofu %q: %w: %s", args, err, strings.Join(strings.Fields(diagnostics.String()), " "))
	}
	return string(output), err
}

// Must is Run for a command that has to succeed.
func (r *Root) Must(token string, args ...string) string {
	r.t.Helper()
	output, err := r.Run(token, args...)
	if err != nil {
		r.t.Fatalf("%v\n%s\nThe cluster denied: %q", err, output, r.pve.Denied())
	}
	return output
}

// WantPlan plans, and fails the test unless the plan has a text such as "No changes".
func (r *Root) WantPlan(token, text string, args ...string) {
	r.t.Helper()
	if output := r.Must(token, append([]string{"plan"}, args...)...); !strings.Contains(output, text) {
		r.t.Fatalf("the plan lacks %q:\n%s", text, output)
	}
}

// WantFailure fails the test unless a command fails with a reason.
func (r *Root) WantFailure(token, reason string, args ...string) {
	r.t.Helper()
	if output, err := r.Run(token, args...); err == nil || !strings.Contains(err.Error(), reason) {
		r.t.Fatalf("want a failure with %q, got %v\n%s", reason, err, output)
	}
}
