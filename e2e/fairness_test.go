package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// The first customer's plans hang until the other's is done, so any wait for them fails the test.
func TestOneCustomersSlowRootsDoNotDelayAnothersPlan(t *testing.T) {
	t.Parallel()
	const places = "parallel_plans: 3\n"
	for name, c := range map[string]struct {
		// busy and other are the two customers' agents, and hanging is how many plans the first gets under way.
		busy, other string
		hanging     int32
	}{
		"in the server":      {hanging: 2},
		"through one agent":  {"acme", "acme", 2},
		"through two agents": {"acme", "globex", 3},
	} {
		t.Run(name, func(t *testing.T) {
			if c.busy != "" {
				testbed.Costly(t)
			}
			t.Parallel()
			roots, slow := manyRoots(40), newOutside(t, "1")
			top := places + agentsKey("acme", "globex")
			agentKey := func(name string) string {
				if name == "" {
					return ""
				}
				return "agent: " + name
			}
			w := quietWorld(t, setup{roots: roots, embedded: true, top: top, repo: agentKey(c.busy)})
			other := w.neighbour(testbed.Files{"web/backend.tf": w.backend("web")})
			entry := fmt.Sprintf("  - {match: %s, approvals: 0, %s}\n", other.repo.Path(), agentKey(c.other))
			w.service.configure(withEntries(patient(w.config()), entry))
			w.service.start()
			for agent := range map[string]bool{c.busy: true, c.other: true} {
				if agent != "" {
					agentOf(t, agent, w.service.url(""), places+"repos: [{match: infra/**}]\n").start()
				}
			}

			slow.hold(t)
			files := testbed.Files{}
			for _, root := range roots {
				files[root+"/main.tf"] = slow.hcl() + vmFromOutside("vm", "input")
			}
			w.open(files)
			eventually(t, "the slow plans to hang", func() bool { return slow.reads.Load() >= c.hanging })
			r := other.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
			r.planned("1 to add")
			r.applied("/apply")
			if got := slow.reads.Load(); got != c.hanging {
				t.Errorf("%d slow plans were begun, want %d", got, c.hanging)
			}
		})
	}
}

func TestAServerThatDrainsStillPlans(t *testing.T) {
	t.Parallel()
	l := newLatch(t)
	w := quietWorld(t, setup{roots: []string{"web", "db"}, embedded: true, top: agentsKey("acme")})
	customer := w.neighbour(testbed.Files{"app/backend.tf": w.backend("app")})
	w.service.configure(withEntries(patient(w.config()), "  - {match: "+customer.repo.Path()+", agent: acme}\n"))
	w.service.start()
	customer.newAgent("").start()
	running := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	running.planned()
	command := running.say(testbed.Operator, "/apply")
	l.reached()

	w.service.send(syscall.SIGTERM)
	eventually(t, "the drain to begin", func() bool { return holds(w.service.log(), "waiting for running applies") })
	w.open(testbed.Files{"db/main.tf": vm("db01", "1", "a")}).planned("1 to add")
	customer.open(testbed.Files{"app/main.tf": vm("app01", "1", "a")}).planned("1 to add")
	l.open()
	running.wantCleanApply(command, l)
	eventually(t, "the service to end", w.service.hasEnded)
}
