package ci

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/rules"
)

// summaryLimit stays under the mebibyte that GitHub takes from a step.
const summaryLimit = 1_000_000

// nextStep says what people should do now.
func nextStep(s report.Summary) string {
	var blocked []string
	changes := false
	for _, root := range s.Roots {
		if root.Review == nil || rules.Worst(root.Review.Findings) == rules.Block {
			blocked = append(blocked, root.Path)
		}
		changes = changes || root.Review != nil && !root.Review.Empty()
	}
	const service = "this CI job only plans. Only the planwarden service applies"
	switch {
	case len(blocked) > 0:
		return "fix what blocks " + markdown.Codes(blocked) + ", then push; " + service
	case changes:
		return "review the changes; " + service + ", and its comment gives the command"
	case len(s.Notices) > 0:
		return ""
	}
	return "merge; there is nothing to apply"
}

// print writes the full results to the job's log. A comment may have to leave some out.
func (r *run) print(s report.Summary) {
	for _, root := range s.Roots {
		r.logf("\n── %s ──", markdown.Line(root.Path))
		if root.Review != nil {
			r.logf("%s", strings.TrimRight(report.Text(root.Path, *root.Review, report.Terminal{}), "\n"))
			continue
		}
		r.logf("The plan failed:")
		for _, d := range root.Errors {
			if d.File != "" {
				d.Summary += fmt.Sprintf(" (%s:%d)", d.File, d.Line)
			}
			r.quote(d.Summary + "\n" + d.Detail)
		}
	}
	for _, notice := range s.Notices {
		r.logf("\n%s:", notice.Title)
		r.quote(notice.Body)
	}
	if len(s.Roots)+len(s.Notices) == 0 {
		r.logf("No root is touched, so there is nothing to plan.")
	} else if len(s.Roots) > 1 {
		r.logf("\nTotal: %s", s.Headline())
	}
}

// quote logs untrusted text with a prefix, so that the CI runner does not read a line as a command.
func (r *run) quote(text string) {
	for line := range strings.Lines(strings.TrimSpace(markdown.Clean(text))) {
		r.logf("│ %s", strings.TrimRight(line, "\n"))
	}
}

// writeSummary appends, since earlier commands of the step may have written there.
func (r *run) writeSummary(s report.Summary) error {
	if r.Job.SummaryFile == "" {
		return nil
	}
	file, err := os.OpenFile(r.Job.SummaryFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		_, err = fmt.Fprintln(file, report.Comment(s, summaryLimit))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("write the job summary: %w", err)
	}
	return nil
}

// writeReport writes GitLab's Terraform report, in which a replace is a create
// and a delete. After a failure it writes nothing, since the counts would be too low.
func (r *run) writeReport(s report.Summary) error {
	if r.Job.ReportFile == "" || planFailure(s) != nil {
		return nil
	}
	var total struct {
		Create int `json:"create"`
		Update int `json:"update"`
		Delete int `json:"delete"`
	}
	for _, root := range s.Roots {
		n := root.Review.Counts
		total.Create += n.Create + n.Replace
		total.Update += n.Update
		total.Delete += n.Delete + n.Replace
	}
	data, _ := json.Marshal(total) // Numbers cannot fail.
	if err := os.WriteFile(r.Job.ReportFile, append(data, '\n'), 0o644); err != nil {
		return fmt.Errorf("write the Terraform report: %w", err)
	}
	return nil
}
