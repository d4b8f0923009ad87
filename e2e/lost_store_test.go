package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestRedisIsEmptiedUnderTheService(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web", "dns"}, top: "poll: 1s"})
	l := newLatch(t)
	l.open()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	r.applied("/apply")
	r.status("apply", "success")

	// With no state, the old command would have something to apply.
	w.states.Forget("web")
	w.deafen()
	w.redis.Do("FLUSHALL")
	w.recoverFromLoss(r, l)
}

func TestTheStoreIsPutBackFromAnOlderCopy(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web", "dns"}, top: "poll: 1s", embedded: true})
	l := newLatch(t)
	l.open()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	w.service.stop()
	file := filepath.Join(w.service.dataDir(), "planwarden.db")
	older, err := os.ReadFile(file)
	must(t, err)

	w.service.start()
	r.applied("/apply")
	r.status("apply", "success")
	w.service.stop()

	// The copy has a plan that fits the empty state, and has not seen the command.
	w.states.Forget("web")
	w.deafen()
	must(t, os.WriteFile(file, older, 0o600))
	w.service.start()
	w.recoverFromLoss(r, l)
}

// liftCommand finds the command in the freeze's reason.
var liftCommand = regexp.MustCompile(`planwarden freeze lift '[^']+'`)

// recoverFromLoss plays an operator whose store has forgotten one apply of a request.
// The service gets no deliveries, so all of it rests on the poll.
func (w *world) recoverFromLoss(applied *request, l *latch) {
	t := l.t
	t.Helper()
	eventually(t, "the loss to be noticed", func() bool { return holds(w.service.log(), "the store has lost records") })
	w.service.awaitReadiness(http.StatusOK)
	// Forges date a comment in whole seconds, so one from the second of the loss counts as an old one.
	time.Sleep(time.Second)
	later := w.open(testbed.Files{"dns/main.tf": vm("dns01", "1", "a")})
	later.planned("1 to add")
	applied.status("apply", "pending")
	refusal := later.refused("/apply", "has lost records", "no apply is running")
	w.wantLive("dns")

	// A shell runs the command as a reader would copy it from the rendered comment.
	lift := liftCommand.FindString(strings.ReplaceAll(refusal, `\*`, "*"))
	wantAll(t, lift, "planwarden freeze lift '**'")
	path, err := binary()
	must(t, err)
	shell := w.inFolder("", "")
	shell.Path = "/bin/sh"
	shell.Args = []string{"sh", "-c", lift}
	shell.Env = append(shell.Env, "PATH="+filepath.Dir(path))
	exits(t, shell, 0)

	later.applied("/apply")
	w.wantLive("dns", "dns01=1")
	w.wantLive("web")
	if l.runs() != 1 {
		t.Fatalf("a command from before the loss was obeyed again: its script ran %d times", l.runs())
	}
	applied.applied("/apply")
	w.wantLive("web", "web01=1")
}
