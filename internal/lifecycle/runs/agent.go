package runs

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// WithoutAgent returns the setback of a run whose agent is not connected. The wait has no time limit, because the
// gates are checked again when the agent is back.
func WithoutAgent(name string) *Setback {
	return &Setback{Wait: &record.Wait{Kind: record.WaitAgent, Agent: name}}
}

// Refusal returns the setback of a run that the gates refuse, that waits for its time, or that must wait for the
// summary to be written. Otherwise it returns nil.
func Refusal(ctx context.Context, s *lifecycle.Scope, id int64, asked gate.ForgeFacts) (*Setback, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (*Setback, error) {
		verdict, err := checkGates(tx, tx.Run(id), asked)
		waits := verdict.Wait.ForOpening() || verdict.Wait != nil && verdict.Wait.Kind == record.WaitSummary
		if err != nil || len(verdict.Refusals) == 0 && !waits {
			return nil, err
		}
		return &Setback{Wait: verdict.Wait, Refusals: verdict.Refusals}, nil
	})
}

// LoseHost handles a started run whose agent does not answer, when no other agent of its pool can take over. If no
// engine is running, the run waits for an agent or for a /cancel.
func LoseHost(ctx context.Context, s *lifecycle.Scope, id int64) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		at := PositionOf(tx, id)
		switch {
		case at.Run.Phase != record.Started:
		case at.Step != nil && at.Step.Phase == record.Started:
			endAsUnknown(tx, at)
		case at.Step == nil || at.Step.Phase == record.Queued && at.Run.Cancelled():
			finish(tx, at)
		case at.Run.Cancelled():
			const cause = "The agent was offline, and the run was cancelled"
			at.Step.Check = &record.Check{Errors: []plan.Diagnostic{{Summary: cause}}}
		}
		return nil
	})
}
