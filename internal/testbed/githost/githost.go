// Package githost serves git repositories over HTTP with git's own backend, and their LFS objects
// as Gitea does: the batch API echoes the caller's credential beside a link under the repository.
package githost

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Host keeps the repository "a/b" in the work tree Dir/a/b.
type Host struct {
	URL, Dir string

	t  testing.TB
	mu sync.Mutex
	// passwords maps each private repository to the password that can read it.
	passwords map[string]string
	link      func(repo, oid string) string
	calls     []Call
}

// Call is a request that the host got.
type Call struct{ Path, Password string }

// New starts a host without repositories.
func New(t testing.TB) *Host {
	t.Helper()
	h := &Host{t: t, Dir: t.TempDir(), passwords: map[string]string{}}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.URL = server.URL
	h.link = func(repo, oid string) string { return h.URL + "/" + repo + ".git/info/lfs/objects/" + oid }
	return h
}

// Basic returns the Authorization header for a password.
func Basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("user:"+password))
}

// Shell runs a script in dir with git and git-lfs, and returns what it printed. The host's Dir is in $HOST.
func (h *Host) Shell(dir, script string) string {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + filepath.Dir(testbed.Tool(h.t, "git-lfs")) + ":" + os.Getenv("PATH"), "HOST=" + h.Dir, "URL=" + h.URL,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com",
		"GIT_CONFIG_PARAMETERS='filter.lfs.process=git-lfs filter-process' 'filter.lfs.required=true'",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// pin is a shell function: `pin PATH REPO ADDRESS` makes PATH a submodule at the newest commit of REPO.
const pin = `pin() {
	mkdir -p "$1"
	git config -f .gitmodules "submodule.$1.path" "$1"
	git config -f .gitmodules "submodule.$1.url" "$3"
	git update-index --add --cacheinfo "160000,$(git -C "$HOST/$2" rev-parse HEAD),$1"
}
`

// Commit runs a script in a repository, which it makes if need be, and returns the commit of the result on main.
// The script can call `pin PATH REPO ADDRESS` for a submodule.
func (h *Host) Commit(repo, script string) string {
	h.t.Helper()
	const commit = "\ngit add -Af; git commit -qm change --allow-empty; git rev-parse HEAD"
	out := h.Shell(h.Dir, pin+"git init -qb main "+repo+" 2>/dev/null; cd "+repo+"\n"+script+commit)
	return out[strings.LastIndex(out, "\n")+1:]
}

// Protect lets only one password read a repository.
func (h *Host) Protect(repo, password string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.passwords[repo] = password
}

// LinkTo changes the links to LFS objects.
func (h *Host) LinkTo(link func(repo, oid string) string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.link = link
}

// Calls returns the requests so far whose path contains text.
func (h *Host) Calls(text string) []Call {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.calls), func(c Call) bool { return !strings.Contains(c.Path, text) })
}

// Object returns the file in which git-lfs keeps an object of a repository.
func (h *Host) Object(repo, oid string) string {
	return filepath.Join(h.Dir, repo, ".git/lfs/objects", oid[:2], oid[2:4], oid)
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	repo, rest, _ := strings.Cut(r.URL.Path[1:], ".git/")
	h.mu.Lock()
	h.calls = append(h.calls, Call{r.URL.Path, password})
	wanted, link := h.passwords[repo], h.link
	h.mu.Unlock()
	oid, isLFS := strings.CutPrefix(rest, "info/lfs/objects/")
	switch {
	case wanted != "" && password != wanted:
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	case oid == "batch":
		h.batch(w, r, repo, link)
	case isLFS:
		http.ServeFile(w, r, h.Object(repo, oid))
	default:
		r.URL.Path = "/" + repo + "/.git/" + rest
		env := []string{"GIT_PROJECT_ROOT=" + h.Dir, "GIT_HTTP_EXPORT_ALL=1"}
		backend := cgi.Handler{Path: testbed.Tool(h.t, "git"), Args: []string{"http-backend"}, Env: env}
		backend.Stderr = io.Discard
		backend.ServeHTTP(w, r)
	}
}

func (h *Host) batch(w http.ResponseWriter, r *http.Request, repo string, link func(repo, oid string) string) {
	var batch struct {
		Objects []map[string]any `json:"objects"`
	}
	if json.NewDecoder(r.Body).Decode(&batch) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	for _, object := range batch.Objects {
		oid, _ := object["oid"].(string)
		if _, err := os.Stat(h.Object(repo, oid)); err != nil {
			object["error"] = map[string]any{"code": http.StatusNotFound, "message": "Not Found"}
			continue
		}
		header := map[string]string{}
		if authorization := r.Header.Get("Authorization"); authorization != "" {
			header["Authorization"] = authorization
		}
		object["actions"] = map[string]any{"download": map[string]any{"href": link(repo, oid), "header": header}}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(batch) // The caller may be gone.
}
