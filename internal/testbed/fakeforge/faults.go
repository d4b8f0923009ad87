package fakeforge

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Faults makes a server, or one of its repositories, misbehave, and records the calls to it.
type Faults struct {
	mu      sync.Mutex
	down    bool
	twice   bool
	limited time.Time
	lose    []route
	calls   []string
}

type route struct{ method, pathSuffix string }

// SetDown makes the API and git answer 503. Users can still act, and deliveries still go out.
func (f *Faults) SetDown(down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = down
}

// RateLimit makes the API ask for a pause until wait has passed, as the forge
// does: GitLab with 429, and GitHub with the 403 of a secondary limit.
func (f *Faults) RateLimit(wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.limited = time.Now().Add(wait)
}

func (f *Faults) limitLeft() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Until(f.limited)
}

// LoseNextReply lets the next call that matches do its work, and then answers it with 502.
func (f *Faults) LoseNextReply(method, pathSuffix string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lose = append(f.lose, route{method, pathSuffix})
}

// DeliverTwice sends each delivery a second time, with the same headers.
func (f *Faults) DeliverTwice(twice bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.twice = twice
}

// Calls lists the HTTP calls so far, git's too, as "METHOD /unescaped/path" without the query.
func (f *Faults) Calls() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

func (f *Faults) deliversTwice() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.twice
}

// record logs a call, and reports whether the forge is down.
func (f *Faults) record(r *http.Request) (down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, r.Method+" "+r.URL.Path)
	return f.down
}

func (f *Faults) losesReply(r *http.Request) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.lose, func(l route) bool {
		return l.method == r.Method && strings.HasSuffix(r.URL.Path, l.pathSuffix)
	})
	if i >= 0 {
		f.lose = slices.Delete(f.lose, i, i+1)
	}
	return i >= 0
}

// withFaults calls serve, unless a fault of the server or of repo prevents that. repo may be nil.
func (s *Server) withFaults(w http.ResponseWriter, r *http.Request, repo *Repo, serve func(http.ResponseWriter)) {
	down := s.record(r)
	if repo != nil && repo.faults.record(r) {
		down = true
	}
	switch {
	case down:
		http.Error(w, "Service Unavailable", http.StatusServiceUnavailable)
	case s.losesReply(r) || repo != nil && repo.faults.losesReply(r):
		serve(httptest.NewRecorder())
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	default:
		serve(w)
	}
}
