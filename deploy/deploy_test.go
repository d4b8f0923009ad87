// Package deploy holds what users copy to run planwarden, and only tests of its own.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// lint lays a repository out as the workflow's job sees it, so that actionlint checks the action's inputs too.
func lint(t *testing.T, edit *strings.Replacer) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for to, from := range map[string]string{
		".github/workflows/planwarden.yml": "github-workflow.yml", ".planwarden/action.yml": "../action.yml",
	} {
		data, err := os.ReadFile(from)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(to)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, to), []byte(edit.Replace(string(data))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(testbed.Tool(t, "actionlint"))
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestActionlintPassesOnTheExampleWorkflow(t *testing.T) {
	if out, err := lint(t, strings.NewReplacer()); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if out, err := lint(t, strings.NewReplacer("fail-on: block", "fail-at: block")); err == nil ||
		!strings.Contains(out, `"fail-at" is not defined`) {
		t.Fatalf("an input that the action lacks went unnoticed: %v\n%s", err, out)
	}
}
