package hints

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// rollCallEvery is how many polls pass between two lists of all open requests. Only such
// a list shows that one was deleted, for which GitLab sends no delivery.
const rollCallEvery = 6

// Sweep is one look over a repository: first what to ask the forge, and then its answers.
type Sweep struct {
	Forge string
	Repo  forge.Repo
	// Since is the time from which changed requests are listed. It is zero in the first sweep.
	Since time.Time
	// RollCall asks for all open requests.
	RollCall bool
	// Branches are those that open requests are planned on.
	Branches []string

	Changed, Open []forge.Request
	// Tips holds each branch's newest commit, or "" if it is gone.
	Tips map[string]string
}

// BeginSweep returns what to ask the forge about a repository.
func BeginSweep(ctx context.Context, s *lifecycle.Service, forgeName string, repo forge.Repo) (Sweep, error) {
	return record.View(ctx, s.Store, func(tx *record.Tx) Sweep {
		ref := tx.Identify(forgeName, repo, s.Now())
		known := tx.Repository(ref)
		sweep := Sweep{Forge: forgeName, Repo: repo, Since: known.Swept, Tips: map[string]string{}}
		due := len(known.Open) > 0 && s.Now().Sub(known.RollCalled) >= rollCallEvery*s.Config.Poll
		sweep.RollCall = known.Swept.IsZero() || due
		for _, number := range known.Open {
			if r := tx.Request(ref.With(number)); !r.Obstacle.Foreign() {
				sweep.Branches = sets.Add(sweep.Branches, r.Facts.Target)
			}
		}
		return sweep
	})
}

// EndSweep moves the sweep's cursor, together with the wake-ups for what lies behind it.
func EndSweep(ctx context.Context, s *lifecycle.Service, sweep Sweep) error {
	return s.Update(ctx, func(tx *record.Tx) error {
		repo := tx.Identify(sweep.Forge, sweep.Repo, s.Now())
		known := tx.Repository(repo)
		for _, request := range slices.Concat(sweep.Changed, sweep.Open) {
			if ref := repo.With(request.Number); tx.Request(ref).Behind(request, sweep.Since) {
				tx.Wake(lifecycle.ReconcileQueue, ref.Key())
			}
		}
		if known.Swept.IsZero() {
			// The first sweep lists open requests only. The next finds those that have ended meanwhile.
			known.Swept = known.Met
		}
		for _, request := range sweep.Changed {
			if request.Updated.After(known.Swept) {
				known.Swept = request.Updated
			}
		}
		if sweep.RollCall {
			known.RollCalled = s.Now()
			wakeAbsent(tx, repo, sweep.Open)
		}
		wakeMoved(tx, repo, sweep)
		drift.Schedule(tx, repo, s.Config, s.Now())
		return nil
	})
}

// wakeAbsent wakes the requests that we take for open, and the forge does not list.
func wakeAbsent(tx *record.Tx, repo record.Ref, open []forge.Request) {
	for _, number := range tx.Repository(repo).Open {
		if !slices.ContainsFunc(open, func(r forge.Request) bool { return r.Number == number }) {
			tx.Wake(lifecycle.ReconcileQueue, repo.With(number).Key())
		}
	}
}

// wakeMoved wakes the requests that were planned on another tip than their target has now.
func wakeMoved(tx *record.Tx, repo record.Ref, sweep Sweep) {
	known := tx.Repository(repo)
	for _, branch := range sweep.Branches {
		tip := sweep.Tips[branch]
		for _, r := range targeting(tx, repo, branch) {
			if tip != known.Tips[branch] && (tip == "" || r.Source.Tip != tip) {
				tx.Wake(lifecycle.ReconcileQueue, r.Ref.Key())
			}
		}
	}
	known.Tips = sweep.Tips
}

// Identify returns the Ref under which a repository's records are kept, and makes them if need be.
func Identify(
	ctx context.Context, s *lifecycle.Service, forgeName string, repo forge.Repo,
) (ref record.Ref, err error) {
	err = s.Update(ctx, func(tx *record.Tx) error {
		ref = tx.Identify(forgeName, repo, s.Now())
		return nil
	})
	return ref, err
}
