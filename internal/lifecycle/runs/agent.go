package runs

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// WithoutAgent is the setback of a run whose agent is not connected. It has no time limit:
// the run passes the gates again when the agent is back.
func WithoutAgent(name string) *Setback {
	return &Setback{Wait: &record.Wait{Kind: record.WaitAgent, Agent: name}}
}

// Refusal returns the setback of a run that the gates refuse, that waits for its time, or that
// cannot be judged before the summary is written. Else it is nil.
func Refusal(ctx context.Context, s *lifecycle.Scope, id int64, asked gate.ForgeFacts) (*Setback, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (*Setback, error) {
		verdict, err := judge(tx, tx.Run(id), asked)
		waits := verdict.Wait.ForOpening() || verdict.Wait != nil && verdict.Wait.Kind == record.WaitSummary
		if err != nil || len(verdict.Refusals) == 0 && !waits {
			return nil, err
		}
		return &Setback{Wait: verdict.Wait, Refusals: verdict.Refusals}, nil
	})
}

// LoseHost deals with a started run whose agent is silent, with no other of its pool to take over.
// Where no engine is at work, the run waits for an agent, or for a /cancel.
func LoseHost(ctx context.Context, s *lifecycle.Scope, id int64) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		at := PositionOf(tx, id)
		switch {
		case at.Run.Phase != record.Started:
		case at.Step != nil && at.Step.Phase == record.Started:
			loseTrack(tx, at)
		case at.Step == nil || at.Step.Phase == record.Queued && at.Run.Cancelled():
			finish(tx, at)
		case at.Run.Cancelled():
			at.Step.Check = &record.Check{Errors: []plan.Diagnostic{{Summary: "The agent was offline, and the run was cancelled"}}}
		}
		return nil
	})
}
