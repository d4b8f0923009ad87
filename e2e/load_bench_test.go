package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
)

var (
	loadDeliveries = flag.Int("load.deliveries", 5000, "how many deliveries BenchmarkLoad sends")
	loadRequests   = flag.Int("load.requests", 50, "how many merge requests BenchmarkLoad opens at once")
)

const deliveriesPerSecond = 200

// BenchmarkLoad opens many merge requests at once on the fake GitLab, and sends
// a flood of deliveries about them while they are planned. Each of those tells of
// another edited comment, so each must be in the store after a kill. Run it with -benchtime 1x.
func BenchmarkLoad(b *testing.B) {
	for _, kind := range []string{"embedded", "redis"} {
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				underLoad(b, kind == "embedded")
			}
		})
	}
}

func underLoad(b *testing.B, embedded bool) {
	roots := manyRoots(*loadRequests)
	// No poll makes up for a delivery.
	w := newWorld(b, setup{roots: roots, embedded: embedded, top: "poll: 1h"})
	requests := make([]*request, len(roots))
	for i := range requests {
		requests[i] = &request{world: w, branch: fmt.Sprint("load-", i)}
		requests[i].push(change(roots[i:i+1], "load"))
	}
	for _, r := range requests {
		r.number = w.repo.Open(testbed.Author, r.branch, "main", r.branch)
	}
	times := flood(b, requests)
	for _, r := range requests {
		r.planned("1 to add")
	}

	w.service.kill()
	lost, p99 := lostEdits(b, w, requests), float64(times[len(times)*99/100])/float64(time.Millisecond)
	// A benchmark that misses a target prints no metrics.
	b.Logf("%d requests planned; %d of %d deliveries lost; answered in %.1f ms (median), %.1f ms (p99)",
		len(requests), lost, len(times), median(times), p99)
	report(b, "lost", float64(lost), 0)
	report(b, "p99-ms", p99, 100)
}

// flood sends each delivery when it is due, whatever became of the others, and
// on a connection of its own. It returns the sorted times from then to the answer.
func flood(b *testing.B, requests []*request) []time.Duration {
	times := make([]time.Duration, *loadDeliveries)
	var senders sync.WaitGroup
	began := time.Now()
	for i := range times {
		due := began.Add(time.Duration(i) * time.Second / deliveriesPerSecond)
		time.Sleep(time.Until(due))
		senders.Go(func() {
			if status := requests[i%len(requests)].deliverEdit(noComment + int64(i)); status != http.StatusOK {
				b.Errorf("delivery %d got %d", i, status)
			}
			times[i] = time.Since(due)
		})
	}
	senders.Wait()
	slices.Sort(times)
	return times
}

// lostEdits counts the deliveries of the flood that left no record.
func lostEdits(b *testing.B, w *world, requests []*request) int {
	open := func() (store.Store, error) {
		return store.OpenEmbedded(filepath.Join(w.service.dataDir(), "planwarden.db"))
	}
	if w.redis != nil {
		open = func() (store.Store, error) { return store.OpenRedis(w.redis.URL()) }
	}
	s, err := open()
	must(b, err)
	defer func() { must(b, s.Close()) }()
	lost, err := record.View(b.Context(), s, func(tx *record.Tx) (lost int) {
		repo := tx.Identify(onGitLab, forge.Repo{Path: w.repo.Path()}, time.Now())
		for i := range *loadDeliveries {
			if !*tx.Edited(repo.With(requests[i%len(requests)].number), noComment+int64(i)) {
				lost++
			}
		}
		return lost
	})
	must(b, err)
	return lost
}
