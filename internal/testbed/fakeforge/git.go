package fakeforge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw that the linter knows of was fixed in Go 1.6.3.
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// gitEnv hides the user's own Git configuration from git.
var gitEnv = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}

// repository is a bare git repository.
type repository struct{ program, dir string }

func (g repository) run(stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), g.program, args...)
	var stderr strings.Builder
	cmd.Env = append(slices.Clone(gitEnv), "GIT_DIR="+g.dir)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}

// ask runs a command whose exit code 1 means "no".
func (g repository) ask(args ...string) (out string, yes bool, err error) {
	out, err = g.run("", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", false, nil
	}
	return out, err == nil, err
}

func (g repository) init() error {
	if err := os.MkdirAll(g.dir, 0o750); err != nil {
		return err
	}
	_, err := g.run("", "init", "--bare", "--template=", "--initial-branch="+MainBranch)
	return err
}

// commit commits files on top of parent, if there is one, and points ref at the result.
func (g repository) commit(ref, parent string, user *User, files testbed.Files) (string, error) {
	paths := slices.Sorted(maps.Keys(files))
	var script strings.Builder
	data := func(text string) { fmt.Fprintf(&script, "data %d\n%s\n", len(text), text) }
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\n",
		ref, user.Login, user.Email(), time.Now().Unix())
	// The ref in the message keeps equal changes on two branches from being one commit.
	data("Change " + strings.Join(paths[:min(len(paths), 3)], ", ") + "\n\nOn " + ref + ".\n")
	if parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, path := range paths {
		if files[path] == testbed.Deleted {
			fmt.Fprintf(&script, "D \"%s\"\n", quote.Replace(path))
			continue
		}
		fmt.Fprintf(&script, "M 100644 inline \"%s\"\n", quote.Replace(path))
		data(files[path])
	}
	return g.run(script.String()+"\nget-mark :1\n", "fast-import", "--quiet")
}

func (g repository) commitMerge(tree, target, head string, user *User, message string) (string, error) {
	return g.run(message, "-c", "user.name="+user.Login, "-c", "user.email="+user.Email(),
		"commit-tree", tree, "-p", target, "-p", head)
}

func (g repository) setRef(ref, sha string) error {
	_, err := g.run("", "update-ref", ref, sha)
	return err
}

// branches maps the branches that the for-each-ref options select to their commits.
func (g repository) branches(options ...string) (map[string]string, error) {
	list := []string{"for-each-ref", "--format=%(refname:strip=2) %(objectname)"}
	out, err := g.run("", slices.Concat(list, options, []string{"refs/heads"})...)
	branches := map[string]string{}
	for line := range strings.Lines(out) {
		name, sha, _ := strings.Cut(strings.TrimSpace(line), " ")
		branches[name] = sha
	}
	return branches, err
}

// Email returns the account's address.
func (u *User) Email() string { return u.Login + "@example.test" }

// serveGit speaks git's smart HTTP at /OWNER/NAME.git, to any user name with a token as its password.
func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	path, rest, isGit := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), ".git/")
	repo := s.Repo(path)
	s.withFaults(w, r, repo, func(w http.ResponseWriter) {
		_, token, _ := r.BasicAuth()
		user, reaches := s.authenticate(token, repo)
		pushing := rest == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"
		switch {
		case isGit && user == nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "HTTP Basic: Access denied", http.StatusUnauthorized)
		case !isGit || repo == nil || !reaches:
			http.NotFound(w, r)
		case path != repo.Path():
			http.Redirect(w, r, strings.Replace(r.RequestURI, path, repo.Path(), 1), http.StatusMovedPermanently)
		case pushing && user.Role < Writer:
			http.Error(w, "You are not allowed to push code to this repository.", http.StatusForbidden)
		case pushing:
			repo.receivePack(w, r, user)
		default:
			s.gitBackend(w, r, repo, user)
		}
	})
}

func (s *Server) gitBackend(w http.ResponseWriter, r *http.Request, repo *Repo, user *User) {
	// Git sends large bodies in chunks, which CGI does not take.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r = r.Clone(r.Context())
	_, rest, _ := strings.Cut(r.URL.Path, ".git/")
	r.URL.Path = fmt.Sprint("/", repo.ID, ".git/", rest)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	env := []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user.Login}
	backend := cgi.Handler{
		Path: s.git,
		Args: []string{
			"-c", "receive.hideRefs=refs", "-c", "receive.hideRefs=!refs/heads", "-c", "receive.autogc=false",
			"http-backend",
		},
		Dir: s.dir,
		Env: append(env, gitEnv...),
	}
	backend.ServeHTTP(w, r)
}

// receivePack accepts a push. It answers after the open requests have been updated to their branches' new commits.
func (r *Repo) receivePack(w http.ResponseWriter, request *http.Request, user *User) {
	r.Lock()
	defer r.Unlock()
	answer := httptest.NewRecorder()
	r.Server.gitBackend(answer, request, r, user)
	if err := r.followBranches(user); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}
