// Package queue claims due keys from the store and works on them, keeping each
// claim alive meanwhile and waking the key again after a failure.
package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/sets"
)

const (
	// pollInterval is how soon a key is noticed that falls due, or that another replica woke.
	pollInterval = 250 * time.Millisecond
	firstPause   = 500 * time.Millisecond
	longestPause = 25 * time.Second
	// longestStickyPause is shorter, since no other replica can do the work meanwhile.
	longestStickyPause = 4 * time.Second
	// finalTries is how often a final error must occur in a row before the key is dropped. Forges answer 404 for a few
	// seconds for something that was just created.
	finalTries = 6
)

// Task is one turn on a key.
type Task struct {
	Key string
	// Failures counts the turns in a row that failed in this process.
	Failures int
	// Refusals counts the last of those that all ended in a final error.
	Refusals int
}

// LastTry reports whether the key is dropped if this turn ends in err.
func (t Task) LastTry(err error) bool { return retry.IsFinal(err) && t.Refusals+1 >= finalTries }

// Work does a task. It may ask to be woken again after a time. Its context ends
// when the claim is lost or the pool stops.
type Work func(context.Context, Task) (again time.Duration, err error)

// Queue is a queue of the store, and what to do with its keys.
type Queue struct {
	Name     string
	Parallel int
	Work     Work
	// Choose, unless nil, returns which of the due keys to take next, or "" for none of them.
	// running are the keys that this process is working on.
	Choose func(ctx context.Context, due, running []string) string
	// Sticky keeps the claim between a failed turn and the next. It is for work that would look abandoned to another
	// replica, such as following an apply.
	Sticky bool
}

// Pool serves queues of one store.
type Pool struct {
	store store.Store
	lease time.Duration
	log   *slog.Logger

	mu     sync.Mutex
	nudges map[string]chan struct{}
	tasks  map[turn]Task
	active map[turn]chan struct{}
}

type turn struct{ queue, key string }

// NewPool returns a Pool whose keys pass to another replica one lease after it dies.
func NewPool(s store.Store, lease time.Duration, log *slog.Logger) *Pool {
	return &Pool{
		store: s, lease: lease, log: log,
		nudges: map[string]chan struct{}{}, tasks: map[turn]Task{}, active: map[turn]chan struct{}{},
	}
}

// Nudge makes queues look for due keys now, rather than at their next poll.
func (p *Pool) Nudge(queues ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, queue := range queues {
		select {
		case p.nudges[queue] <- struct{}{}:
		default:
		}
	}
}

// Serve works on a queue until ctx ends and its tasks have returned.
func (p *Pool) Serve(ctx context.Context, queue Queue) {
	nudge := make(chan struct{}, 1)
	p.mu.Lock()
	p.nudges[queue.Name] = nudge
	p.mu.Unlock()

	var tasks sync.WaitGroup
	defer tasks.Wait()
	slots := make(chan struct{}, queue.Parallel)
	var running claims
	healthy := true
	for ctx.Err() == nil {
		slots <- struct{}{}
		claim, ok, err := p.claim(ctx, queue, running.list())
		if err != nil && healthy && ctx.Err() == nil {
			p.log.Error("cannot claim work from the store", "queue", queue.Name, "error", err)
		}
		healthy = err == nil
		if ok {
			running.add(claim)
			tasks.Go(func() {
				p.take(ctx, claim, queue)
				running.remove(claim)
				<-slots
				p.Nudge(queue.Name)
			})
			continue
		}
		<-slots
		select {
		case <-ctx.Done():
		case <-nudge:
		case <-time.After(queue.pollPause()):
		}
	}
}

// pollPause returns how long an idle queue waits before it looks for due keys again.
//
// Where replicas choose keys, a replica may put off a key that only another can work on. With a fixed pause, it would
// poll just as that key falls due, and take it again each time. So the pause is random.
func (q Queue) pollPause() time.Duration {
	if q.Choose == nil {
		return pollInterval
	}
	return pollInterval/2 + rand.N(pollInterval)
}

// claim takes a queue's next key, if it has one for this process.
func (p *Pool) claim(ctx context.Context, queue Queue, running []string) (store.Claim, bool, error) {
	if queue.Choose == nil {
		return p.store.Claim(ctx, queue.Name, p.lease)
	}
	due, err := p.store.Due(ctx, queue.Name)
	for len(due) > 0 && err == nil {
		key := queue.Choose(ctx, due, running)
		if key == "" {
			break
		}
		if claim, ok, err := p.store.ClaimKey(ctx, queue.Name, key, p.lease); ok || err != nil {
			return claim, ok, err
		}
		due = sets.Remove(due, key) // Another replica was quicker.
	}
	return store.Claim{}, false, err
}

// claims are the claims that this process holds in one queue.
type claims struct{ held sync.Map }

func (c *claims) add(claim store.Claim)    { c.held.Store(claim, true) }
func (c *claims) remove(claim store.Claim) { c.held.Delete(claim) }

func (c *claims) list() (keys []string) {
	for claim := range c.held.Range {
		keys = append(keys, claim.(store.Claim).Key)
	}
	return keys
}

func (p *Pool) take(ctx context.Context, claim store.Claim, queue Queue) {
	claimed, lose := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { p.keep(claimed, claim, lose) })

	id := turn{claim.Queue, claim.Key}
	next, task := Try(claimed, queue, p.enter(id), p.log)
	for queue.KeepsClaim(task, next) && retry.Sleep(claimed, time.Until(next)) {
		next, task = Try(claimed, queue, task, p.log)
	}
	lose()
	keeper.Wait()
	p.leave(id, task)
	p.finish(ctx, claim, next)
}

// KeepsClaim reports whether a task that Try has returned is tried again under the same claim.
func (q Queue) KeepsClaim(task Task, next time.Time) bool {
	return q.Sticky && task.Failures > 0 && time.Until(next) <= longestStickyPause
}

// Try takes one turn. It returns when the next is due, or the zero time, and the task of that turn.
func Try(ctx context.Context, queue Queue, task Task, log *slog.Logger) (next time.Time, following Task) {
	again, err := guard(ctx, queue.Work, task)
	following = Task{Key: task.Key}
	switch {
	case ctx.Err() != nil:
		return time.Now(), following
	case task.LastTry(err):
		log.Error("giving up", "queue", queue.Name, "key", task.Key, "error", err)
	case err != nil:
		pause := min(firstPause<<min(task.Failures, 10), longestPause)
		if queue.Sticky {
			pause = min(pause, longestStickyPause)
		}
		pause = max(pause, retry.Wait(err))
		log.Warn("will try again", "queue", queue.Name, "key", task.Key, "in", pause, "error", err)
		following.Failures = task.Failures + 1
		if retry.IsFinal(err) {
			following.Refusals = task.Refusals + 1
		}
		return time.Now().Add(pause), following
	case again > 0:
		return time.Now().Add(again), following
	}
	return time.Time{}, following
}

// finish ends a claim. It retries during an outage of the store, so that the key need not wait for its lease
// afterwards. Once the pool has stopped, it lets the claim expire instead.
func (p *Pool) finish(ctx context.Context, claim store.Claim, next time.Time) {
	for warned := false; ; warned = true {
		finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		err := p.store.Finish(finishing, claim, next)
		cancel()
		if err == nil || errors.Is(err, store.ErrClaimLost) {
			return
		}
		if !warned {
			p.log.Warn("cannot finish a claim", "queue", claim.Queue, "key", claim.Key, "error", err)
		}
		if !retry.Sleep(ctx, firstPause) {
			return
		}
	}
}

// keep extends a claim until ctx ends. If the store does not answer, the claim is not lost yet. keep then asks again
// soon, since the lease continues as soon as the store is back.
func (p *Pool) keep(ctx context.Context, claim store.Claim, lose func()) {
	for pause := p.lease / 4; retry.Sleep(ctx, pause); {
		// A connection that has gone silent must not use up the lease.
		extending, cancel := context.WithTimeout(ctx, p.lease/4)
		err := p.store.Extend(extending, claim, p.lease)
		cancel()
		pause = p.lease / 4
		if errors.Is(err, store.ErrClaimLost) {
			lose()
		} else if err != nil {
			pause = min(pause, pollInterval)
		}
	}
}

// enter waits until no other turn of this process is working on the key, and returns the key's task. There can be such
// a turn if its claim has expired.
func (p *Pool) enter(id turn) Task {
	p.mu.Lock()
	defer p.mu.Unlock()
	for done := p.active[id]; done != nil; done = p.active[id] {
		p.mu.Unlock()
		<-done
		p.mu.Lock()
	}
	p.active[id] = make(chan struct{})
	task := p.tasks[id]
	task.Key = id.key
	return task
}

func (p *Pool) leave(id turn, task Task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.active[id])
	delete(p.active, id)
	p.tasks[id] = task
	if task.Failures == 0 {
		delete(p.tasks, id)
	}
}

// guard keeps one key's panic from taking down the work on all others.
func guard(ctx context.Context, work Work, task Task) (again time.Duration, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx, task)
}
