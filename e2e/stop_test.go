package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// slowReplace deploys a VM, and returns once its replace has reached a latch.
func (w *world) slowReplace(slow *latch) (r *request, command int64) {
	w.t.Helper()
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r = w.open(testbed.Files{"web/main.tf": vm("web01", "2", "b", slow.script())})
	command = r.say(testbed.Operator, r.confirm())
	slow.reached()
	return r, command
}

func TestCancelStopsAppliesAndPlans(t *testing.T) {
	t.Parallel()
	slow, value := newLatch(t), newOutside(t, "1")
	w := newWorld(t, setup{roots: []string{"web", "dns"}})
	r, command := w.slowReplace(slow)
	r.refused("/release", "is running")
	r.refused("/force-unlock 1234", "is in use by")

	waiting := w.open(testbed.Files{"web/other.tf": vm("other", "1", "a")})
	waiting.planned()
	queued := waiting.say(testbed.Operator, "/apply")
	waiting.reply(queued, "The apply is waiting")
	waiting.outcome(waiting.say(testbed.Operator, "/cancel"), "will not start")
	waiting.outcome(queued, "Cancelled", "Nothing was changed")
	waiting.refused("/cancel", "No apply or plan")

	r.outcome(r.say(testbed.Reader, "/cancel"), "no write access")
	r.outcome(r.say(testbed.Operator, "/cancel"), "interrupted once")
	wantNone(t, r.outcome(command, "The apply was cancelled after a destructive step began", "cancelled by `operator`"),
		"locked")
	r.reply(command, "I-000001")
	if w.states.Locked("web") || !holds(string(w.states.State("web")), "tainted") {
		t.Fatalf("the engine did not save its state and free its lock: %s", w.states.State("web"))
	}

	resume := value.hold(t)
	hanging := w.open(testbed.Files{"dns/main.tf": value.hcl() + vmFromOutside("ns1", "input")})
	eventually(t, "the plan to hang", func() bool { return value.reads.Load() > 0 })
	hanging.outcome(hanging.say(testbed.Operator, "/cancel"), "Planning `dns` has stopped")
	hanging.status("plan", "failure")
	hanging.summary("cancelled by operator")
	resume()
	hanging.say(testbed.Author, "/plan")
	hanging.planned("ns1")
}

func TestShutdownWaitsAndThenInterrupts(t *testing.T) {
	t.Parallel()
	quick, slow := newLatch(t), newLatch(t)
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", quick.script())})
	r.planned()
	command := r.say(testbed.Operator, "/apply")
	quick.reached()
	must(t, w.service.process.Process.Signal(syscall.SIGTERM))
	eventually(t, "the drain", func() bool { return holds(w.service.log(), "waiting for running applies") })
	quick.open()
	<-w.service.ended
	r.outcome(command, "✅ Applied")

	w.setup.top = "limits: {drain: 0s}"
	w.service.configure(w.config())
	w.service.start()
	r.push(testbed.Files{"web/main.tf": vm("web01", "2", "b", slow.script())})
	command = r.say(testbed.Operator, r.confirm())
	slow.reached()
	w.service.stop()
	r.outcome(command, "stopped for a shutdown after a destructive step began", "`limits.drain`")
	if w.states.Locked("web") {
		t.Fatal("the engine left its lock")
	}
}

func TestEngineThatDiesWithTheService(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("finds the engine through /proc")
	}
	slow := newLatch(t)
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true, top: "admin_token: " + secretKey})
	r, command := w.slowReplace(slow)
	eventually(t, "the progress to be stored", func() bool {
		_, run := w.service.call(http.MethodGet,
			"/api/v1/runs/"+fmt.Sprintf("gitlab:%s:%d:%d", strings.ToLower(w.repo.Path()), r.number, command),
			http.Header{"Authorization": {"Bearer " + secretKey}}, nil)
		return holds(run, `"gone":true`)
	})
	w.service.loseHost()
	// A power cut also takes what the log had not yet written to the disk.
	logs, _ := filepath.Glob(filepath.Join(w.service.dataDir(), "runs", fmt.Sprint(command, "-*"), "apply.log"))
	must(t, os.Truncate(logs[0], 0))
	w.service.start()

	r.outcome(command, "interrupted after a destructive step began", "**Gone**", "**Outcome unknown**", "still locked")
	unlock := unlockOf.FindString(r.reply(command, "I-000001"))
	w.wantTickets(1)
	r.outcome(r.say(testbed.Operator, "/force-unlock 1234"), "failed", strings.Fields(unlock)[1])
	if !w.states.Locked("web") {
		t.Fatal("a wrong ID freed the lock")
	}
	r.outcome(r.say(testbed.Operator, unlock), "is freed")
	if w.states.Locked("web") || slow.runs() != 1 {
		t.Fatalf("locked: %t; the apply ran %d times", w.states.Locked("web"), slow.runs())
	}
}

func TestLimitsAreRefusedWithTheirKey(t *testing.T) {
	t.Parallel()
	slow := newLatch(t)
	w := newWorld(t, setup{
		roots: []string{"a", "b"}, embedded: true, top: "limits: {roots: 1, commands_per_minute: 2, apply_time: 2s}",
	})
	r := w.open(testbed.Files{"a/main.tf": vm("web01", "1", "a", slow.script()), "b/main.tf": vm("db01", "1", "a")})
	r.summary("2 roots are too many", "`limits.roots`")
	r.status("plan", "failure")

	var asked []int64
	for range 4 {
		asked = append(asked, r.say(testbed.Reader, "/help"))
	}
	r.outcome(asked[1], "planwarden's commands")
	r.outcome(asked[2], "more than 2 commands in a minute")

	r.push(testbed.Files{"b/main.tf": testbed.Deleted})
	r.planned()
	r.outcome(r.say(testbed.Operator, "/apply"), "ran out of time", "`limits.apply_time`")
	if found := r.ours(fmt.Sprint("reply:", asked[3])); len(found) > 0 {
		t.Fatalf("a flood was answered: %v", found)
	}
}

// loseAnswer is a proxy to Redis. The first command that holds a text gets through, and its answer does not.
func loseAnswer(t *testing.T, redis, text string) (address string, lost *atomic.Bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	lost = new(atomic.Bool)
	relay := func(from, to net.Conn, passes func([]byte) bool) {
		defer func() { _, _ = from.Close(), to.Close() }()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil || !passes(buffer[:n]) {
				return
			}
			_, _ = to.Write(buffer[:n])
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", redis)
			if err != nil {
				_ = client.Close()
				continue
			}
			var doomed atomic.Bool
			go relay(server, client, func([]byte) bool { return !doomed.Load() })
			go relay(client, server, func(sent []byte) bool {
				if bytes.Contains(sent, []byte(text)) && !lost.Swap(true) {
					doomed.Store(true)
				}
				return true
			})
		}
	}()
	return listener.Addr().String(), lost
}

func TestAFullDiskAndALostAnswerOfRedisLoseNothing(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	l := newLatch(t)
	l.open()
	w := quietWorld(t, setup{roots: []string{"web"}, repo: "emergency: {users: [operator]}"})
	// The hold is first written by the commit that marks the step as started.
	proxy, lost := loseAnswer(t, w.redis.Addr(), `"held_by":{`)
	w.service.configure(strings.Replace(w.config(), w.redis.Addr(), proxy, 1))
	w.service.start()

	// A file in place of the checkouts' folder fails the plan, and the probe finds the disk full.
	probe, checkouts := filepath.Join(w.service.dataDir(), "probe"), filepath.Join(w.service.dataDir(), "work")
	must(t, errors.Join(os.Symlink("/dev/full", probe), os.RemoveAll(checkouts), os.WriteFile(checkouts, nil, 0o600)))
	wantNone(t, w.service.awaitReadiness(http.StatusServiceUnavailable, "no space left on device"), w.service.dataDir())
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	eventually(t, "the plan to wait for room", func() bool { return holds(w.service.log(), "write to data_dir") })
	must(t, errors.Join(os.Remove(checkouts), os.Remove(probe)))
	w.service.awaitReadiness(http.StatusOK)
	r.planned()

	for _, pasted := range []string{"/apply ", "/plan ", "/apply --confirm "} {
		wantNone(t, r.refused(pasted+webhookSecret), "CANARY")
	}
	command := r.say(testbed.Operator, "/apply --emergency "+webhookSecret+" has leaked")
	r.wantCleanApply(command, l)
	wantNone(t, r.reply(command, "has leaked"), "CANARY")
	for _, message := range w.chat.Messages() {
		wantNone(t, message.Text, "CANARY")
	}
	if !lost.Load() {
		t.Fatal("no answer was lost")
	}
}
