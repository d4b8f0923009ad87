package sim

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

var (
	histories = flag.Int("sim.histories", 500, "how many seeds to play, counting from 1")
	replay    = flag.Uint64("sim.seed", 0, "play only this seed, and print its history")
)

// play runs a story in a world of its own, and returns that world once it has stopped.
func play(t *testing.T, seed uint64, s settings, story func(*world)) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(seed, s)
		defer w.stop()
		story(w)
		w.finish()
	})
	return w
}

func playRandom(t *testing.T, seed uint64) *world {
	return play(t, seed, randomSettings(seed), (*world).improvise)
}

func TestHistories(t *testing.T) {
	if *replay != 0 {
		w := playRandom(t, *replay)
		fmt.Print(w.history.String())
		if len(w.violations) > 0 {
			t.Error(strings.Join(w.violations, "\n"))
		}
		return
	}
	const mostReported = 5
	var next, failed atomic.Int64
	var seen coverage
	t.Run("seeds", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for seed := next.Add(1); seed <= int64(*histories) && failed.Load() < mostReported; seed = next.Add(1) {
					w := playRandom(t, uint64(seed))
					seen.add(w)
					if len(w.violations) > 0 {
						failed.Add(1)
						t.Errorf("make sim SEED=%d: %s", seed, w.violations[0])
					}
				}
			})
		}
	})
	if !t.Failed() {
		seen.check(t)
	}
}

func TestASeedAlwaysGivesOneHistory(t *testing.T) {
	for seed := uint64(1); seed <= 20; seed++ {
		first, second := playRandom(t, seed).history.String(), playRandom(t, seed).history.String()
		if first != second {
			t.Errorf("seed %d gave two histories:\n%s", seed, cmp.Diff(first, second))
		}
	}
}

// coverage counts the histories in which something happened. Invariants prove little where nothing does.
type coverage struct {
	mu     sync.Mutex
	counts map[string]int
}

var mustHappen = []string{
	"an apply succeeds", "an apply fails", "an engine is stopped", "a state is not saved", "an engine dies",
	"a guest is backed up", "an incident is opened", "an outcome is unknown", "a run is refused between roots",
	"a request is merged", "a request is deleted", "a rollback is applied", "a state is repaired",
	"a guest is restored", "a guest is overwritten", "an agent is cut off",
	"a change is closed after its apply", "a scheduled apply starts", "a waived plan is applied",
	"only the changed comments are listed",
}

func (c *coverage) add(w *world) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	for event, happened := range w.happened {
		if happened {
			c.counts[event]++
		}
	}
}

func (c *coverage) check(t *testing.T) {
	for _, event := range mustHappen {
		t.Logf("%6d histories: %s", c.counts[event], event)
		if c.counts[event] == 0 {
			t.Errorf("in none of %d histories %s", *histories, event)
		}
	}
}
