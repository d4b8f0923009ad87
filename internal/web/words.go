package web

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/web/overview"
	"github.com/planwarden/planwarden/rules"
)

// The tones, which are classes in the style sheet.
const (
	good  = "good"
	bad   = "bad"
	wary  = "wary"
	busy  = "busy"
	quiet = "quiet"
)

// badge says a state in a word, so that colour is never all that tells.
type badge struct{ Tone, Word string }

var phaseBadges = map[record.Phase]badge{
	record.Queued: {wary, "Waiting"}, record.Preparing: {busy, "Preparing"}, record.Started: {busy, "Running"},
	record.Succeeded: {good, "Applied"}, record.Refused: {quiet, "Refused"}, record.Cancelled: {quiet, "Cancelled"},
	record.Failed: {bad, "Failed"}, record.Interrupted: {bad, "Interrupted"}, record.Unknown: {bad, "Unknown"},
}

func runBadge(run overview.Run) badge {
	b := phaseBadges[run.Phase]
	switch {
	case run.Phase != record.Succeeded:
	case run.Repair != nil:
		b.Word = "Repaired"
	case len(run.Deferred) > 0:
		b = badge{wary, "In part"}
	}
	return b
}

func stepBadge(step *record.Step) badge {
	if step.Phase == record.Queued {
		return badge{quiet, "Not started"}
	}
	return phaseBadges[step.Phase]
}

func stateBadge(root report.Outline) badge {
	if root.State != report.Planned {
		return map[report.RootState]badge{
			report.Planning: {busy, "Planning"}, report.PlanFailed: {bad, "Plan failed"}, report.Stale: {wary, "Stale"},
			report.Applying: {busy, "Applying"}, report.Applied: {good, "Applied"}, report.ApplyFailed: {bad, "Apply failed"},
		}[root.State]
	}
	switch {
	case len(root.Findings) > 0 && root.Findings[0].Severity == rules.Block:
		return badge{bad, "Blocked"}
	case len(root.Findings) > 0 && root.Findings[0].Severity == rules.Confirm:
		return badge{bad, "Needs confirmation"}
	}
	return badge{quiet, "Planned"}
}

func severityBadge(severity rules.Severity) badge {
	return map[rules.Severity]badge{rules.Info: {quiet, "Info"}, rules.Warn: {wary, "Warning"}, rules.Confirm: {bad, "Confirm"}, rules.Block: {bad, "Block"}}[severity]
}

func eventBadge(event string) badge {
	word := strings.ToUpper(event[:min(len(event), 1)]) + strings.ReplaceAll(event[min(len(event), 1):], "-", " ")
	if slices.Contains([]string{record.EventEmergency, record.EventNoBackup, record.EventFreeze}, event) {
		return badge{wary, word}
	}
	if tone := phaseBadges[record.Phase(event)].Tone; tone == good || tone == bad {
		return badge{tone, word}
	}
	return badge{quiet, word}
}

func runTitle(run overview.Run) string {
	subject := "The apply"
	if run.Repair != nil {
		subject = "/" + run.Repair.Command
	}
	if state, ok := map[record.Phase]string{
		record.Queued: "is waiting", record.Preparing: "is being prepared", record.Started: "is running",
		record.Refused: "was refused", record.Cancelled: "was cancelled",
	}[run.Phase]; ok {
		return subject + " " + state
	}
	switch {
	case run.Repair == nil:
		return run.Words.Outcome
	case run.Phase == record.Succeeded:
		return subject + " is done"
	}
	return subject + " did not succeed"
}

// consent says on whose approval a run started, or nothing for one that has not.
func consent(run overview.Run) string {
	var logins []string
	for _, user := range run.Approvers {
		logins = append(logins, user.Login)
	}
	switch {
	case len(logins) > 0:
		return "approved by " + strings.Join(logins, ", ")
	case run.Started.IsZero():
		return ""
	case run.Emergency != "":
		return "emergency, without approval"
	}
	return "no approval needed"
}

func heldRoots(s overview.Status) (n int) {
	for _, held := range s.Held {
		n += len(held.Roots)
	}
	return n
}

func driftedRoots(s overview.Status) (n int) {
	for _, repo := range s.Drift {
		for _, root := range repo.Roots {
			if !root.Failed {
				n++
			}
		}
	}
	return n
}

// verdict is the first page's heading: the worst news.
func verdict(s overview.Status) string {
	switch {
	case len(s.Failed) > 0:
		return counted(len(s.Failed), "failed apply needs", "failed applies need") + " attention"
	case len(s.Tickets) > 0:
		return counted(len(s.Tickets), "ticket is", "tickets are") + " open"
	case driftedRoots(s) > 0:
		return counted(driftedRoots(s), "root has", "roots have") + " drifted"
	case len(s.Drift) > 0:
		return counted(len(s.Drift), "drift check", "drift checks") + " failed"
	case len(s.Running) > 0:
		return counted(len(s.Running), "apply is", "applies are") + " running"
	case len(s.Waiting) > 0:
		return counted(len(s.Waiting), "apply is", "applies are") + " waiting"
	case len(s.Held) > 0:
		return counted(heldRoots(s), "root is", "roots are") + " held"
	}
	return "Nothing needs attention"
}

// sign returns the class of a line in a diff.
func sign(line string) string {
	return map[string]string{"+": "add", "-": "remove", "!": "change", "#": "remark"}[line[:min(len(line), 1)]]
}
