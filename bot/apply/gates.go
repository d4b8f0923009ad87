package apply

import (
	"context"
	"fmt"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
)

// askForge reads the merge request again, and then everything else that the gates need from the forge.
func (t *turn) askForge(ctx context.Context, run *record.Run) (facts gate.ForgeFacts, err error) {
	if err := t.Reconcile(ctx, t.Scope); err != nil {
		return facts, err
	}
	stored, err := lifecycle.Read(ctx, t.Scope.Scope, (*lifecycle.Tx).Request)
	if err != nil {
		return facts, err
	}
	request := stored.Facts
	facts = gate.ForgeFacts{Head: request.Head, State: request.State}
	if facts.Rights, err = t.Rights(ctx, run.Actor, gate.ApplyAccess); err != nil || stored.Deleted {
		return facts, err
	}
	if run.Emergency != "" {
		if facts.MayEmergency, err = t.Among(ctx, run.Actor, t.Repo.Emergency); err != nil {
			return facts, err
		}
	}
	if facts.Objectors, err = t.objectors(ctx, request); err != nil {
		return facts, err
	}
	if t.Repo.RequireMergeable && request.State == forge.Open {
		ours := []string{view.PlanStatusName, view.ApplyStatusName}
		if facts.Merge, err = t.Forge.Mergeability(ctx, request, ours); err != nil {
			return facts, err
		}
	}
	// If the repository requires no approval, approvals are read only for the audit log, so a failure is ignored.
	if facts.Approvals, facts.Pushers, err = t.Consent(ctx, request); err != nil && t.Repo.MostApprovals() > 0 {
		return facts, err
	}
	facts.ChangeRead, err = t.readChange(ctx, run)
	return facts, err
}

// readChange asks the ticket system about the merge request's change ticket. If the system does not answer, the gates
// refuse the apply. An emergency apply does not ask.
func (t *turn) readChange(ctx context.Context, run *record.Run) (gate.ChangeReading, error) {
	if t.Repo.Changes() == nil || run.Emergency != "" {
		return gate.ChangeReading{}, nil
	}
	change, err := lifecycle.Read(ctx, t.Scope.Scope, changes.Current)
	if err != nil || change == nil || change.Opened.IsZero() {
		return gate.ChangeReading{}, err
	}
	state, failure := t.ReadChange(ctx, change.Receipt)
	if failure != nil {
		return gate.ChangeReading{ID: change.ID(), Trouble: t.Explain(failure)}, ctx.Err()
	}
	return gate.ChangeReading{ID: change.ID(), State: state}, nil
}

// objectors lists the users with write access who have requested changes.
func (t *turn) objectors(ctx context.Context, request forge.Request) (writers []forge.User, err error) {
	all, err := t.Forge.Objectors(ctx, request)
	for _, user := range all {
		writer, err := t.Forge.CanWrite(ctx, t.Path, user)
		if err != nil {
			return nil, fmt.Errorf("reading a reviewer's access: %w", err)
		}
		if writer {
			writers = append(writers, user)
		}
	}
	return writers, err
}
