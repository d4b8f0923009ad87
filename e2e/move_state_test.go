package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// withStates gives the world a forge that keeps states, and a new repository there. It returns a state_token.
func (w *world) withStates(files testbed.Files) (token string) {
	switch server := w.forge.(type) {
	case *gitlab.Server:
		w.forge, token = server.WithStates(w.t), server.Token(testbed.Admin)
	case *gitea.Server:
		site := server.WithStates(w.t)
		w.forge, token = site, site.StateToken
	}
	w.repo = w.forge.NewRepo(w.t, files)
	return token
}

// applyOnALaptop returns the path and the text of the state that an apply of the code leaves.
func applyOnALaptop(t *testing.T, code string) (file, text string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(code), 0o600))
	exits(t, exec.CommandContext(t.Context(), testbed.Tool(t, "tofu"), "-chdir="+dir, "apply", "-auto-approve"), 0)
	file = filepath.Join(dir, "terraform.tfstate")
	data, err := os.ReadFile(file)
	must(t, err)
	return file, string(data)
}

func TestSetupMovesALocalStateIntoTheForge(t *testing.T) {
	testbed.Costly(t)
	onForges(t, func(t *testing.T, kind string) {
		code := vm("web01", "1", "a")
		file, text := applyOnALaptop(t, code)
		otherFile, _ := applyOnALaptop(t, vm("dns01", "1", "a"))
		w := unconfigured(t, setup{forge: kind})
		token := w.withStates(testbed.Files{
			"web/main.tf": code, "web/backend.tf": "terraform {\n  backend \"local\" {}\n}\n",
			"web/terraform.tfstate": text,
			"dns/main.tf":           vm("dns01", "1", "a"),
		})
		run := func(code int, flags []string, words ...string) {
			t.Helper()
			args := []string{"setup", "--repo", w.forge.URL() + "/" + w.repo.Path(), "--approvals", "0"}
			cmd := w.inFolder(testbed.Bot, "", append(args, flags...)...)
			cmd.Env = append(cmd.Env, "PLANWARDEN_STATE_TOKEN="+token)
			wantNone(t, exits(t, cmd, code, words...), token)
		}
		move := func(root, file, name string) []string {
			return []string{"--root", root, "--state-file", file, "--state-name", name}
		}
		run(1, []string{"--state-file", file}, "use --root to say which root module")
		run(1, move("web", file, "a/b"), "cannot be called")
		run(0, move("web", file, "web"), "copied to", "shows no changes", "git rm --cached web/terraform.tfstate",
			`{path: web, state: `+kind+`, state_name: "web"}`)
		run(1, move("dns", otherFile, "web"), "has another state called web")
		run(1, move("dns", file, "mistake"), "the move cannot be verified", "another root's file")
		run(0, move("web", file, "web"), "has it already", "shows no changes")
		if kept, err := os.ReadFile(file); err != nil || string(kept) != text {
			t.Fatalf("the state file is now %q, %v", kept, err)
		}
		exits(t, w.inFolder("", "", "doctor"), 0, "state_token may lock and write state")

		w.setup.top, w.setup.repo = "poll: 1s", "state_token: "+token
		w.service.configure(w.config())
		w.service.start()
		r := w.open(testbed.Files{
			".planwarden.yaml": "roots: [{path: web, state: " + kind + ", state_name: web}]",
			"web/backend.tf":   "terraform {\n  backend \"http\" {}\n}\n", "web/terraform.tfstate": testbed.Deleted,
		})
		r.status("apply", "success")
		wantNone(t, r.summary("no changes"), "another state")
		r.repo.Merge(testbed.Operator, r.number)

		// The moved state takes an apply, and so does a new one with each engine.
		next := w.open(testbed.Files{
			"web/main.tf": vm("web01", "2", "a"), "a/main.tf": vm("a01", "1", "a"), "b/main.tf": vm("b01", "1", "a"),
			".planwarden.yaml": fmt.Sprintf("roots: [{path: web, state: %[1]s, state_name: web}, "+
				"{path: a, state: %[1]s, state_name: a}, {path: b, state: %[1]s, state_name: b, engine: terraform}]",
				kind),
		})
		next.planned("2 to add", "1 to change")
		next.applied("/apply")
		next.status("apply", "success")
	}, onGitLab, onGitea)
}
