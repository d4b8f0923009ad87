package drift

import (
	"context"
	"fmt"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// wantIssue queues the update of the issue and the chat message that a difference needs.
func wantIssue(tx *lifecycle.Tx, difference Difference) {
	if difference == Same {
		return
	}
	report := tx.Records.DriftReport(tx.Ref)
	report.Reported = true
	if difference == News {
		report.News = &record.News{Event: record.ChatDrift, Drift: new(report.Outline(tx.Path))}
		report.State = forge.Closed
		if report.Open() {
			report.State = forge.Open
		}
	}
	linkIssue(tx)
	outbox.Refresh(tx, record.DriftIssueEffect, record.Want{DriftIssue: true})
}

// closeInheritedIssue closes the issue that an installation with another store may have left open.
func closeInheritedIssue(tx *lifecycle.Tx) {
	if report := tx.Records.DriftReport(tx.Ref); !report.Reported {
		wantIssue(tx, Detail)
		report.State = forge.Closed
	}
}

func linkIssue(tx *lifecycle.Tx) {
	last := tx.Records.Drift(tx.Ref)
	report := tx.Records.DriftReport(tx.Ref)
	last.IssueURL = ""
	if report.Open() {
		last.IssueURL = report.URL
	}
}

// SettleIssue commits the result of an attempt to write the issue. The chat message is sent even if the forge failed.
func SettleIssue(
	ctx context.Context, s *lifecycle.Scope, d outbox.Delivery, issue forge.Issue, result outbox.Result,
) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		outbox.Note(tx, d, result)
		report := tx.Records.DriftReport(tx.Ref)
		if !report.Reported {
			return nil // The repository's drift was dropped meanwhile.
		}
		if result.Delivered() {
			report.Issue = issue.Number
			report.URL = issue.URL
			linkIssue(tx)
		}
		if !tx.Effect(d.Name).Pending() {
			report.State = ""
		}
		announce(tx)
		return nil
	})
}

// announce sends the pending chat message, if there is one.
func announce(tx *lifecycle.Tx) {
	report := tx.Records.DriftReport(tx.Ref)
	news := report.News
	if news == nil {
		return
	}
	report.News = nil
	if news.Drift != nil {
		news.Drift.URL = report.URL
	}
	// Without the time, a store that starts anew would repeat a message's ID.
	name := fmt.Sprintf("drift:%d:%d", tx.Effect(record.DriftIssueEffect).Revision, tx.Now().Unix())
	outbox.Announce(tx, name, *news)
}
