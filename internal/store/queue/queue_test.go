package queue

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// storeWithDueKey returns a store whose queue "q" has one due key.
func storeWithDueKey(t *testing.T) store.Store {
	t.Helper()
	s, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Commit(t.Context(), store.Change{Wake: []store.Wake{{Queue: "q", Key: "k"}}}); err != nil {
		t.Fatal(err)
	}
	return s
}

// turns serves one key for ten minutes of a fake clock, and returns the whole second at which each turn began.
func turns(t *testing.T, work Work) (seconds []int) {
	synctest.Test(t, func(t *testing.T) {
		s := storeWithDueKey(t)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		start := time.Now()
		var mu sync.Mutex
		NewPool(s, 30*time.Second, slog.New(slog.DiscardHandler)).Serve(ctx,
			Queue{Name: "q", Parallel: 2, Work: func(ctx context.Context, task Task) (time.Duration, error) {
				mu.Lock()
				seconds = append(seconds, int(time.Since(start).Seconds()))
				mu.Unlock()
				return work(ctx, task)
			}})
	})
	return seconds
}

func TestWhenAKeyGetsItsNextTurn(t *testing.T) {
	failing := func(times int, err error) Work {
		return func(_ context.Context, task Task) (time.Duration, error) {
			if task.Failures < times {
				return 0, err
			}
			return 0, nil
		}
	}
	trouble := errors.New("trouble")
	for name, c := range map[string]struct {
		work Work
		want []int
	}{
		"success":                 {failing(0, nil), []int{0}},
		"failures back off":       {failing(8, trouble), []int{0, 0, 1, 3, 7, 15, 31, 56, 81}},
		"told to wait":            {failing(1, retry.After(2*time.Minute, trouble)), []int{0, 120}},
		"a final error ends them": {failing(100, retry.Final(trouble)), []int{0, 0, 1, 3, 7, 15}},
		"asking for another": {func(context.Context, Task) (time.Duration, error) { return 4 * time.Minute, nil },
			[]int{0, 240, 480}},
		"a long turn keeps its claim": {func(context.Context, Task) (time.Duration, error) {
			time.Sleep(2 * time.Minute)
			return 0, nil
		}, []int{0}},
		"a panic is a failure": {func(_ context.Context, task Task) (time.Duration, error) {
			if task.Failures == 0 {
				panic("bug")
			}
			return 0, nil
		}, []int{0, 0}},
	} {
		if diff := cmp.Diff(c.want, turns(t, c.work)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// faulty is a store that can be taken down, and that counts the claims it gives.
type faulty struct {
	store.Store
	down   atomic.Bool
	claims atomic.Int32
}

func (f *faulty) Claim(ctx context.Context, queue string, lease time.Duration) (store.Claim, bool, error) {
	claim, ok, err := f.Store.Claim(ctx, queue, lease)
	if ok {
		f.claims.Add(1)
	}
	return claim, ok, err
}

func (f *faulty) Finish(ctx context.Context, claim store.Claim, again time.Time) error {
	if f.down.Load() {
		return errors.New("down")
	}
	return f.Store.Finish(ctx, claim, again)
}

func TestAStickyKeyIsClaimedOnceThroughFailuresAndAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, turns := &faulty{Store: storeWithDueKey(t)}, 0
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		NewPool(s, 30*time.Second, slog.New(slog.DiscardHandler)).Serve(ctx,
			Queue{Name: "q", Parallel: 2, Sticky: true,
				Work: func(_ context.Context, task Task) (time.Duration, error) {
					if turns++; task.Failures < 15 {
						return 0, errors.New("trouble")
					}
					s.down.Store(true)
					time.AfterFunc(10*time.Second, func() { s.down.Store(false) })
					return 0, nil
				}})
		if turns != 16 || s.claims.Load() != 1 {
			t.Errorf("%d turns under %d claims, want 16 under 1", turns, s.claims.Load())
		}
	})
}

// Only the replica that is connected to a run's agent can follow the run. The others put it off.
func TestAKeyThatOneReplicaPutsOffReachesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := storeWithDueKey(t)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		serve := func(turns *atomic.Int32, again time.Duration) {
			NewPool(s, 30*time.Second, slog.New(slog.DiscardHandler)).Serve(ctx, Queue{
				Name: "q", Parallel: 2,
				Choose: func(_ context.Context, due, _ []string) string { return due[0] },
				Work: func(context.Context, Task) (time.Duration, error) {
					turns.Add(1)
					return again, nil
				},
			})
		}
		var putOff, done atomic.Int32
		var replicas sync.WaitGroup
		replicas.Go(func() { serve(&putOff, time.Second) })
		time.Sleep(100 * time.Millisecond)
		serve(&done, 0)
		replicas.Wait()
		if putOff.Load() == 0 || done.Load() != 1 {
			t.Errorf("the key was put off %d times, and done %d times", putOff.Load(), done.Load())
		}
	})
}
