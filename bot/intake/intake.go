// Package intake learns that a merge request may have changed: from a webhook, or by polling its forge.
package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// outagePoll is the longest interval between two polls of a forge that is down. It is short, so that planwarden catches
// up soon after the outage.
const outagePoll = 30 * time.Second

// Worker receives webhooks, and polls.
type Worker struct {
	Env  *work.Env
	Memo *record.Memo
}

// Receive stores the hint of a webhook. Once it returns nil, the hint survives a crash.
func (w *Worker) Receive(ctx context.Context, forgeName string, hint forge.Hint) error {
	if _, served := w.Env.Config.Repo(forgeName, hint.Repo); !served {
		w.Env.Log.Info("ignoring a repository that matches nothing under repos", "forge", forgeName, "repo", hint.Repo)
		return nil
	}
	return hints.Store(ctx, w.Env.Service, w.Memo, forgeName, hint)
}

// Poll wakes the merge requests on one forge that changed without a webhook. It pauses before it uses up a rate limit,
// and later continues where it stopped.
func (w *Worker) Poll(ctx context.Context, t queue.Task) (time.Duration, error) {
	name, env := t.Key, w.Env
	f, ok := env.Forges[name]
	if !ok {
		return 0, nil
	}
	pass, err := hints.BeginPass(ctx, env.Service, name)
	if err != nil {
		return 0, err
	}
	if pause := f.PollPause(""); pause > 0 {
		pass.PostponeAll(pause)
		return w.endPass(ctx, name, pass, nil)
	}
	repos, listErr := f.Repos(ctx)
	if listErr != nil {
		env.Log.Warn("cannot list the repositories to poll", "forge", name, "error", listErr)
		// Poll the repositories that the store already knows.
		if repos, err = record.Repositories(ctx, env.Store, name); err != nil {
			return 0, err
		}
	}
	due := pass.Due(env.Served(name, repos))
	for i, repo := range due {
		if pause := f.PollPause(repo.Path); pause > 0 {
			pass.Postpone(pause, repo)
			continue
		}
		err := w.pollRepo(ctx, name, repo)
		if ctx.Err() != nil {
			return 0, err
		}
		if retry.Wait(err) > 0 {
			// This repository goes last, in case it is the only one for which the forge refuses.
			pass.Postpone(0, slices.Concat(due[i+1:], due[i:i+1])...)
			return 0, errors.Join(err, hints.EndPass(ctx, env.Service, pass))
		}
		// An error is only logged, since a retry would poll every other repository again. A repository that only the
		// configuration names may be on another forge, so "not found" is not logged.
		if err != nil && (repo.ID != 0 || listErr == nil && !errors.Is(err, forge.ErrNotFound)) {
			env.Log.Warn("cannot poll a repository", "forge", name, "repo", repo.Path, "error", err)
		}
	}
	return w.endPass(ctx, name, pass, listErr)
}

// endPass returns how soon the next pass is due. listErr is why the forge did not list its repositories, or nil.
func (w *Worker) endPass(ctx context.Context, name string, pass *hints.Pass, listErr error) (time.Duration, error) {
	env := w.Env
	if err := hints.EndPass(ctx, env.Service, pass); err != nil {
		return 0, err
	}
	switch {
	case pass.Slowed() && !pass.Before.Slowed:
		env.Log.Warn("the poll slows down to keep a fifth of the Git host's rate limit for comments and statuses; "+
			"if this happens often, raise poll and use a webhook",
			"forge", name, "pause", pass.Pause.Round(time.Second))
	case !pass.Slowed() && pass.Before.Slowed:
		env.Log.Info("the poll is back at its full speed", "forge", name)
	}
	if listErr != nil && !errors.Is(listErr, forge.ErrNotFound) {
		return max(retry.Wait(listErr), min(env.Config.Poll, outagePoll)), nil
	}
	// A pause must not fire the alert about a stalled poll. So the metric is updated at least once in each poll
	// interval.
	env.Metrics.Polled(name)
	if pass.Pause > 0 {
		return min(pass.Pause, env.Config.Poll), nil
	}
	return env.Config.Poll, nil
}

func (w *Worker) pollRepo(ctx context.Context, forgeName string, repo forge.Repo) error {
	f := w.Env.Forges[forgeName]
	poll, err := hints.BeginPoll(ctx, w.Env.Service, forgeName, repo)
	if err == nil && !poll.Since.IsZero() {
		poll.Changed, err = f.Recent(ctx, repo.Path, poll.Since)
	}
	if err == nil && poll.ListOpen {
		poll.Open, err = f.OpenRequests(ctx, repo.Path)
	}
	if err != nil {
		return err
	}
	for _, branch := range poll.Branches {
		poll.Tips[branch], err = f.Tip(ctx, repo.Path, branch)
		if err != nil && !errors.Is(err, forge.ErrNotFound) {
			return err
		}
	}
	return hints.EndPoll(ctx, w.Env.Service, poll)
}
