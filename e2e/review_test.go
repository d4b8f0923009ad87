package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// reviewed runs `planwarden review` in dir.
func reviewed(t *testing.T, dir string, stdin []byte, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, complaints bytes.Buffer
	cmd := planwarden(t, append([]string{"review"}, args...)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, bytes.NewReader(stdin), &out, &complaints
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), complaints.String(), cmd.ProcessState.ExitCode()
}

func TestReviewExitCodes(t *testing.T) {
	t.Parallel()
	const replace, lost = "bpg-clone-source-replace/plan.json", "1 VM will be destroyed"
	whole := corpus.Load(t, "bpg-clone-source-replace").JSON
	for _, c := range []struct {
		args, stdin string
		code        int
		says        string
	}{
		{args: replace, says: lost},
		{args: replace + " --fail-on block", says: lost},
		{args: replace + " --fail-on confirm --format markdown", code: 2, says: "### 🛑 " + lost},
		{args: replace + " --fail-on info --format sarif --dir bpg-clone-source-replace", code: 2, says: `main.tf"`},
		{args: "bpg-tag-change/plan.json --dir bpg-tag-change --fail-on warn", says: "Nothing is lost"},
		{args: "bpg-large-200/plan.json.gz --format json", says: `"update": 194`},
		{args: "- --fail-on never", stdin: "$ tofu show -json\n" + string(whole), says: lost},

		{args: "-", code: 1, says: "standard input: the plan is empty"},
		{args: "- --fail-on info", stdin: string(whole[:len(whole)/2]), code: 1, says: "halfway"},
		{args: "bpg-noop/providers.tf", code: 1, says: "not plan JSON"},
		{args: "missing.json", code: 1, says: "missing.json: no such file"},
		{args: "bpg-noop", code: 1, says: "is a folder"},
		{args: "", code: 1, says: "takes one plan"},
		{args: replace + " --format xml", code: 1, says: "use text, markdown, json or sarif"},
		{args: replace + " --fail-on off", code: 1, says: "use info, warn"},
		{args: replace + " --dir nowhere", code: 1, says: "--dir nowhere does not exist"},
		{args: replace + " --base " + replace, code: 1, says: "is a file"},
		{args: replace + " --config none.yaml", code: 1, says: "none.yaml"},
	} {
		stdout, stderr, code := reviewed(t, corpus.Path("plans"), []byte(c.stdin), strings.Fields(c.args)...)
		text := stdout
		if c.code == 1 {
			text = stderr
		}
		if code != c.code || !strings.Contains(text, c.says) || code == 1 && stdout != "" ||
			strings.Contains(stdout, "\x1b") {
			t.Errorf("review %s: exit %d, want %d and %q\n%.2000s\n%s", c.args, code, c.code, c.says, stdout, stderr)
		}
	}
}

func TestReviewOfASavedPlan(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`resource "terraform_data" "a" {}`), 0o600))
			cmd := exec.CommandContext(t.Context(), testbed.Tool(t, engine), "plan", "-out=tfplan")
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			saved, err := os.ReadFile(filepath.Join(dir, "tfplan"))
			must(t, err)
			for _, name := range []string{filepath.Join(filepath.Base(dir), "tfplan"), "-"} {
				stdout, stderr, _ := reviewed(t, filepath.Dir(dir), saved, name, "--dir", dir, "--format", "json")
				var got struct{ Counts struct{ Create int } }
				if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Counts.Create != 1 {
					t.Errorf("%s: %v\n%s%s", name, err, stdout, stderr)
				}
			}
			if _, stderr, code := reviewed(t, dir, saved[:len(saved)/2], "-"); code != 1 ||
				!strings.Contains(stderr, "no engine could read") {
				t.Errorf("half a saved plan: exit %d, %s", code, stderr)
			}
		})
	}
}

func TestReviewIsInColourOnATerminal(t *testing.T) {
	t.Parallel()
	if version, _ := exec.Command("script", "--version").Output(); !bytes.Contains(version, []byte("util-linux")) {
		t.Skip("util-linux's script, which provides the terminal, is not installed")
	}
	path, err := binary()
	must(t, err)
	for noColor, want := range map[string]bool{"": true, "1": false} {
		cmd := exec.CommandContext(t.Context(), "script", "-qec", `"$PLANWARDEN" review plan.json`, os.DevNull)
		cmd.Dir, cmd.Env = corpus.Path("plans", "bpg-tainted"),
			append(os.Environ(), "PLANWARDEN="+path, "TERM=xterm", "NO_COLOR="+noColor)
		out, err := cmd.Output()
		if err != nil || bytes.Contains(out, []byte("\x1b[")) != want {
			t.Errorf("NO_COLOR=%s: %v\n%q", noColor, err, out)
		}
	}
}
