package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
)

// member is one agent of a soak's pool, with its own line to the replicas.
type member struct {
	*agent
	line     *httptest.Server
	balancer http.Handler
	// While cut is true, no request arrives. While deaf is, each is carried out and its answer is lost.
	cut, deaf atomic.Bool
}

// startPool starts two agents that do all the plans and applies.
func (s *soak) startPool(t *testing.T) {
	balancer := newBalancer(t, s.courier.replicas...)
	for range 2 {
		m := &member{balancer: balancer}
		m.line = httptest.NewServer(m)
		t.Cleanup(m.line.Close)
		m.agent = agentOf(t, "acme", m.line.URL, s.entry(""))
		m.start()
		s.pool = append(s.pool, m)
	}
}

// ServeHTTP is the member's line.
func (m *member) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case m.cut.Load():
		panic(http.ErrAbortHandler)
	case m.deaf.Load():
		m.balancer.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		m.balancer.ServeHTTP(w, r)
	}
}

// faults lists what can happen to an agent, besides being killed.
func (m *member) faults(name string) []fault {
	setLine := func(trouble *atomic.Bool, present bool) func() {
		return func() {
			trouble.Store(present)
			m.line.CloseClientConnections()
		}
	}
	send := func(signal syscall.Signal) func() { return func() { m.send(signal) } }
	faults := []fault{
		{name: "cut off", cause: setLine(&m.cut, true), repair: setLine(&m.cut, false), silences: true},
		{name: "gets no answers", cause: setLine(&m.deaf, true), repair: setLine(&m.deaf, false)},
		{name: "paused", cause: send(syscall.SIGSTOP), repair: send(syscall.SIGCONT), silences: true},
		{name: "stopped", cause: send(syscall.SIGTERM), repair: m.boot, repairable: m.hasEnded},
	}
	for i := range faults {
		faults[i].name = name + " " + faults[i].name
		faults[i].subject = name
	}
	return faults
}

// hosts returns the processes that run engines, and the word with which the subjects of their faults begin.
func (s *soak) hosts() (hosts []*daemon, kind string) {
	for _, m := range s.pool {
		hosts = append(hosts, &m.daemon)
	}
	if len(hosts) > 0 {
		return hosts, "agent "
	}
	for _, replica := range s.courier.replicas {
		hosts = append(hosts, &replica.daemon)
	}
	return hosts, "replica "
}
