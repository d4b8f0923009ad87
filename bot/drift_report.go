package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/drift"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// lastingPause spaces the tries at an issue that has been refused for an hour.
const lastingPause = 5 * time.Minute

func (c change) driftView() message.DriftView {
	return message.DriftView{Check: c.tx.Drift(c.ref), Report: c.tx.DriftReport(c.ref), Dialect: c.forge.Dialect()}
}

// reportDrift has the issue rewritten and chat told, as far as a difference calls for it.
func (c change) reportDrift(difference drift.Difference) {
	if difference == drift.Same {
		return
	}
	view := c.driftView()
	report := view.Report
	report.Title, report.Body = message.DriftIssue(view)
	report.Revision++
	if difference == drift.News {
		report.State, report.News = forge.Closed, new(message.DriftNews(view))
		if report.Open() {
			report.State = forge.Open
		}
	}
	c.linkDriftIssue()
	c.tx.Wake(driftReportQueue, c.ref.Key())
}

// closeInheritedIssue sees to the issue that an installation with another store may have left open.
func (c change) closeInheritedIssue() {
	if report := c.tx.DriftReport(c.ref); report.Revision == 0 {
		c.reportDrift(drift.Detail)
		report.State = forge.Closed
	}
}

func (c change) linkDriftIssue() {
	last, report := c.tx.Drift(c.ref), c.tx.DriftReport(c.ref)
	if last.IssueURL = ""; report.Open() {
		last.IssueURL = report.URL
	}
}

// wakeDriftReport makes one try at the issue. It never gives up on one that there is a reason for.
func (s *scope) wakeDriftReport(ctx context.Context, t task) (time.Duration, error) {
	sent, err := read(ctx, s, func(c change) record.DriftReport { return *c.tx.DriftReport(c.ref) })
	if err != nil || !sent.Pending() {
		return 0, err
	}
	issue, failure := s.putDriftIssue(ctx, sent)
	if inherited := sent.Revision == 1 && !sent.Open(); inherited && failure != nil && t.Failures >= patience {
		// The repository may well have no issues at all.
		s.log.Warn("cannot look for an earlier drift issue", "error", failure)
		failure = nil
	}
	if err := s.commit(ctx, func(c change) error { c.settleDriftReport(sent, issue, failure); return nil }); err != nil {
		return 0, err
	}
	if failure != nil && t.Failures >= lastingFailures {
		return 0, retry.After(max(retry.Wait(failure), lastingPause), failure)
	}
	return 0, retry.Always(failure)
}

// putDriftIssue edits the repository's one issue, whether that is open or closed.
// It looks before it opens one, since a try may have got through although its answer did not.
func (s *scope) putDriftIssue(ctx context.Context, report record.DriftReport) (forge.Issue, error) {
	edit := forge.IssueEdit{Title: report.Title, Body: report.Body, State: report.State}
	if report.Issue != 0 {
		if issue, err := s.forge.EditIssue(ctx, s.path, report.Issue, edit); !errors.Is(err, forge.ErrNotFound) {
			return issue, err
		}
	}
	switch issue, err := s.forge.FindIssue(ctx, s.path, message.DriftMarker); {
	case err == nil && issue.Closed && !report.Open():
		return issue, nil
	case err == nil:
		return s.forge.EditIssue(ctx, s.path, issue.Number, edit)
	case !errors.Is(err, forge.ErrNotFound):
		return forge.Issue{}, err
	case !report.Open():
		return forge.Issue{}, nil
	}
	return s.forge.CreateIssue(ctx, s.path, report.Title, report.Body)
}

// settleDriftReport writes down how a try went. Chat does not wait for a forge that fails.
func (c change) settleDriftReport(sent record.DriftReport, issue forge.Issue, failure error) {
	report := c.tx.DriftReport(c.ref)
	if failure != nil {
		report.Trouble = c.explain(failure)
	} else {
		report.Done, report.Trouble, report.Issue, report.URL = sent.Revision, "", issue.Number, issue.URL
		c.linkDriftIssue()
	}
	if !report.Pending() {
		report.State = ""
	}
	c.tellDrift()
}

// tellDrift sends chat the news that waits.
func (c change) tellDrift() {
	report := c.tx.DriftReport(c.ref)
	if news := report.News; news != nil {
		news.URL, report.News = report.URL, nil
		// Without the time, a store that starts anew would repeat a message's ID.
		c.broadcast(fmt.Sprintf("drift:%d:%d", report.Revision, time.Now().Unix()), *news)
	}
}
