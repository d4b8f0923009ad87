package deliver

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

func (t *try) revert(reversal record.Reversal) sender {
	return func(ctx context.Context) error {
		outcome, failure := t.openRevert(ctx, reversal)
		failure = t.task.RetryNotFound(failure)
		if failure != nil && time.Since(reversal.Asked) > lifecycle.MaxCommandAge {
			failure = retry.Final(failure)
		}
		return t.settle(failure, func(result outbox.Result) error {
			outcome.Result = result
			return command.SettleRevert(ctx, t.Scope.Scope, t.Delivery, outcome)
		})
	}
}

// openRevert checks before each step whether it is done already, since an earlier attempt may have succeeded although
// its answer was lost.
func (t *try) openRevert(ctx context.Context, reversal record.Reversal) (outcome command.RevertOutcome, err error) {
	merged, branch, dialect := t.request.Facts, record.RevertBranch(t.Ref.Number), t.Forge.Dialect()
	self, err := t.Forge.Self(ctx)
	if err != nil {
		return outcome, err
	}
	since, err := t.Forge.Recent(ctx, t.Path, merged.MergedAt)
	if err != nil {
		return outcome, err
	}
	ours := func(r forge.Request) bool { return r.Source == branch && r.Author.ID == self.ID && !r.Fork }
	if i := slices.IndexFunc(since, ours); i >= 0 {
		return command.RevertOutcome{Opened: &since[i]}, nil
	}

	outcome.Refusal, err = t.Code.PushRevert(ctx, executor.Revert{
		Merged: merged, Branch: branch, Earlier: reversal.Commit,
		Author: self.Login, Message: message.RevertCommit(merged, reversal.Asker, dialect),
		Save: func(ctx context.Context, commit string) error {
			return command.SaveRevertCommit(ctx, t.Scope.Scope, commit)
		},
	})
	if outcome.Refusal != nil || err != nil {
		return outcome, err
	}
	opened, err := t.Forge.CreateRequest(ctx, t.Path, message.RevertProposal(merged, branch, reversal.Asker, dialect))
	if err != nil {
		return outcome, err
	}
	t.Log.Info("opened a revert", "revert", opened.Number)
	return command.RevertOutcome{Opened: &opened}, nil
}
