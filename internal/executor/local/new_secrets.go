package local

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/errored"
	"github.com/planwarden/planwarden/internal/plan/state"
)

// stateWait is the timeout for reading the state that an apply has left. Reading does not take the state's lock.
const stateWait = 20 * time.Second

// finalLogs returns the logs of a step that has ended. If they may quote a secret that the apply has created, they
// are read again with the secrets of the new state.
func (r *run) finalLogs(ctx context.Context, step executor.Step) (*stepLogs, error) {
	logs, err := r.logsOf(ctx, step)
	if err != nil || logs.secrets == nil {
		return logs, err
	}
	var learned []string
	if logs.mayQuoteNewSecrets() {
		after, err := r.stateAfter(ctx, step)
		if err != nil {
			r.Log.Warn("cannot learn the secrets of the new state", "root", step.Plan.Root, "error", err)
			logs.stateUnread = true
			return logs, ctx.Err()
		}
		learned = logs.unlearned.In(after)
	}
	if len(learned) == 0 && len(logs.unlearned) == 0 {
		return logs, nil
	}
	if co := r.checkouts[step.Plan.Root]; co != nil {
		co.Hide(learned...)
	}
	logs = newStepLogs(logs.dir, step.Plan.Review.Changes, logs.secrets.With(learned...))
	return logs, logs.readOn()
}

// stateAfter returns the state that a step has left: its errored state if it has one, or else the backend's.
func (r *run) stateAfter(ctx context.Context, step executor.Step) (*state.State, error) {
	if path := engine.ErroredState(r.dir(step)); path != "" {
		return r.readErrored(path)
	}
	ctx, cancel := context.WithTimeout(ctx, stateWait)
	defer cancel()
	co, err := r.checkout(ctx, step)
	if err == nil {
		after, _, err := co.PullState(ctx)
		return after, err
	}
	if co != nil {
		// A later caller must not take the unfinished checkout for a staged one.
		delete(r.checkouts, step.Plan.Root)
		co.Leave()
	}
	return nil, err
}

func (r *run) readErrored(path string) (*state.State, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	text, err := os.ReadFile(path)
	if sealed, ok := errored.Parse(text); ok {
		text, err = sealed.Open(r.opts.Box)
	}
	if err != nil {
		return nil, err
	}
	return state.Parse(text)
}
