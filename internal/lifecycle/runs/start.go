package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// Start puts a prepared run through the gates again, and commits it as started on a host, with one step for each
// plan. After that, nothing in the run is done twice. It returns a setback if the run does not start.
func Start(
	ctx context.Context, s *lifecycle.Scope, p Preparation, asked gate.ForgeFacts, host string,
) (*Setback, error) {
	return lifecycle.Decide(ctx, s, func(tx *lifecycle.Tx) (*Setback, error) {
		run := tx.Run(p.Run.ID)
		verdict, err := checkGates(tx, run, asked)
		if err != nil || !verdict.Passed() {
			return &Setback{Wait: verdict.Wait, Refusals: verdict.Refusals}, err
		}
		prepared := func(root gate.Root, staged *record.Plan) bool {
			return root.Plan == staged.ID && root.Run == run.ID
		}
		if run.Phase != record.Preparing || !slices.EqualFunc(verdict.Roots, p.Plans, prepared) {
			return nil, lifecycle.ErrOvertaken
		}
		start(tx, run, verdict, host)
		return nil, nil
	})
}

func start(tx *lifecycle.Tx, run *record.Run, verdict gate.Verdict, host string) {
	for _, root := range verdict.Roots {
		review := root.Planned.Review
		run.Steps = append(run.Steps, &record.Step{
			Root: root.Path, Plan: root.Plan, Kind: root.Planned.Kind, Phase: record.Queued,
			Folder: root.Planned.Ownership.Root.Folder, Workspace: root.Planned.Workspace,
			Partial:     len(root.Target) > 0,
			Fingerprint: gate.Fingerprint([]gate.Root{root}), Recreates: root.Recreates(), Originals: root.Originals(),
			Counts: review.Counts, Ledger: plan.ReadLedger(review.Changes, strings.NewReader(""), nil),
		})
	}
	run.Become(record.Started)
	run.Host = host
	run.Head = tx.Request().Facts.Head
	run.Source = tx.Request().Source
	run.Approvers = verdict.Approvers
	run.Started = tx.Since(run.Started, true)
	run.Wait = nil
	run.Failing = time.Time{}

	run.Deferred = gate.Paths(verdict.Deferred)
	run.Confirmed = map[string]string{}
	for _, root := range verdict.Deferred {
		run.Confirmed[root.Path] = gate.Fingerprint([]gate.Root{root})
	}
	if verdict.Change != nil {
		run.Change = verdict.Change
	}
	if run.Emergency != "" {
		changes.FileEmergency(tx, run, slices.Concat(verdict.Roots, verdict.Deferred))
	}
	recordConsent(tx, run)
	outbox.ReplyToRun(tx, run)
}

// recordConsent writes to the audit log who approved a run. It also announces an emergency to chat.
func recordConsent(tx *lifecycle.Tx, run *record.Run) {
	for _, approver := range run.ApproverLogins() {
		auditApproval(tx, run, approver, "of commit "+run.Head)
	}
	if change := run.ApprovedChange(); change != nil {
		auditApproval(tx, run, change.State.Approver, "of the change "+change.Receipt.Name)
	}
	if run.Emergency != "" {
		audit(tx, run, record.EventEmergency, record.Audit{Detail: run.Emergency})
		outbox.Announce(tx, fmt.Sprint("emergency:", run.ID), record.News{Event: record.ChatEmergency, Run: run.ID})
	}
	audit(tx, run, string(record.Started), record.Audit{Apply: auditApply(run)})
}
