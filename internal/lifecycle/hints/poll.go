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

// listOpenEvery is the number of polls between two lists of all open requests. Only such a list shows that a
// request was deleted, because GitLab sends no webhook for that.
const listOpenEvery = 6

// RepoPoll is one poll of a repository: first what to ask the forge, and then its answers.
type RepoPoll struct {
	Forge string
	Repo  forge.Repo
	// Since is the time from which changed requests are listed. It is zero in the first poll.
	Since time.Time
	// ListOpen asks for all open requests.
	ListOpen bool
	// Branches are the target branches of the open requests.
	Branches []string

	Changed, Open []forge.Request
	// Tips holds each branch's newest commit, or "" if it is gone.
	Tips map[string]string
}

// BeginPoll returns what to ask the forge about a repository.
func BeginPoll(ctx context.Context, s *lifecycle.Service, forgeName string, repo forge.Repo) (RepoPoll, error) {
	return record.View(ctx, s.Store, func(tx *record.Tx) RepoPoll {
		ref := tx.Identify(forgeName, repo, s.Now())
		known := tx.Repository(ref)
		poll := RepoPoll{Forge: forgeName, Repo: repo, Since: known.Polled, Tips: map[string]string{}}
		due := len(known.Open) > 0 && s.Now().Sub(known.ListedOpen) >= listOpenEvery*s.Config.Poll
		poll.ListOpen = known.Polled.IsZero() || due
		for _, number := range known.Open {
			if r := tx.Request(ref.With(number)); !r.Obstacle.OutOfScope() {
				poll.Branches = sets.Add(poll.Branches, r.Facts.Target)
			}
		}
		return poll
	})
}

// EndPoll moves the poll's cursor, in the same commit as the wake-ups for the changes that the cursor passes.
func EndPoll(ctx context.Context, s *lifecycle.Service, poll RepoPoll) error {
	return s.Update(ctx, func(tx *record.Tx) error {
		repo := tx.Identify(poll.Forge, poll.Repo, s.Now())
		known := tx.Repository(repo)
		for _, request := range slices.Concat(poll.Changed, poll.Open) {
			if ref := repo.With(request.Number); tx.Request(ref).Behind(request, poll.Since) {
				tx.Wake(lifecycle.ReconcileQueue, ref.Key())
			}
		}
		if known.Polled.IsZero() {
			// The first poll lists open requests only. The next finds those that have ended meanwhile.
			known.Polled = known.Met
		}
		for _, request := range poll.Changed {
			if request.Updated.After(known.Polled) {
				known.Polled = request.Updated
			}
		}
		if poll.ListOpen {
			known.ListedOpen = s.Now()
			wakeAbsent(tx, repo, poll.Open)
		}
		wakeMoved(tx, repo, poll)
		drift.Schedule(tx, repo, s.Config, s.Now())
		return nil
	})
}

// wakeAbsent wakes the requests that are open in our records, but that the forge does not list.
func wakeAbsent(tx *record.Tx, repo record.Ref, open []forge.Request) {
	for _, number := range tx.Repository(repo).Open {
		if !slices.ContainsFunc(open, func(r forge.Request) bool { return r.Number == number }) {
			tx.Wake(lifecycle.ReconcileQueue, repo.With(number).Key())
		}
	}
}

// wakeMoved wakes the requests whose target branch has moved since they were planned.
func wakeMoved(tx *record.Tx, repo record.Ref, poll RepoPoll) {
	known := tx.Repository(repo)
	for _, branch := range poll.Branches {
		tip := poll.Tips[branch]
		for _, r := range targeting(tx, repo, branch) {
			if tip != known.Tips[branch] && (tip == "" || r.Source.Tip != tip) {
				tx.Wake(lifecycle.ReconcileQueue, r.Ref.Key())
			}
		}
	}
	known.Tips = poll.Tips
}

// Identify returns the Ref under which a repository's records are kept, and creates them if necessary.
func Identify(
	ctx context.Context, s *lifecycle.Service, forgeName string, repo forge.Repo,
) (ref record.Ref, err error) {
	err = s.Update(ctx, func(tx *record.Tx) error {
		ref = tx.Identify(forgeName, repo, s.Now())
		return nil
	})
	return ref, err
}
