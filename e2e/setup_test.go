package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// exits runs a command to its end, with no terminal, and fails unless it has an exit code and prints the words.
func exits(t *testing.T, cmd *exec.Cmd, code int, words ...string) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%q ended with %v, want exit code %d:\n%s", cmd.Args[1:], err, code, out)
	}
	wantAll(t, string(out), words...)
	wantNone(t, string(out), "CANARY")
	return string(out)
}

// inFolder returns a command that runs in the service's folder, with the tokens of two accounts. Either may be "".
func (w *world) inFolder(bot, admin string, args ...string) *exec.Cmd {
	cmd := planwarden(w.t, args...)
	cmd.Dir = w.service.dir
	for name, user := range map[string]string{"PLANWARDEN_TOKEN": bot, "PLANWARDEN_FORGE_ADMIN_TOKEN": admin} {
		if cmd.Env = append(cmd.Env, name+"="); user != "" {
			cmd.Env[len(cmd.Env)-1] += w.forge.Token(user)
		}
	}
	return cmd
}

// unconfigured returns a world with no configuration and no webhook.
func unconfigured(t *testing.T, s setup) *world {
	s.embedded = true
	w := quietWorld(t, s)
	w.deafen()
	must(t, os.Remove(w.configFile()))
	return w
}

func (w *world) configFile() string { return filepath.Join(w.service.dir, "planwarden.yaml") }

// folderContents maps each file to its mode, its time and its bytes.
func folderContents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		data, err := os.ReadFile(path)
		files[path[len(dir)+1:]] = fmt.Sprintf("%s %s %s", info.Mode(), info.ModTime(), data)
		return err
	}))
	return files
}

// forgeWrites counts the calls that may have changed a fake forge. It is 0 on Gitea, which does not tell.
func (w *world) forgeWrites() int {
	fake, ok := w.forge.(interface{ Calls() []string })
	if !ok {
		return 0
	}
	return len(slices.DeleteFunc(fake.Calls(), func(call string) bool {
		return strings.HasPrefix(call, "GET ") || strings.HasSuffix(call, "/git-upload-pack")
	}))
}

func TestSetupLeadsToAFirstComment(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := unconfigured(t, setup{forge: kind, roots: []string{"web"}})
		args := []string{"setup", "--repo", w.forge.URL() + "/" + w.repo.Path() + ".git", "--approvals", "0",
			"--public-url", w.service.url("")}
		exits(t, w.inFolder(testbed.Bot, "", append(args, "--no-plan")...), 0, "add it by hand",
			w.service.url("/webhooks/"+kind), kind+"-webhook-secret")
		out := exits(t, w.inFolder(testbed.Bot, fakeforge.Admin, args...), 0, "webhook: created", "found 1: web",
			"ok    trial plan: web, with OpenTofu")
		wantNone(t, out, w.forge.Token(testbed.Bot), w.forge.Token(fakeforge.Admin))

		files, writes := folderContents(t, w.service.dir), w.forgeWrites()
		for name, content := range files {
			wantAll(t, content, "-rw------- ")
			wantNone(t, content, w.forge.Token(fakeforge.Admin))
			if name != "planwarden-secrets/"+kind+"-token" {
				wantNone(t, content, w.forge.Token(testbed.Bot))
			}
		}
		exits(t, w.inFolder(testbed.Bot, fakeforge.Admin, append(args, "--no-plan")...), 0, "is unchanged",
			"/webhooks/"+kind+" already")
		exits(t, w.inFolder("", "", "setup", "--no-plan"), 0, "is unchanged", "nothing prevents merging")
		if now := folderContents(t, w.service.dir); !maps.Equal(now, files) || w.forgeWrites() != writes {
			t.Fatalf("running again made %d writes to the forge, and turned %q into %q",
				w.forgeWrites()-writes, files, now)
		}

		// The poll is five minutes, so only the webhook can bring this.
		w.service.start()
		w.repo.Protect("planwarden/apply")
		exits(t, w.inFolder("", fakeforge.Admin, "doctor"), 0, "the webhook sends every event",
			w.service.url("")+" answers", "0 failed, 0 with a warning")
		w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian")}).planned("**Next:** `/apply`")
	})
}

func TestSetupAddsToAConfiguration(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{files: testbed.Files{
		"web/main.tf": "variable \"node\" {}\noutput \"key\" { value = file(\"~/.ssh/id_ed25519.pub\") }\n" +
			vm("web01", "small", "debian"),
	}})
	before := fmt.Sprintf("# Ours.\nforges:\n  work: {kind: gitlab, url: %q, token: %q}\n\nrepos:\n"+
		"  - match: lab/**   # Careful.\n    approvals: 2\n", w.forge.URL(), w.forge.Token(testbed.Bot))
	const rest = "\n# Later: chat.\nlease: 1m\n"
	must(t, os.WriteFile(w.configFile(), []byte(before+rest), 0o600))

	exits(t, w.inFolder("", "", "setup", "--repo", w.repo.Path(), "--approvals", "1"), 1,
		"planwarden polls every 15s", "TF_VAR_node", `"~/.ssh/id_ed25519.pub": `, "state in a local file",
		"FAIL  trial plan", "No value for required variable")
	want := strings.Replace(before, "forges:", "poll: 15s\nforges:", 1) + "  - match: " + w.repo.Path() +
		"\n    forge: work\n    approvals: 1\n" + rest
	if got, _ := os.ReadFile(w.configFile()); string(got) != want {
		t.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}

	other := newForge(t, onGitHub)
	path := other.NewRepo(t, testbed.Files{"README.md": "Empty\n"}).Path()
	cmd := w.inFolder("", "", "setup", "--repo", other.URL()+"/"+path+"/pull/1", "--approvals", "0",
		"--token-file", "-")
	cmd.Stdin = strings.NewReader(other.Token(testbed.Bot) + "\n")
	exits(t, cmd, 0, "nothing to plan")
	wantAll(t, folderContents(t, w.service.dir)["planwarden.yaml"], "# Careful.\n    approvals: 2\n    forge: work\n",
		"\n  github:\n", "forge: github\n    approvals: 0\n")
}

func TestSetupWithATokenForEachProject(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{})
	site, first, second := w.forge.(*gitlab.Server), w.repo.Path(),
		w.forge.NewRepo(t, testbed.Files{"README.md": "Lab\n"}).Path()
	run := func(file, path string, reaches ...string) *exec.Cmd {
		grant := fakeforge.Grant{
			User: site.User(testbed.Bot), Expires: time.Now().Add(time.Hour),
			Reaches: func(r *fakeforge.Repo) bool { return slices.Contains(reaches, r.Path()) },
		}
		cmd := w.inFolder("", "", "setup", "--config", file, "--repo", site.URL()+"/"+path, "--approvals", "1",
			"--token-file", "-")
		cmd.Stdin = strings.NewReader(site.NewToken("glpat-", grant))
		return cmd
	}
	exits(t, run("apart.yaml", first, first), 0)
	exits(t, run("apart.yaml", second, second), 0)
	exits(t, w.inFolder("", "", "doctor", "--config", "apart.yaml"), 0, "forge gitlab-2", first+": the token may",
		second+": the token may")

	exits(t, run("both/both.yaml", first, first, second), 0)
	exits(t, run("both/both.yaml", second, second), 0, "the new one is not stored")
	exits(t, run("both/both.yaml", first, first), 1, "has no access to "+second)
	site.RevokeTokens()
	exits(t, run("both/both.yaml", first, first, second), 0, "both.yaml: updated")
	exits(t, w.inFolder("", "", "doctor", "--config", "both/both.yaml"), 0)
}

func TestSetupWithoutATerminalNamesTheFlag(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{})
	repo := "--repo " + w.forge.URL() + "/" + w.repo.Path()
	for _, c := range []struct{ user, args, says string }{
		{testbed.Bot, "", "--repo"},
		{testbed.Bot, "--repo infra/prod", "--url"},
		{"", repo, "PLANWARDEN_TOKEN or give --token-file"},
		{"", repo + " --token-file CANARY", "--token-file names a file that cannot be read"},
		{"", repo + " --token CANARY-wrong", "cannot log in"},
		{testbed.Bot, repo, "--approvals"},
		{testbed.Reader, repo + " --approvals 1", "may only read"},
		{testbed.Bot, repo + "-typo --approvals 1", "does not exist"},
		{testbed.Bot, repo + " --forge svn", "--forge must be one of"},
		{testbed.Bot, repo + " --approvals 1 --public-url bot.example.com", "--public-url"},
	} {
		exits(t, w.inFolder(c.user, "", strings.Fields("setup "+c.args)...), 1, c.says)
	}
	if left := folderContents(t, w.service.dir); len(left) > 0 {
		t.Errorf("refusals left %q", left)
	}
}
