package message

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// restoreWork says what each stage of a restore does.
var restoreWork = map[record.RestoreStage]string{
	record.RestoringArchive: "restoring its backup",
	record.RestoringPlaces:  "putting it back in its pool, HA and jobs",
	record.RestoringState:   "putting it back in the state",
	record.StartingGuest:    "starting it",
}

// restore returns the reply to a /restore.
func (r Reader) restore(run *record.Run) string {
	restore := run.Restore
	switch {
	case run.Phase == record.Refused:
		return r.refusedRestore(run)
	case run.Phase == record.Queued && !restore.Begun():
		return paragraphs("### ⏳ The restore is waiting", r.waitNote(run.Wait))
	}
	var lines []string
	for _, g := range restore.Guests {
		line := restoreIcon(g, run) + " " + markdown.Code(markdown.Cut(g.Lost.Label, 200)) + ": " +
			markdown.Text(guestProgress(g, run))
		if g.Stage == record.RestoreDone && !g.AlreadyBack && !g.ByHand {
			line += sourceOf(g.Lost)
		}
		lines = append(lines, line)
	}
	blocks := []string{restoreHeading(run), bullets(wording.AtMost(lines, mostListed)), r.afterRestore(run)}
	if len(run.Refusals) > 0 {
		blocks = append(blocks, "**Why it stopped**", bulletRefusals(r.RunRefusals(run)))
	}
	blocks = append(blocks, faultNotes(restore)...)
	blocks = append(blocks, leftoverNote(restore), r.skipped(restore))
	if note := backupNote(run); note != "" {
		blocks = append(blocks, "A guest that is in the way is backed up before it is erased:", note)
	}
	return paragraphs(append(blocks, runFooter(run))...)
}

func (r Reader) refusedRestore(run *record.Run) string {
	refusals := r.RunRefusals(run)
	why := bulletRefusals(refusals)
	if len(refusals) == 1 && run.Refusals[0].Kind == record.RefuseOverwrite {
		why = paragraphs(list(refusals[0].Reason, displacedLines(run.Restore)), "**Next:** "+refusals[0].Remedy)
	}
	return paragraphs(refusedHeading(string(command.Restore)), "Nothing was changed.", why, r.skipped(run.Restore))
}

func lossesOf(guests []*record.GuestRestore) (lost []record.Missing) {
	for _, g := range guests {
		lost = append(lost, g.Lost)
	}
	return lost
}

// unrestored returns the guests that are not completely restored.
func unrestored(restore *record.Restore) []record.Missing {
	notDone := func(g *record.GuestRestore) bool { return g.Stage != record.RestoreDone }
	return lossesOf(sets.Filter(restore.Guests, notDone))
}

func hasLeftovers(restore *record.Restore) bool {
	return slices.ContainsFunc(restore.Guests, func(g *record.GuestRestore) bool { return len(g.Leftovers) > 0 })
}

// onlyCancelled reports whether a /cancel is the one reason why some guests are not back.
func onlyCancelled(run *record.Run) bool {
	failed := func(g *record.GuestRestore) bool {
		return g.Stage != record.RestoreDone && g.Stage != record.RestoreWaiting
	}
	unfinished := len(unrestored(run.Restore)) > 0
	return run.Cancelled() && unfinished && len(run.Refusals) == 0 && !slices.ContainsFunc(run.Restore.Guests, failed)
}

func restoreHeading(run *record.Run) string {
	icon := "✅"
	switch {
	case run.Pending():
		icon = "⏳"
	case onlyCancelled(run):
		icon = "🚫"
	case run.Phase != record.Succeeded:
		icon = "❌"
	case hasLeftovers(run.Restore) || len(run.Restore.Skipped) > 0:
		icon = "⚠️"
	}
	return "### " + icon + " " + markdown.Text(restoreTitle(run))
}

// restoreTitle returns the status of a restore in plain text.
func restoreTitle(run *record.Run) string {
	all := lossesOf(run.Restore.Guests)
	left := unrestored(run.Restore)
	switch {
	case run.Pending():
		return "Restoring " + fewNames(all)
	case onlyCancelled(run):
		return "The restore was cancelled: " + fewNames(left) + byNumber(len(left), " is", " are") + " not restored"
	case len(left) > 0 && len(left) < len(all):
		return "Restored in part: " + fewNames(left) + byNumber(len(left), " is", " are") + " not restored"
	case len(left) > 0:
		return "The restore of " + fewNames(left) + " failed"
	}
	title := fewNames(all) + byNumber(len(all), " was", " were") + " back already"
	restored := sets.Filter(run.Restore.Guests, func(g *record.GuestRestore) bool { return !g.AlreadyBack })
	if len(restored) > 0 {
		title = "Restored " + fewNames(lossesOf(restored))
	}
	switch {
	case len(run.Restore.Skipped) > 0:
		return title + ", but something else is still missing"
	case hasLeftovers(run.Restore):
		return title + ", with steps left to do by hand"
	}
	return title
}

func restoreIcon(g *record.GuestRestore, run *record.Run) string {
	switch {
	case g.Stage == record.RestoreDone:
		return "✅"
	case g.Stage == record.RestoreWaiting && run.Cancelled():
		return "🚫"
	case g.Stage == record.RestoreFailed || !run.Pending():
		return "❌"
	}
	return "⏳"
}

// guestProgress returns the progress of one guest's restore in plain text.
func guestProgress(g *record.GuestRestore, run *record.Run) string {
	switch {
	case g.Stage == record.RestoreDone:
		return restoredGuest(g)
	case g.Stage == record.RestoreFailed && g.Fault != nil && restoreWork[g.Fault.Stage] != "":
		return "failed while " + restoreWork[g.Fault.Stage] + displacedAfterFailure(g)
	case g.Stage == record.RestoreFailed:
		return "failed"
	case g.Stage == record.RestoreWaiting && run.Pending() && !run.Cancelled():
		return "waiting"
	case g.Stage == record.RestoreWaiting:
		return "not started"
	case !run.Pending():
		return "stopped while " + restoreWork[g.Stage]
	case g.Detail != "":
		return restoreWork[g.Stage] + " (" + markdown.Cut(g.Detail, 200) + ")"
	}
	return restoreWork[g.Stage]
}

// displacedAfterFailure says what a failed restore may have done to the guest that was in its way.
func displacedAfterFailure(g *record.GuestRestore) string {
	switch {
	case g.Fault.Stage != record.RestoringArchive || g.Site == nil || g.Site.Displaced == nil:
		return ""
	case g.Site.Displaced.OtherVMID:
		return ". The guest that was in the way may be stopped now"
	}
	return ". The guest that was in the way may be stopped or erased now"
}

func restoredGuest(g *record.GuestRestore) string {
	words := "restored from its backup."
	switch {
	case g.AlreadyBack:
		words = "it was restored earlier, so its disks and its entry in the state were left as they are."
	case g.ByHand:
		words = "someone had restored it by hand, and it is back in the state now."
	}
	if g.Running {
		words += " It is running."
	} else if !g.AlreadyBack {
		words += " It was not started."
	}
	if g.Site != nil && g.Site.Displaced != nil && g.Site.Displaced.OtherVMID {
		words += " Its replacement " + g.Site.Displaced.Label + " is stopped and no longer managed: " +
			"delete it by hand when you do not need it."
	}
	return words
}

func displacedLines(restore *record.Restore) (lines []string) {
	for _, g := range restore.Guests {
		displaced := g.Displaces()
		if displaced == nil {
			continue
		}
		lines = append(lines, markdown.Code(markdown.Cut(displaced.Label, 200))+" "+
			displacement(g.Lost, displaced)+sourceOf(g.Lost))
	}
	return lines
}

// sourceOf names the archive from which a guest is restored. A guest that was destroyed twice has two.
func sourceOf(lost record.Missing) string {
	return " The backup of " + markdown.Text(shortName(lost)) + " is " + markdown.Code(lost.Archive) + "."
}

// displacement says what a displaced guest is, and what a restore would do to it.
func displacement(lost record.Missing, displaced *record.Displaced) string {
	if displaced.Intact {
		return "was **never destroyed**. It would be backed up, and then all its disks would **go back** to the " +
			"backup from before the apply."
	}
	what := "is the replacement of "
	if displaced.Tainted {
		what = "is the incomplete replacement of "
	}
	what += markdown.Text(shortName(lost))
	if displaced.OtherVMID {
		return what + ". It has another VMID. It would be **shut down**, and no longer be managed."
	}
	return what + ". It would be backed up, and then **erased** with all data that was written to it."
}

func faultNotes(restore *record.Restore) (blocks []string) {
	const mostShown = 10
	for _, g := range restore.Guests {
		if g.Fault == nil {
			continue
		}
		note := paragraphs("**Why "+markdown.Text(shortName(g.Lost))+" failed**", report.Prose(g.Fault.Summary+"."))
		if g.Fault.Cause != "" {
			note = paragraphs(note, markdown.Fence("text", g.Fault.Cause))
		}
		if g.Fault.Command != "" {
			note = paragraphs(note, asRoot(g.Lost, markdown.Code), markdown.Fence("sh", g.Fault.Command))
		}
		blocks = append(blocks, paragraphs(note, report.Prose(g.Fault.Remedy)))
	}
	return wording.AtMost(blocks, mostShown)
}

// asRoot introduces the command for a stage that planwarden's token lacks the rights for.
func asRoot(lost record.Missing, quote func(string) string) string {
	node := "its node"
	if lost.Guest != nil && lost.Guest.Node != "" {
		node = quote(lost.Guest.Node)
	}
	return "Do this step as root on " + node + ":"
}

func leftoverNote(restore *record.Restore) string {
	var lines []string
	for _, g := range restore.Guests {
		for _, left := range g.Leftovers {
			line := markdown.Text(leftoverText(g, left))
			if left.Command != "" {
				line += " Run as root on a node: " + markdown.Code(left.Command)
			}
			lines = append(lines, line)
		}
	}
	return list("**Left to do by hand**", lines)
}

func leftoverText(g *record.GuestRestore, left record.Leftover) string {
	reason := strings.TrimRight(markdown.Cut(left.Reason, 500), ".")
	if left.Unsure {
		return "Check whether " + shortName(g.Lost) + " has lost " + left.What + ": " + reason + "."
	}
	return shortName(g.Lost) + " did not get back " + left.What + ": " + reason + "."
}

func (r Reader) skipped(restore *record.Restore) string {
	if len(restore.Skipped) == 0 {
		return ""
	}
	shown := restore.Skipped[:min(len(restore.Skipped), mostListed)]
	heading := "**Still missing, and not part of this restore**"
	if len(shown) < len(restore.Skipped) {
		heading += fmt.Sprintf(" (the first %d of %d)", len(shown), len(restore.Skipped))
	}
	return paragraphs(heading, bulletRefusals(r.Refusals(shown)))
}

// afterRestore says what comes next, in Markdown.
func (r Reader) afterRestore(run *record.Run) string {
	left := unrestored(run.Restore)
	switch {
	case run.Pending() && run.Cancelled():
		return "This restore was cancelled. It finishes the current guest, and starts no other guest."
	case run.Pending() && run.Wait != nil:
		return r.waitNote(run.Wait)
	case run.Pending():
		return "This reply shows the progress. You do not need to do anything yet."
	case run.Phase == record.Refused || run.Phase == record.Cancelled:
		return ""
	case len(left) > 0:
		return "**Next:** " + beforeRetry(run) + "comment " + markdown.Code(retryLine(run)) +
			". It continues where this restore stopped."
	}
	check := "check that " + byNumber(len(run.Restore.Guests), "the guest works. ", "the guests work. ")
	if hasLeftovers(run.Restore) {
		check = "do the steps below, and " + check
	}
	return "**Next:** " + check + r.codeAfterRestore(run)
}

// retryLine returns the command that restores the guests that a restore has left, with the run's confirmation.
func retryLine(run *record.Run) string {
	line := restoreLine(unrestored(run.Restore))
	if run.Restore.Cleared && run.Restore.Fingerprint != "" {
		line += " --confirm " + run.Restore.Fingerprint
	}
	return line
}

func beforeRetry(run *record.Run) string {
	hasFault := func(g *record.GuestRestore) bool { return g.Fault != nil }
	hasCommand := func(g *record.GuestRestore) bool { return g.Fault != nil && g.Fault.Command != "" }
	switch {
	case slices.ContainsFunc(run.Restore.Guests, hasCommand):
		return "run the command below as root, then "
	case slices.ContainsFunc(run.Restore.Guests, hasFault) || len(run.Refusals) > 0:
		return "fix the cause below, then "
	}
	return "to restore the rest, "
}

// codeAfterRestore says how to prevent the code that destroyed a guest from destroying it again.
func (r Reader) codeAfterRestore(run *record.Run) string {
	first := run.Restore.Guests[0]
	target := markdown.Code(first.Target)
	where := "here"
	if first.Lost.Ref != run.Ref {
		where = "on " + r.link(first.Lost.Ref)
	}
	byRollback := sets.Filter(run.Restore.Guests, func(g *record.GuestRestore) bool { return g.Lost.ByRollback })
	origin := r.known(first.Lost.Ref)
	merged := origin != nil && origin.Facts.State == forge.Merged
	rolledBack := origin != nil && origin.LastRun != 0 && len(origin.Changed) == 0
	switch {
	case len(byRollback) > 0 && (merged || len(byRollback) < len(run.Restore.Guests)):
		return "Then make sure that the next plan does not destroy what you restored."
	case len(byRollback) > 0:
		keep := "comment `/plan` " + where + ", apply any changes that it shows, and merge."
		if origin != nil && origin.Closed() {
			keep = "reopen the " + r.Dialect.Noun + ", " + keep
		}
		return "What you restored came from the change, which " + target + " does not have. " +
			"So the next apply there would destroy it again. To keep it, " + keep
	case merged:
		if revert := r.revertOf(first.Lost.Ref); revert != nil && revert.State == forge.Merged {
			return "The change is reverted, so " + target + " has the matching code."
		}
		return target + " still has the change, so the next apply there would destroy what you restored. " +
			"To go back, " + r.howToRevert(first.Lost.Ref, where) + "."
	case rolledBack && origin.Closed():
		return "The change is rolled back, so " + target + " has the matching code."
	case origin != nil && origin.Closed():
		return "The change was never merged, so " + target + " has the matching code. " +
			"If other parts of it were applied, reopen it and comment `/rollback` " + where + "."
	case rolledBack:
		return "The change is rolled back, but the branch still has it. To keep what you restored, close the " +
			r.Dialect.Noun + ", or push the earlier code."
	}
	return "The branch still has the change, so its plan would destroy what you restored. " +
		"To go back, comment `/rollback` " + where + ", or push the earlier code. " +
		"To try the change again, fix the cause first."
}

// restoreLines returns the status of each guest of a restore in plain text.
func restoreLines(run *record.Run) (lines []string) {
	for _, g := range run.Restore.Guests {
		line := g.Lost.Label + ": " + guestProgress(g, run)
		if g.Fault != nil {
			line += ". Error: " + g.Fault.Summary
		}
		lines = append(lines, line)
		for _, left := range g.Leftovers {
			lines = append(lines, leftoverText(g, left))
		}
	}
	for _, refusal := range run.Restore.Skipped {
		lines = append(lines, refusal.Subject+": still missing")
	}
	return lines
}

// auditedRestore describes the guests of a restore for the audit log.
func auditedRestore(guests []record.AuditGuest) string {
	var parts []string
	for _, g := range guests {
		part := g.Label + " from " + g.Archive
		switch g.Stage {
		case record.RestoreWaiting:
		case record.RestoreDone:
			part += ": restored"
		case record.RestoreFailed:
			part += ": failed"
		default:
			part += ": not finished"
		}
		parts = append(parts, part)
	}
	return "Restore of " + strings.Join(parts, "; ")
}
