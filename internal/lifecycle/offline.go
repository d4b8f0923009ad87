package lifecycle

import (
	"log/slog"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// Offline returns a Service for a store that no worker is serving. It knows no secrets, and counts and logs nothing.
func Offline(s store.Store, cfg *config.Server, now func() time.Time) *Service {
	return &Service{
		Store: s, Config: cfg, Now: now, Observer: unobserved{}, Log: slog.New(slog.DiscardHandler),
		Hide:      func(text string) string { return text },
		Committed: func(...string) {},
		Mark:      func() record.Mark { return record.Mark{} },
	}
}

type unobserved struct{}

func (unobserved) Planned(*record.Plan, time.Time) {}
func (unobserved) RunEnded(*record.Run)            {}
func (unobserved) DestructiveFailure()             {}
