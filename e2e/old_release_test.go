package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// oldRelease is the last commit whose store has format 1.
const oldRelease = "59d84e2"

// buildOldRelease builds oldRelease from git, unless .tools has it from an earlier run.
var buildOldRelease = sync.OnceValues(func() (string, error) {
	path := filepath.Join(testbed.Top(), ".tools", "releases", "planwarden-"+oldRelease)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if exec.Command("git", "cat-file", "-e", oldRelease+"^{commit}").Run() != nil {
		return "", fmt.Errorf("this clone lacks the commit %s: run `git fetch --unshallow`", oldRelease)
	}
	source := filepath.Join(shared.dir, oldRelease)
	// An interrupted build must not pass for the release.
	draft := fmt.Sprint(path, ".", os.Getpid())
	for _, args := range [][]string{
		{"mkdir", "-p", source, filepath.Dir(path)},
		{"git", "archive", "--output", source + ".tar", oldRelease},
		{"tar", "-xf", source + ".tar", "-C", source},
		{"go", "build", "-C", source, "-trimpath", "-tags", "nomsgpack", "-o", draft, "./cmd/planwarden"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = testbed.Top()
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building release %s: %v: %w\n%s", oldRelease, args, err, out)
		}
	}
	return path, os.Rename(draft, path)
})

// oldProgram returns the binary of oldRelease. It makes the test a costly one.
func oldProgram(t *testing.T) string {
	t.Helper()
	testbed.Costly(t)
	path, err := buildOldRelease()
	must(t, err)
	return path
}

// oldSite is a world that oldRelease serves, with one request for each kind of unfinished business.
// Each request changes the root of its own name.
type oldSite struct {
	*world
	t *testing.T
	// forgeURL is a proxy to the forge. While muted is set, it refuses to write comments.
	forgeURL string
	muted    atomic.Bool
	latch    *latch
	outside  *outside

	// held is applied and not merged. The apply of unsaved could not save its state.
	held, unsaved *request
	// ticketed and unticketed have each failed a replace. iTop was down for the second.
	ticketed, unticketed *request
	// approved has a plan that waits, and running an apply that waits at the latch.
	approved, running *request

	// These are commands. The reply to unanswered is not delivered yet.
	runningApply, queuedApply, unticketedApply, unanswered int64
	// oldAudit is the audit log as the old release prints it.
	oldAudit string
}

// The words by which a test knows what the old release stored.
const (
	oldFreeze  = "Storage migration"
	oldValue   = "read-by-the-old-release"
	oldRefusal = "needs 1 approval"
)

// quietOldSite returns a site that is configured for the old release, and not started.
func quietOldSite(t *testing.T, s setup) *oldSite {
	program := oldProgram(t)
	s.roots = []string{"held", "unsaved", "ticketed", "unticketed", "approved", "running"}
	s.approvals = 1
	site := &oldSite{world: quietWorld(t, s), t: t, latch: newLatch(t), outside: newOutside(t, oldValue)}

	target, err := url.Parse(site.forge.URL())
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if site.muted.Load() && r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/notes") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	site.forgeURL = server.URL

	site.service.program = program
	site.service.configure(site.config())
	return site
}

// newOldSite returns a site with all its unfinished business. The old release still runs.
func newOldSite(t *testing.T, s setup) *oldSite {
	site := quietOldSite(t, s)
	site.play()
	return site
}

func (s *oldSite) config() string {
	return strings.Replace(s.world.config(), s.forge.URL(), s.forgeURL, 1)
}

// run runs a command of the service's program, which must succeed and print the words.
func (s *oldSite) run(args []string, words ...string) string {
	s.t.Helper()
	return exits(s.t, s.service.command(args...), 0, words...)
}

// play starts the old release, and has it leave the unfinished business.
func (s *oldSite) play() {
	s.service.start()
	s.openRequests()

	s.held.planned()
	s.held.refused("/apply", oldRefusal)
	confirmTicketed := s.ticketed.confirm()
	confirmUnticketed := s.unticketed.confirm()
	for _, r := range []*request{s.held, s.unsaved, s.ticketed, s.unticketed, s.approved, s.running} {
		r.planned()
		r.approve(testbed.Reviewer)
	}
	s.outside.set("read-later")
	s.held.applied("/apply")
	s.ticketed.reply(s.ticketed.say(testbed.Operator, confirmTicketed), "I-000001")
	s.states.SetReadOnly(true)
	s.unsaved.outcome(s.unsaved.say(testbed.Operator, "/apply"), "did not reach its backend")
	s.states.SetReadOnly(false)
	s.heard("unsaved")

	s.chat.Fail(http.StatusServiceUnavailable, "")
	s.itop.SetMaintenance(true)
	s.unticketedApply = s.unticketed.say(testbed.Operator, confirmUnticketed)
	s.unticketed.reply(s.unticketedApply, "The ticket could not be opened yet")

	s.runningApply = s.running.say(testbed.Operator, "/apply")
	s.latch.reached()
	s.queuedApply = s.running.say(testbed.Operator, "/apply")
	s.running.reply(s.queuedApply, "waiting")

	s.run([]string{"freeze", "set", "infra/**", "--reason", oldFreeze})
	s.muted.Store(true)
	s.unanswered = s.approved.say(testbed.Operator, "/apply")
	eventually(s.t, "the refusal to be stored", func() bool {
		s.oldAudit = s.run([]string{"audit", "--format", "csv"})
		return strings.Count(s.oldAudit, ",refused,") >= 2
	})
}

func (s *oldSite) openRequests() {
	s.deploy(testbed.Files{"ticketed/main.tf": vm("db01", "1", "a"), "unticketed/main.tf": vm("db02", "1", "a")})
	s.held = s.open(testbed.Files{"held/main.tf": vm("web01", "1", "a")})
	s.unsaved = s.open(testbed.Files{"unsaved/main.tf": vm("web02", "1", "a")})
	s.ticketed = s.open(testbed.Files{"ticketed/main.tf": vm("db01", "1", "b", "exit 1")})
	s.unticketed = s.open(testbed.Files{"unticketed/main.tf": vm("db02", "1", "b", "exit 1")})
	s.approved = s.open(testbed.Files{"approved/main.tf": s.outside.hcl() + vmFromOutside("web03", "input")})
	s.running = s.open(testbed.Files{"running/main.tf": vm("web04", "1", "a", s.latch.script())})
}

// endOutages lets comments, chat messages and tickets through again.
func (s *oldSite) endOutages() {
	s.muted.Store(false)
	s.chat.Fail(0, "")
	s.itop.SetMaintenance(false)
}
