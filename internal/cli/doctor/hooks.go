package doctor

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

// firstProgram matches a command that starts with a bare name or an absolute path. Other commands cannot be checked: a
// relative path is in the repository, and anything else needs a shell to parse it.
var firstProgram = regexp.MustCompile(`^\s*(?:\w+=[^\s'"$]*\s+)*(?:exec\s+)?` +
	`(/[\w./+-]+|\w[\w.+-]*)(?:\s+[^\s(]|\s*;|\s*$)`)

// repoSettingChecks checks each entry's apply_env, hooks and module_tokens.
func (d doctor) repoSettingChecks() (checks []check) {
	for _, repo := range withRoots(d.entriesInScope()) {
		checks = append(checks, func(context.Context) []Result { return checkApplyVariables(repo) })
	}
	for _, repo := range d.entriesInScope() {
		for _, hook := range repo.Hooks {
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return []Result{checkHook(ctx, repo, hook)}
			}))
		}
		for _, module := range repo.ModuleTokens {
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return []Result{d.trusting(repo.CACerts).checkModuleToken(ctx, of("module_tokens", repo), module)}
			}))
		}
	}
	return checks
}

// EphemeralRemedy is the remedy for a variable that has different values in apply_env and env.
const EphemeralRemedy = "Declare each such variable with `ephemeral = true`, which needs OpenTofu 1.11 or " +
	"Terraform 1.10. Or use the provider's own environment variable, such as PROXMOX_VE_API_TOKEN."

// checkApplyVariables can only advise, since it does not read the repositories' code. A plan checks this.
func checkApplyVariables(repo config.Repo) []Result {
	names := repo.ApplyVariables()
	if len(names) == 0 {
		return nil
	}
	text := "changes TF_VAR_" + strings.Join(names, ", TF_VAR_") + ", which must be ephemeral; each plan checks that"
	remedy := EphemeralRemedy + " `planwarden setup` lists the roots that need this."
	return []Result{of("apply_env", repo).Skip(text, remedy)}
}

// checkHook never runs the command, which may change guests.
func checkHook(ctx context.Context, repo config.Repo, hook config.Hook) Result {
	subject := of("hook "+hook.Name, repo)
	env := repo.Env
	if hook.When != config.BeforePlan {
		env = applyEnv(repo)
	}
	path := cmp.Or(hook.Env["PATH"], env["PATH"], os.Getenv("PATH"))
	if err := shell(ctx, path, hook.Command, "-n"); err != nil {
		return syntaxFailure(subject, err)
	}
	match := firstProgram.FindStringSubmatch(hook.Command)
	if match == nil {
		return subject.OK("its command is well formed; it was not run")
	}
	if program := match[1]; shell(ctx, path, "command -v "+program) != nil {
		return subject.Fail(program+" is not installed",
			"Install it on the service's PATH, or give its full path in `command`.")
	}
	return subject.OK("its command is well formed, and %s is there; it was not run", match[1])
}

// syntaxFailure is the result for a `command` that /bin/sh cannot parse.
func syntaxFailure(subject Subject, err error) Result {
	const remedy = "Correct `command`. It must not use syntax that only bash supports."
	return subject.Fail("/bin/sh cannot read its command", remedy).Because(err)
}

// shell runs a script with /bin/sh. It passes the script on standard input, since a command may contain a secret.
func shell(ctx context.Context, path, script string, options ...string) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", options...)
	cmd.Env = []string{"PATH=" + path}
	cmd.Stdin = strings.NewReader(script)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if complaint, _, _ := strings.Cut(string(out), "\n"); err != nil && complaint != "" {
		return errors.New(complaint)
	}
	return err
}

// checkModuleToken sends the first HTTP request of a git fetch. Forges check the login before the path, so this finds
// a bad token even if the URL is a group's.
func (d doctor) checkModuleToken(ctx context.Context, subject Subject, module config.ModuleToken) Result {
	address, err := url.Parse(module.URL)
	if err != nil {
		return subject.Fail("a url cannot be read", "Give the address of a site, a group or a repository.")
	}
	repoPath := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), ".git")
	address.Path = cmp.Or(repoPath, "/planwarden/doctor") + ".git/info/refs"
	address.RawQuery = "service=git-upload-pack"
	login := base64.StdEncoding.EncodeToString([]byte(module.User + ":" + module.Token))
	switch status, err := d.status(ctx, http.MethodGet, address.String(), "Basic "+login); {
	case err != nil:
		return subject.Fail(module.URL+" cannot be reached", Remedy(err, "Check its `url`.")).Because(err)
	case status == http.StatusOK:
		return subject.OK("%s can be fetched", module.URL)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return subject.Fail(module.URL+" refuses the token",
			"Check that `token` is valid and may read code, and that `user` is the name that goes with it.")
	default:
		text := fmt.Sprintf("%s did not refuse the token, but is not a repository (HTTP %d)", module.URL, status)
		return subject.Skip(text,
			"To test that the token can read each module, make a plan with `planwarden setup --root ROOT`.")
	}
}
