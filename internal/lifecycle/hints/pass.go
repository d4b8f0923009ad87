package hints

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Pass is one job of polling a forge. A rate limit can spread a poll over several passes.
type Pass struct {
	// Before is the progress that the last pass stored.
	Before record.PollProgress
	// Left lists the repositories that this pass leaves to the next.
	Left []string
	// Pause, unless 0, is how long until the rate limit allows more calls.
	Pause time.Duration

	forge string
	began time.Time
	// resumes is true when the pass only finishes the last poll, because the next poll is not due yet.
	resumes bool
}

// BeginPass reads where the last pass stopped.
func BeginPass(ctx context.Context, s *lifecycle.Service, forgeName string) (*Pass, error) {
	return record.View(ctx, s.Store, func(tx *record.Tx) *Pass {
		pass := &Pass{Before: *tx.PollProgress(forgeName), forge: forgeName, began: s.Now()}
		pass.resumes = len(pass.Before.Left) > 0 && s.Now().Sub(pass.Before.Began) < s.Config.Poll
		if pass.resumes {
			pass.began = pass.Before.Began
		}
		return pass
	})
}

// Due returns the repositories to poll. Those that were left out come first, so that each gets its turn.
func (p *Pass) Due(served []forge.Repo) []forge.Repo {
	place := map[string]int{}
	for i, path := range p.Before.Left {
		place[path] = i - len(p.Before.Left) // All others are at 0.
	}
	due := slices.DeleteFunc(slices.Clone(served), func(r forge.Repo) bool { return p.resumes && place[r.Path] == 0 })
	slices.SortStableFunc(due, func(a, b forge.Repo) int { return place[a.Path] - place[b.Path] })
	return due
}

// Postpone leaves repositories to the next pass. pause is how long until they may be polled, or 0 if unknown.
func (p *Pass) Postpone(pause time.Duration, repos ...forge.Repo) {
	for _, repo := range repos {
		p.Left = append(p.Left, repo.Path)
	}
	if pause > 0 && (p.Pause == 0 || pause < p.Pause) {
		p.Pause = pause
	}
}

// PostponeAll leaves everything to the next pass, for a pass that may not even list the repositories.
func (p *Pass) PostponeAll(pause time.Duration) {
	p.Left = p.Before.Left
	p.Pause = pause
	p.began = p.Before.Began
}

// Slowed reports whether the poll has paused, in this pass or since the last whole poll without a pause.
func (p *Pass) Slowed() bool {
	whole := !p.resumes && len(p.Left) == 0
	return p.Pause > 0 || p.Before.Slowed && !whole
}

// EndPass stores where the next pass continues, which may be on another replica.
func EndPass(ctx context.Context, s *lifecycle.Service, pass *Pass) error {
	if len(pass.Left) == 0 && len(pass.Before.Left) == 0 && pass.Slowed() == pass.Before.Slowed {
		return nil
	}
	return s.Update(ctx, func(tx *record.Tx) error {
		*tx.PollProgress(pass.forge) = record.PollProgress{Left: pass.Left, Began: pass.began, Slowed: pass.Slowed()}
		return nil
	})
}
