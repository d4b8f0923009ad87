package deliver

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// lastingPause is the delay between attempts to write a drift issue, once they have failed for an hour.
const lastingPause = 5 * time.Minute

// driftIssue returns the sender of the drift issue. It keeps retrying as long as there is drift to report.
func (t *try) driftIssue(tx *lifecycle.Tx) sender {
	report := tx.Records.DriftReport(tx.Ref)
	if !report.Reported {
		return t.plain(func(context.Context) error { return nil }) // The drift records were removed.
	}
	edit := forge.IssueEdit{State: report.State}
	edit.Title, edit.Body = message.DriftIssue(message.DriftView{
		Check: tx.Records.Drift(tx.Ref), Report: report, Dialect: t.Forge.Dialect(),
		ServerSetsLists: tx.Repo.Rules.Unstable != nil || tx.Repo.Rules.Disposable != nil,
	})
	return func(ctx context.Context) error {
		issue, failure := t.putDriftIssue(ctx, report, edit)
		inherited := t.Effect.Revision == 1 && !report.Open() && report.Issue == 0
		if failure != nil && inherited && t.task.Repeated() {
			// This only looked for an old issue to close, and the repository may have issues turned off.
			t.Log.Warn("cannot look for an earlier drift issue", "error", failure)
			failure = nil
		}
		if failure != nil && t.task.Lasting() {
			failure = retry.After(max(retry.Wait(failure), lastingPause), failure)
		}
		return t.settle(retry.Always(failure), func(result outbox.Result) error {
			return drift.SettleIssue(ctx, t.Scope.Scope, t.Delivery, issue, result)
		})
	}
}

// putDriftIssue edits the repository's drift issue, open or closed. It searches before it creates one, since an earlier
// attempt may have succeeded although its answer was lost.
func (t *try) putDriftIssue(
	ctx context.Context, report *record.DriftReport, edit forge.IssueEdit,
) (forge.Issue, error) {
	if report.Issue != 0 {
		if issue, err := t.Forge.EditIssue(ctx, t.Path, report.Issue, edit); !errors.Is(err, forge.ErrNotFound) {
			return issue, err
		}
	}
	switch issue, err := t.Forge.FindIssue(ctx, t.Path, message.DriftMarker); {
	case err == nil && issue.Closed && !report.Open():
		return issue, nil
	case err == nil:
		return t.Forge.EditIssue(ctx, t.Path, issue.Number, edit)
	case !errors.Is(err, forge.ErrNotFound):
		return forge.Issue{}, err
	case !report.Open():
		return forge.Issue{}, nil
	}
	return t.Forge.CreateIssue(ctx, t.Path, edit.Title, edit.Body)
}
