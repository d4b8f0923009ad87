// Package reconcile reads a merge request from the forge and from git, and passes what it saw to the lifecycle.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/requests"
)

// reader reads one request.
type reader struct {
	*work.Scope
	// light is true if the stored facts of the merge request and its branches may be reused. A new command still causes
	// a full read.
	light bool
	// insist is true once reading has failed a few times. A failure is then shown in the merge request, and a merge
	// request that the forge cannot find counts as deleted.
	insist bool
	// beforeGates is true when a run reads the merge request. The run asks for the approvals itself, and no other run
	// is woken.
	beforeGates bool
}

// Turn reconciles the request that a key names.
func Turn(ctx context.Context, s *work.Scope, t work.Task) (time.Duration, error) {
	r := reader{Scope: s, light: t.Name == lifecycle.OwnNews, insist: t.Repeated()}
	seen, err := r.reconcile(ctx)
	if errors.Is(err, errDeleted) && r.insist {
		return 0, nil // It was deleted before we ever read it, so it has no records.
	}
	if err != nil || seen.Request.State == forge.Open && !seen.Deleted {
		return 0, t.RetryNotFound(err)
	}
	over, err := lifecycle.Read(ctx, s.Scope, requests.Over)
	if over && err == nil {
		s.Tidy(ctx)
	}
	return 0, err
}

// BeforeGates updates the records of a merge request, and of the requests that hold its roots, from the forge.
func BeforeGates(ctx context.Context, s *work.Scope) error {
	holders, err := lifecycle.Read(ctx, s.Scope, requests.Holders)
	for _, ref := range holders {
		err = errors.Join(err, checkHolder(ctx, s.Env, ref))
	}
	if err == nil {
		_, err = reader{Scope: s, beforeGates: true}.reconcile(ctx)
	}
	return err
}

// reconcile may run several times at once for one merge request. The read that began last wins.
func (r reader) reconcile(ctx context.Context) (*requests.Observation, error) {
	for ; ; r.light = false {
		seen, unreadable, err := r.observe(ctx)
		switch {
		case err != nil:
			return nil, err
		case r.light && len(seen.Commands) > 0:
			continue
		case unreadable != nil && !r.insist:
			return nil, unreadable
		}
		err = requests.Advance(ctx, r.Scope.Scope, seen, !r.beforeGates)
		if !errors.Is(err, lifecycle.ErrOvertaken) {
			return seen, errors.Join(err, unreadable)
		}
	}
}

// checkHolder asks the forge about a merge request that holds a root, in case the webhook about its end was lost.
func checkHolder(ctx context.Context, env *work.Env, ref record.Ref) error {
	var request forge.Request
	holder, err := env.Open(ctx, ref)
	if err == nil {
		request, err = reader{Scope: holder}.askRequest(ctx)
	}
	switch {
	case err == nil && request.State == forge.Open:
		return requests.NoteReachable(ctx, holder.Scope)
	case err == nil:
		_, err = reader{Scope: holder, insist: true}.reconcile(ctx)
		return err
	case !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, work.ErrUnserved):
		return fmt.Errorf("reading a merge request that holds a root: %w", err)
	}
	records, err := env.Scope(ctx, ref)
	if err != nil {
		return err
	}
	return requests.NoteMissing(ctx, records)
}
