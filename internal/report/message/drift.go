package message

import (
	"cmp"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// DriftMarker ends the title of a repository's one drift issue. It is the same
// for every installation, so that a lost store leads to no second issue.
const DriftMarker = "[planwarden drift]"

// DriftView holds the facts for a drift report.
type DriftView struct {
	Check   *record.Drift
	Report  *record.DriftReport
	Dialect forge.Dialect
	// ServerSetsLists is true if the server's configuration lists what is unstable or disposable. A repository cannot
	// add to those lists.
	ServerSetsLists bool
}

// driftHeadline summarizes a drift check. It contains no text from a plan or a repository.
func driftHeadline(news record.DriftNews) string {
	drifted, unchecked := countDrift(news)
	var clauses []string
	if drifted > 0 {
		clauses = append(clauses, "Drift in "+wording.Count(drifted, "root"))
	}
	if news.Obstacle != "" {
		clauses = append(clauses, "the repository could not be checked")
	} else if unchecked > 0 {
		clauses = append(clauses, wording.Count(unchecked, "root")+" could not be checked")
	}
	switch text := strings.Join(clauses, "; "); {
	case text == "":
		return "No drift"
	case drifted == 0:
		return capital(text) + " for drift"
	default:
		return text
	}
}

func countDrift(news record.DriftNews) (drifted, unchecked int) {
	for _, root := range news.Roots {
		if root.Drifted {
			drifted++
		}
		if root.Unchecked {
			unchecked++
		}
	}
	return drifted, unchecked
}

func (v DriftView) headline() string { return driftHeadline(v.Report.Outline(v.Check.Path)) }

func (v DriftView) count() (drifted, unchecked int) {
	return countDrift(v.Report.Outline(v.Check.Path))
}

// DriftIssue returns the text of the drift issue. The body fits the Git host's size limit for a comment.
func DriftIssue(v DriftView) (title, body string) {
	title = v.headline() + " " + DriftMarker
	branch := markdown.Code(markdown.Cut(cmp.Or(v.Check.Branch, "HEAD"), 200))
	if !v.Report.Open() {
		return title, "### ✅ " + v.headline() +
			"\n\nThe drift that was reported here is gone. The check used the code on " + branch +
			". This issue is opened again when something drifts.\n\n" + v.footer()
	}
	top := "### ⚠️ " + v.headline() + "\n\n"
	if v.Report.Obstacle != "" {
		top += "No root could be checked:\n\n" + quoted(v.Report.Obstacle) + "\n\n"
	}
	if drifted, _ := v.count(); drifted > 0 {
		top += "The infrastructure differs from the code on " + branch +
			". Either it was changed outside the code, or code was merged and never applied. " +
			"**Nothing has been applied.** This is what the next apply would do.\n\n"
	}
	bottom := v.advice() + "\n\n" + v.footer()
	if len(v.Report.Findings) == 0 {
		return title, top + bottom
	}
	room := max(v.Dialect.CommentLimit-len(top)-len(bottom), 1)
	// The summary's own heading is dropped, because it announces an apply.
	_, details, _ := strings.Cut(report.Comment(v.summary(), room), "\n\n")
	return title, top + details + "\n\n" + bottom
}

func (v DriftView) summary() (s report.Summary) {
	for _, f := range v.Report.Findings {
		root := report.Root{Path: f.Path, State: report.Planned, Review: f.Review, Errors: f.Errors}
		root.Note = "since " + f.Since.UTC().Format(time.DateOnly)
		if f.Review == nil {
			root.State = report.PlanFailed
			root.Note = "**unchecked**: its plan failed"
		} else if len(f.Errors) > 0 {
			root.Note = "**unchecked**: its plan failed, and this is its last known drift"
		}
		s.Roots = append(s.Roots, root)
	}
	return s
}

func (v DriftView) advice() string {
	var items []string
	drifted, unchecked := v.count()
	listIt := "list it under `rules.unstable` or `rules.disposable` in `.planwarden.yaml`."
	if v.ServerSetsLists {
		listIt = "ask planwarden's operator to list it under the server's `rules.unstable` or `rules.disposable`."
	}
	if drifted > 0 {
		items = append(items,
			"**To adopt a change**, write it into the code in a "+v.Dialect.Noun+
				", or add its attribute to `lifecycle.ignore_changes`.",
			"**To undo it**, comment `/plan ROOT` on an open "+v.Dialect.Noun+
				", read the plan, and comment `/apply` there.",
			"**If it differs in every plan**, "+listIt)
	}
	if unchecked > 0 || v.Report.Obstacle != "" {
		items = append(items, "**An unchecked root may have drifted.** Fix the error, "+
			"or list the root under `ignore` in `.planwarden.yaml`.")
	}
	return "- " + strings.Join(items, "\n- ") +
		"\n\nThis issue is rewritten when the drift changes, and closed when it is gone. " +
		"To check now, run `planwarden drift`."
}

func (v DriftView) footer() string {
	if v.Check.Commit == "" {
		return "<sub>Not checked yet</sub>"
	}
	checked := v.Check.Checked.UTC().Format("2006-01-02 15:04 MST")
	return "<sub>As of " + checked + " · commit " + markdown.Text(Short(v.Check.Commit)) + "</sub>"
}

// driftNews returns the chat message for drift that has appeared, changed or gone.
func driftNews(news record.DriftNews) notify.Message {
	var lines []string
	if news.Obstacle != "" {
		lines = append(lines, markdown.Cut(markdown.Line(news.Obstacle), 300))
	}
	for _, root := range news.Roots {
		line := root.Path + ": " + root.Counts.String()
		if !root.Drifted {
			line = root.Path + ": unchecked, since its plan failed"
		} else if root.Losses > 0 {
			line += "; the next apply would be destructive for " + root.FirstLoss + wording.AndMore(root.Losses-1)
		}
		lines = append(lines, line)
	}
	return notify.Message{
		Title: news.Path + ": " + driftHeadline(news), Lines: wording.AtMost(lines, mostChatLines),
		Repo: news.Path, URL: news.URL,
	}
}

// LeftOut says in plain text why a drift check left a root out.
func (r Reader) LeftOut(root record.LeftOutRoot) string {
	switch root.Kind {
	case record.LeftOutLocal:
		return "its state is in a local file"
	case record.LeftOutHeld:
		return "it is held by " + r.name(root.By)
	case record.LeftOutApplying:
		return "an apply is under way"
	case record.LeftOutChanged:
		return "it was applied to or released during the check"
	case record.LeftOutNewOutputs:
		return "it reads outputs of " + root.Dependency + " that " + r.name(root.By) + " has changed"
	}
	return root.Reason
}
