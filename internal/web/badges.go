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

// badge shows a state as a word and a colour, so that colour is never the only sign.
type badge struct{ Tone, Word string }

var (
	notStarted = badge{quiet, "Not started"}
	rolledBack = badge{good, "Rolled back"}
)

var phaseBadges = map[record.Phase]badge{
	record.Queued: {wary, "Waiting"}, record.Preparing: {busy, "Preparing"}, record.Started: {busy, "Running"},
	record.Succeeded: {good, "Applied"}, record.Refused: {quiet, "Refused"}, record.Cancelled: {quiet, "Cancelled"},
	record.Failed: {bad, "Failed"}, record.Interrupted: {bad, "Interrupted"}, record.Unknown: {bad, "Unknown"},
}

func runBadge(run overview.Run) badge {
	switch {
	case run.Running():
		return phaseBadges[record.Started]
	case run.Phase != record.Succeeded:
		return phaseBadges[run.Phase]
	case len(run.Deferred) > 0:
		return badge{wary, "In part"}
	}
	return successBadge(run, run.Rollback())
}

func successBadge(run overview.Run, rollback bool) badge {
	switch {
	case run.Repair != nil:
		return badge{good, "Repaired"}
	case run.Restore != nil:
		return badge{good, "Restored"}
	case rollback:
		return rolledBack
	}
	return phaseBadges[record.Succeeded]
}

// resultBadge says what a run has done to one root.
func resultBadge(run overview.Run, root string) badge {
	switch result := run.Result(root); result.Phase {
	case record.Queued:
		return notStarted
	case record.Succeeded:
		return successBadge(run, result.Kind == record.Rollback)
	default:
		return phaseBadges[result.Phase]
	}
}

// mixedResults groups a run's roots by their result, the worst first. It returns nil if all have the same result.
func mixedResults(run overview.Run) (groups []resultGroup) {
	for _, root := range run.RootPaths() {
		b := resultBadge(run, root)
		i := slices.IndexFunc(groups, func(g resultGroup) bool { return g.badge == b })
		if i < 0 {
			i = len(groups)
			groups = append(groups, resultGroup{badge: b})
		}
		groups[i].Roots = append(groups[i].Roots, root)
	}
	if len(groups) < 2 {
		return nil
	}
	order := []string{bad, busy, quiet, good}
	slices.SortStableFunc(groups, func(a, b resultGroup) int {
		return slices.Index(order, a.Tone) - slices.Index(order, b.Tone)
	})
	return groups
}

type resultGroup struct {
	badge
	Roots []string
}

// rootBadge returns the badge of a root's most serious condition.
func rootBadge(root overview.Root) badge {
	last := badge{quiet, "No runs"}
	if root.Last != nil {
		last = resultBadge(*root.Last, root.Path)
	}
	switch {
	case last.Tone == busy:
		return last
	case len(root.Missing) > 0:
		return damageBadge(root.Missing[0])
	case root.Hold != nil && root.Hold.Unsaved:
		return holdBadge(*root.Hold)
	case len(root.Tainted) > 0:
		return damageBadge(root.Tainted[0])
	case last.Tone == bad:
		return last
	case root.Hold != nil:
		return holdBadge(*root.Hold)
	case root.Drift != nil && root.Drift.Failed:
		return badge{wary, "Plan failed"}
	case root.Drift != nil:
		return badge{wary, "Drifted"}
	}
	return last
}

func holdBadge(hold overview.Hold) badge {
	switch {
	case hold.Unsaved:
		return badge{bad, "Unsaved"}
	case hold.Unknown:
		return badge{bad, "Held"}
	}
	return badge{wary, "Held"}
}

func damageBadge(d overview.Damage) badge {
	switch d.Cause {
	case "":
		return badge{wary, "Tainted"}
	case record.MayBeGone:
		return badge{bad, "Maybe gone"}
	}
	return badge{bad, "Missing"}
}

func guestBadge(run overview.Run, guest *record.GuestRestore) badge {
	switch {
	case guest.Stage == record.RestoreDone:
		return badge{good, "Restored"}
	case guest.Stage == record.RestoreFailed:
		return phaseBadges[record.Failed]
	case guest.Stage == record.RestoreWaiting && run.Pending():
		return phaseBadges[record.Queued]
	case guest.Stage == record.RestoreWaiting:
		return notStarted
	case run.Pending():
		return phaseBadges[record.Started]
	}
	return badge{bad, "Unfinished"}
}

func stepBadge(step *record.Step) badge {
	if step.Phase == record.Queued {
		return notStarted
	}
	if step.Phase == record.Succeeded && step.Kind == record.Rollback {
		return rolledBack
	}
	return phaseBadges[step.Phase]
}

var stateBadges = map[report.RootState]badge{
	report.Planning:    {busy, "Planning"},
	report.PlanFailed:  {bad, "Plan failed"},
	report.Stale:       {wary, "Stale"},
	report.Applying:    {busy, "Applying"},
	report.Applied:     {good, "Applied"},
	report.ApplyFailed: {bad, "Apply failed"},
}

func stateBadge(root report.Outline) badge {
	if root.State != report.Planned {
		return stateBadges[root.State]
	}
	switch {
	case len(root.Findings) > 0 && root.Findings[0].Severity == rules.Block:
		return badge{bad, "Blocked"}
	case len(root.Findings) > 0 && root.Findings[0].Severity == rules.Confirm:
		return badge{bad, "Needs confirmation"}
	}
	return badge{quiet, "Planned"}
}

var severityBadges = map[rules.Severity]badge{
	rules.Info:    {quiet, "Info"},
	rules.Warn:    {wary, "Warning"},
	rules.Confirm: {bad, "Confirm"},
	rules.Block:   {bad, "Block"},
}

func severityBadge(severity rules.Severity) badge { return severityBadges[severity] }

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
