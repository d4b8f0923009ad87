package schedule

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

type members []executor.Member

func (m members) Members() []executor.Member { return m }

func newScheduler(t *testing.T, entries []config.Repo, connected members) *Scheduler {
	cfg := &config.Server{ParallelPlans: 4, Forges: map[string]config.Forge{"f": {}}, Repos: entries}
	env := &work.Env{Service: lifecycle.Offline(memory.New(), cfg, time.Now), Agents: connected}
	for _, path := range []string{"acme/a", "beta/a", "gamma/a"} {
		if _, err := hints.Identify(t.Context(), env.Service, "f", forge.Repo{Path: path}); err != nil {
			t.Fatal(err)
		}
	}
	return New(env)
}

// started returns the keys that are being planned once the scheduler takes no more, as some arrive after others.
func started(t *testing.T, entries []config.Repo, connected members, arrivals ...[]string) (running []string) {
	scheduler := newScheduler(t, entries, connected)
	var due []string
	for _, keys := range arrivals {
		due = append(due, keys...)
		for key := scheduler.Plan(t.Context(), due, running); key != ""; key = scheduler.Plan(t.Context(),
			due, running) {
			running = append(running, key)
			due = slices.DeleteFunc(due, func(other string) bool { return other == key })
		}
	}
	return running
}

func roots(request string, count int) (keys []string) {
	for i := range count {
		keys = append(keys, fmt.Sprint("f:", request, ":", i))
	}
	return keys
}

func TestWhichPlansStart(t *testing.T) {
	customers := []config.Repo{{Match: "acme/*"}, {Match: "beta/*"}, {Match: "gamma/*", Agent: "gamma"}}
	online := members{{Agent: "gamma", Status: executor.Status{ParallelPlans: 2}}}
	many := roots("acme/a:1", 500)
	for name, c := range map[string]struct{ got, want []string }{
		"one customer has every place": {started(t, customers[:1], nil, many), many[:4]},
		"a place stays free for another": {
			started(t, customers, nil, many, roots("beta/a:1", 2)), slices.Concat(many[:3], roots("beta/a:1", 1)),
		},
		"requests take turns": {
			started(t, customers[:1], nil, slices.Concat(many, roots("acme/a:2", 1))),
			slices.Concat(many[:1], roots("acme/a:2", 1), many[1:3]),
		},
		"an agent has places of its own": {
			started(t, customers, online, many, roots("gamma/a:1", 3)), slices.Concat(many[:3], roots("gamma/a:1", 2)),
		},
		"an agent that is offline takes none": {
			started(t, customers, nil, roots("gamma/a:1", 9), roots("beta/a:1", 1)), roots("beta/a:1", 1),
		},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: %v start, not %v", name, c.got, c.want)
		}
	}
}

func TestAnAgentsDriftCheckDelaysNoOther(t *testing.T) {
	customers := []config.Repo{{Match: "acme/*"}, {Match: "beta/*"}, {Match: "gamma/*", Agent: "gamma"}}
	scheduler := newScheduler(t, customers, members{{Agent: "gamma"}})
	const acme, beta, gamma = "f:acme/a:0", "f:beta/a:0", "f:gamma/a:0"
	if got := scheduler.Drift(t.Context(), []string{acme, beta}, []string{gamma}); got != acme {
		t.Errorf("beside an agent's check, %q starts", got)
	}
	if got := scheduler.Drift(t.Context(), []string{beta, gamma}, []string{acme}); got != gamma {
		t.Errorf("beside a check of the server's, %q starts", got)
	}
}
