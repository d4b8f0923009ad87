package hub

import (
	"context"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// fetchingHost calls a function for each fetch, and can do nothing else.
type fetchingHost struct {
	executor.Host
	executor.Executor
	onFetch func()
}

func (h fetchingHost) For(executor.Target) executor.Executor { return h }

func (h fetchingHost) Fetch(context.Context, string, string) (string, error) {
	h.onFetch()
	return "", nil
}

func TestOnlyAnAgentThatPlansARequestPrefetchesIt(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("one")
	r.as("acme").connect("two")
	r.as("rival").connect("three")
	target, _, _ := r.TargetOf(t.Context(), "acme", repoOf("acme"))
	// wantTold checks which hosts have been told by the time that the server's own fetch begins.
	wantTold := func(when string, target executor.Target, want ...string) {
		t.Helper()
		var told []string
		collect := func() {
			for _, s := range r.list() {
				if slices.ContainsFunc(s.unread,
					func(c protocol.Call) bool { return c.Method == string(protocol.Prefetch) }) {
					told = append(told, s.host)
				}
				s.unread = nil
			}
		}
		_, err := r.WithPrefetch(fetchingHost{onFetch: collect}).For(target).Fetch(t.Context(), "main",
			executor.AnyHead)
		must(t, err)
		if !slices.Equal(told, want) {
			t.Errorf("%s: told %q, want %q", when, told, want)
		}
	}

	wantTold("before any plan", target)
	_, _ = answering(acme, &protocol.Error{Message: "any outcome will do"}, func() (executor.Planned, error) {
		return r.site("acme").Plan(t.Context(), record.PlanJob{})
	})
	wantTold("after a plan", target, "one")
	other := target
	other.Ref.Number++
	wantTold("for another request", other)
	moved := target
	moved.Repo.Agent = "rival"
	wantTold("once the repository is another agent's", moved)
	r.site("acme").Tidy(t.Context())
	wantTold("once the request is over", target)
}
