// Package work has what the workers share: the services around them, and a turn on a request's key.
package work

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/ticket"
)

// ErrUnserved keeps a key in its queue, so that fixing the configuration is all it takes.
var ErrUnserved = retry.After(5*time.Minute, errors.New("the repository no longer matches the configuration"))

// ErrBrokenSettings keeps a key in its queue while the included file with its repository's settings has a mistake.
var ErrBrokenSettings = retry.After(time.Minute, errors.New("the repository's settings have a mistake"))

// watchInterval is how soon work notices that it is no longer wanted.
const watchInterval = 300 * time.Millisecond

// Metrics counts what the workers do.
type Metrics interface {
	lifecycle.Observer
	EffectFailed(record.Want)
	Polled(forgeName string)
}

// Tickets connects to ticket systems. It touches no network.
type Tickets interface {
	System(ticket.Target) ticket.System
	// Changes and CMDB return nil if the iTop section is nil, or does not turn that feature on.
	Changes(*config.ITop) ticket.Changes
	CMDB(*config.ITop) ticket.CMDB
}

// Env is one replica's services under one configuration. A turn keeps the one that it began with.
type Env struct {
	*lifecycle.Service
	Forges map[string]forge.Forge
	// Host is this machine.
	Host     executor.Host
	Agents   executor.Agents
	Presence Presence
	Tickets  Tickets
	Metrics  Metrics
	Turns    *Turns
}

// Turns counts the turns on merge requests that have begun, and those that are still running.
type Turns struct{ Begun, Active atomic.Int64 }

// Scope is a replica at work on one request, or on a repository when the number is 0.
type Scope struct {
	*lifecycle.Scope
	Env   *Env
	Forge forge.Forge
	// Code is the git mirror on this machine. Plans and applies run on one of the Sites.
	Code executor.Code
	Log  *slog.Logger

	target executor.Target
	local  executor.Executor
}

// Open returns the scope of a request, or ErrUnserved if the configuration does not cover it.
func (e *Env) Open(ctx context.Context, ref record.Ref) (*Scope, error) {
	records, err := e.Scope(ctx, ref)
	if err != nil {
		return nil, err
	}
	if !records.Served {
		return nil, ErrUnserved
	}
	s := &Scope{Scope: records, Env: e, Forge: e.Forges[ref.Forge], target: e.Target(records)}
	s.Log = s.target.Log
	s.local = e.Host.For(s.target)
	s.Code = s.local
	return s, nil
}

// Target describes a scope to an executor.
func (e *Env) Target(s *lifecycle.Scope) executor.Target {
	ref, site := s.Ref, e.Config.Forges[s.Ref.Forge]
	return executor.Target{
		Ref: ref, Path: s.Path, ForgeKind: site.Kind, ForgeURL: site.URL, Repo: s.Repo,
		Log: e.Log.With("forge", ref.Forge, "repo", s.Path, "request", ref.Number),
		Remote: func(ctx context.Context) (forge.Remote, error) {
			return e.Forges[ref.Forge].Remote(ctx, s.Path, ref.Number)
		},
	}
}

// Turn does a task for a request. It may ask to be woken again after a time.
type Turn func(context.Context, *Scope, Task) (again time.Duration, err error)

// Scoped makes a queue's work from a Turn.
func (e *Env) Scoped(turn Turn) queue.Work {
	return func(ctx context.Context, t queue.Task) (time.Duration, error) {
		ref, name, err := record.ParseKey(t.Key)
		if err != nil {
			return 0, retry.Final(err)
		}
		s, err := e.Open(ctx, ref)
		if err != nil {
			return 0, err
		}
		e.Turns.Begun.Add(1)
		e.Turns.Active.Add(1)
		defer e.Turns.Active.Add(-1)
		return turn(ctx, s, Task{Task: t, Name: name})
	}
}

// Configured makes a Turn wait while the repository's settings are broken.
func Configured(turn Turn) Turn {
	return func(ctx context.Context, s *Scope, t Task) (time.Duration, error) {
		if s.Repo.Broken != "" {
			return 0, ErrBrokenSettings
		}
		return turn(ctx, s, t)
	}
}

// Served returns the repositories that the configuration covers. It adds those that the configuration names in full,
// since a token can reach repositories that the forge does not list for it.
func (e *Env) Served(forgeName string, repos []forge.Repo) []forge.Repo {
	for _, entry := range e.Config.Repos {
		listed := slices.ContainsFunc(repos, func(r forge.Repo) bool { return strings.EqualFold(r.Path, entry.Match) })
		if !listed && !config.IsGlob(entry.Match) {
			repos = append(repos, forge.Repo{Path: entry.Match})
		}
	}
	return sets.Filter(repos, func(r forge.Repo) bool {
		_, served := e.Config.Repo(forgeName, r.Path)
		return served
	})
}

// NeededArchives implements executor.NeededArchives.
func (e *Env) NeededArchives(ctx context.Context) ([]string, error) {
	return missing.NeededArchives(ctx, e.Service, func(*record.Tx, record.Ref) bool { return true })
}

// Explain returns an error's text with secrets masked.
func (s *Scope) Explain(err error) string { return s.Hide(err.Error()) }

// While returns a context that ends once wanted returns false. It polls the store, since any replica may change the
// records.
func (s *Scope) While(ctx context.Context, wanted func(*lifecycle.Tx) bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for retry.Sleep(ctx, watchInterval) {
			if still, err := lifecycle.Read(ctx, s.Scope, wanted); err == nil && !still {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// TicketSystem returns the system that has the ticket with a receipt. For a zero receipt it returns the system for new
// tickets.
func (s *Scope) TicketSystem(receipt record.TicketReceipt) ticket.System {
	return s.Env.Tickets.System(ticket.TargetOf(s.Repo, s.Forge, s.Path, ticket.Receipt(receipt)))
}
