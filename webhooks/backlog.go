package webhooks

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

const (
	backlogSize  = 1000
	backlogPause = time.Second
	// backlogAge is how long a hint is retried, in case the store never accepts it.
	backlogAge = time.Hour
)

// backlog keeps the hints that were answered with 503, and stores them when the store is back, so that users need not
// wait for the next poll. It is only in memory. If it drops a hint, or the process ends, that poll finds the change.
type backlog struct {
	wake Wake
	log  *slog.Logger

	mu sync.Mutex
	// One goroutine runs while hints is not empty, and only that goroutine removes hints.
	hints []refused
}

type refused struct {
	forge string
	hint  forge.Hint
	at    time.Time
}

func (b *backlog) add(forgeName string, hint forge.Hint) {
	hint.Marked = "" // This field is long, and it only saves one call to the forge.
	b.mu.Lock()
	defer b.mu.Unlock()
	// The first hint does not count as a duplicate: it may have been stored just before this event happened.
	same := func(r refused) bool { return r.forge == forgeName && r.hint == hint }
	known := len(b.hints) > 0 && slices.ContainsFunc(b.hints[1:], same)
	if known || len(b.hints) >= backlogSize {
		return
	}
	b.hints = append(b.hints, refused{forge: forgeName, hint: hint, at: time.Now()})
	if len(b.hints) == 1 {
		go b.drain(b.hints[0])
	}
}

func (b *backlog) drain(first refused) {
	for stored, more := false, true; more; first, more = b.next(stored) {
		if !stored {
			time.Sleep(backlogPause)
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		stored = b.wake(ctx, first.forge, first.hint) == nil
		if stored {
			b.log.Info("stored a webhook request after a retry",
				"forge", first.forge, "repo", first.hint.Repo, "request", first.hint.Number)
		}
		cancel()
	}
}

// next removes the first hint, or moves it to the end for another try. It returns the new first hint.
func (b *backlog) next(stored bool) (first refused, more bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.hints[0]
	b.hints = b.hints[1:]
	if !stored && time.Since(first.at) < backlogAge {
		b.hints = append(b.hints, first)
	}
	if len(b.hints) == 0 {
		return refused{}, false
	}
	return b.hints[0], true
}
