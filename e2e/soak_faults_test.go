package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/gitlab"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// courier carries deliveries from the forge to a replica, and mishandles those that it is told to.
type courier struct {
	replicas []*service
	mu       sync.Mutex
	// next has a mishap for each of the coming deliveries, and late those that wait to be overtaken.
	next    []string
	late    []func()
	carried int
}

func (c *courier) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	send := func() {
		c.carried++
		c.replicas[c.carried%len(c.replicas)].call(http.MethodPost, r.URL.Path, r.Header, bytes.NewReader(body))
	}
	mishap := ""
	if len(c.next) > 0 {
		mishap, c.next = c.next[0], c.next[1:]
	}
	switch mishap {
	case "lost":
	case "late":
		c.late = append(c.late, send)
	case "repeated":
		send()
		c.late = append(c.late, send)
	default:
		send()
		for _, overtaken := range slices.Backward(c.late) {
			overtaken()
		}
		c.late = nil
	}
}

func (c *courier) mishandle(mishap string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next = append(c.next, mishap)
}

// fault breaks something. Unless repair is nil, it stays broken until that is called.
type fault struct {
	name string
	// subject is shared by the faults that cannot overlap.
	subject       string
	cause, repair func()
	// repairable, unless nil, puts off the mending for as long as it returns false.
	repairable func() bool
	// silences is true if nothing is heard from the replica or agent until it is repaired.
	silences bool
}

// faults lists all that can go wrong in a soak.
func (s *soak) faults() []fault {
	forge := s.forge.(*gitlab.Server)
	down := func(name string, set func(down bool)) fault {
		return fault{name: name + " down", subject: name, cause: func() { set(true) }, repair: func() { set(false) }}
	}
	failChat := func() { s.chat.Fail(http.StatusServiceUnavailable, "") }
	faults := []fault{
		down("forge", forge.SetDown),
		down("iTop", s.itop.SetMaintenance),
		{name: "chat down", subject: "chat", cause: failChat, repair: func() { s.chat.Fail(0, "") }},
	}
	if s.redis != nil {
		faults = append(faults,
			fault{name: "Redis down", subject: "redis", cause: s.redis.Stop, repair: s.redis.Restart})
	}
	for i, replica := range s.courier.replicas {
		name := fmt.Sprint("replica ", i)
		faults = append(faults, s.kills(name, &replica.daemon, replica.start)...)
	}
	for i, m := range s.pool {
		name := fmt.Sprint("agent ", i)
		// An agent that returns may find no replica, so nothing waits for it to connect.
		faults = slices.Concat(faults, s.kills(name, &m.daemon, m.boot), m.faults(name))
	}
	for _, mishap := range []string{"lost", "late", "repeated"} {
		faults = append(faults, fault{name: "a delivery " + mishap, cause: func() { s.courier.mishandle(mishap) }})
	}
	return append(faults,
		fault{name: "the answer to a comment lost", cause: func() { forge.LoseNextReply(http.MethodPost, "/notes") }},
		fault{name: "the answer to a ticket lost", cause: s.itop.LoseNextReply},
	)
}

// kills lists the ways in which a replica or an agent can die.
func (s *soak) kills(name string, host *daemon, restart func()) []fault {
	crash := func() { s.crash(host) }
	loseHost := func() { host.loseHost(s.orphans...) }
	return []fault{
		{name: name + " killed", subject: name, cause: crash, repair: restart, silences: true},
		{name: name + " killed with its engines", subject: name, cause: loseHost, repair: restart, silences: true},
	}
}

// crash kills a process alone, and notes the runners that outlive it.
func (s *soak) crash(host *daemon) {
	s.orphans = append(s.orphans, freeze(host)...)
	host.kill()
}

// freeze stops a process where it is, and returns the runners that it has started.
func freeze(host *daemon) []int {
	host.send(syscall.SIGSTOP)
	return host.runners(descendants(host.process.Process.Pid))
}

// strand silences the replica or the agent whose engine is at work, and keeps it
// away until that apply's outcome has been called unknown. It reports whether there was one.
func (s *soak) strand(errands []*errand) bool {
	hosts, kind := s.hosts()
	if len(hosts) < 2 || slices.ContainsFunc(s.outages, func(o outage) bool { return holds(o.subject, kind) }) {
		return false
	}
	for i, host := range hosts {
		if len(freeze(host)) > 0 {
			name := fmt.Sprint(kind, i)
			ways := slices.DeleteFunc(s.faults(), func(f fault) bool { return f.subject != name || !f.silences })
			way := ways[s.dice.IntN(len(ways))]
			way.name += ", for over a lease"
			s.strike(way, 0)
			s.outages[len(s.outages)-1].over = func() bool {
				return slices.ContainsFunc(errands, func(e *errand) bool { return e.unknown })
			}
			if holds(way.name, "cut off") {
				host.send(syscall.SIGCONT) // Only its line is down.
			}
			return true
		}
		host.send(syscall.SIGCONT)
	}
	return false
}

// outage is a fault that is repaired once it is over.
type outage struct {
	fault
	over func() bool
}

// strike causes a fault that lasts for a time, unless its subject is broken already.
func (s *soak) strike(f fault, lasting time.Duration) {
	if slices.ContainsFunc(s.outages, func(o outage) bool { return o.subject == f.subject }) {
		return
	}
	s.diary = append(s.diary, time.Now().Format("15:04:05.000 ")+f.name)
	s.struck[f.name]++
	s.left--
	if f.cause(); f.repair != nil {
		until := time.Now().Add(lasting)
		s.outages = append(s.outages, outage{f, func() bool { return time.Now().After(until) }})
	}
}

func (s *soak) repairDue() {
	s.outages = slices.DeleteFunc(s.outages, func(o outage) bool {
		due := o.over() && (o.repairable == nil || o.repairable())
		if due {
			o.repair()
			s.diary = append(s.diary, time.Now().Format("15:04:05.000 repaired: ")+o.name)
		}
		return due
	})
}

// witness keeps the states, and notes what engines really do. planwarden has no say in its notes.
type witness struct {
	states *httpstate.Server
	mu     sync.Mutex
	// applies counts, by state, the applies that asked for its lock, and overlaps those that found it taken.
	applies, overlaps map[string]int
	// steps counts the provisioners that ran, by "destroy/TOKEN" and "create/TOKEN".
	steps map[string]int
	// stirred is set by each of them.
	stirred atomic.Bool
}

func (w *witness) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	name := strings.TrimPrefix(r.URL.Path, "/")
	w.mu.Lock()
	defer w.mu.Unlock()
	if step, ok := strings.CutPrefix(name, "step/"); ok {
		w.steps[step]++
		w.stirred.Store(true)
		return
	}
	if r.Method == "LOCK" && bytes.Contains(body, []byte("OperationTypeApply")) {
		if w.applies[name]++; w.states.Locked(name) {
			w.overlaps[name]++
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	w.states.ServeHTTP(answer, r)
}

// notes returns the notes so far, and starts new ones.
func (w *witness) notes() (applies, overlaps, steps map[string]int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	applies, overlaps, steps = w.applies, w.overlaps, w.steps
	w.applies, w.overlaps, w.steps = map[string]int{}, map[string]int{}, map[string]int{}
	return applies, overlaps, steps
}
