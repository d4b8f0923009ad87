package message

import (
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// standingRefusal words why a request or a commenter may not apply at all.
func (r Reader) standingRefusal(no record.Refusal) Refusal {
	user, noun := markdown.Code(no.User), r.Dialect.Noun
	switch no.Kind {
	case record.RefuseDraft:
		return Refusal{"This " + noun + " is a draft.", "Mark it as ready."}
	case record.RefuseChangesRequested:
		return Refusal{user + " has asked for changes.", "Have them approve, or dismiss their review."}
	case record.RefuseEarlierFailure:
		return Refusal{"An earlier apply went wrong after this command was written.",
			"Read its reply, and ask again if you still mean it."}
	case record.RefuseNoEmergencies:
		return Refusal{"Nobody may use `--emergency` in this repository.",
			"Leave it out, or have `emergency` set in the server's configuration."}
	case record.RefuseNotForEmergency:
		return Refusal{user + " may not use `--emergency` here.", "Leave it out, or ask one of " + markdown.Codes(no.Names) + "."}
	case record.RefuseMergeUnknown:
		return Refusal{"The forge has not told whether this " + noun + " can be merged.", "Ask again when its checks have ended."}
	case record.RefuseUnmergeable:
		return Refusal{"This " + noun + " cannot be merged: " + markdown.Text(no.Cause) + ".",
			"This repository applies only what can be merged, so resolve that first."}
	case record.RefuseFrozen, record.RefuseOutsideWindow:
		return timingRefusal(no.Timing)
	}
	return Refusal{}
}

// fitnessRefusal words why a root's plan cannot be applied, whoever approves it.
func (r Reader) fitnessRefusal(no record.Refusal) Refusal {
	root, others := markdown.Code(no.Root), ""
	if no.OtherRoots {
		others = " `/apply ROOT` applies another root alone."
	}
	switch no.Kind {
	case record.RefuseDependency:
		return Refusal{root + " comes after " + markdown.Code(no.Subject) + ", which is not applied.", "Apply that root first."}
	case record.RefuseUnsaved:
		return Refusal{"The state of the last apply to " + root + " did not reach its backend, so this plan would do its work again.",
			"Push that state as its reply says, then comment `/plan`."}
	case record.RefuseMocked:
		return Refusal{root + " was planned with mock outputs of " + markdown.Codes(no.Roots) + ".",
			"Apply that first: `/plan ROOT` adds a root that is not touched." + others}
	case record.RefusePlanFailed:
		return Refusal{root + " could not be planned.", "The summary shows the error: push a fix, or comment `/plan`." + others}
	case record.RefuseEmptyTarget:
		return Refusal{"The plan of " + root + " is limited by `--target`, and has no changes.",
			"Comment `/plan` for the full plan." + others}
	case record.RefuseBlocked:
		return Refusal{root + " is blocked by " + markdown.Codes(no.Names) + ".", "The summary says how to resolve it." + others}
	case record.RefuseHeld:
		return r.held(root, *no.Hold)
	case record.RefuseFixedVariable:
		return Refusal{
			"The server's `apply_env` changes " + markdown.Code("TF_VAR_"+no.Subject) +
				", but the saved plan of " + root + " fixes that variable's value.",
			"Declare the variable with `ephemeral = true`, or give the value through the provider's own environment variable."}
	case record.RefuseBackupRequired:
		return Refusal{
			"The server's `require_backup` forbids `--no-backup`, and this plan needs a backup of " + markdown.Codes(no.Names) + ".",
			"Give the command without that flag."}
	case record.RefusePlanChanged:
		return Refusal{"The plan of " + root + " went out of date before its turn came.",
			"Read the new plan in the summary, then comment `/apply` again."}
	}
	return Refusal{}
}

func (r Reader) held(root string, hold record.Hold) Refusal {
	lead := root + " is held by " + r.link(hold.By)
	switch hold.Kind {
	case record.HoldUnknown:
		return Refusal{lead + ", whose apply has an unknown outcome and may still be running.",
			"Make sure that it has stopped, then " + r.howToRelease(hold.By) + "."}
	case record.HoldUnsaved:
		return Refusal{lead + ", whose apply could not save its state.",
			"Push that state as the reply there says, then " + r.howToRelease(hold.By) + "."}
	}
	return Refusal{lead + ", which was applied and is not merged yet. This plan would undo its work.",
		"Merge or close that one, or comment `/release` on it. This one is then planned again."}
}

// consentRefusal words why people have not seen, approved or confirmed a plan.
func (r Reader) consentRefusal(no record.Refusal) Refusal {
	switch no.Kind {
	case record.RefuseNotShown:
		return Refusal{"The current plan of " + markdown.Codes(no.Roots) + " had not been shown when this command was written.",
			"Read it in the summary, then comment `/apply` again."}
	case record.RefuseApprovals:
		return r.tooFewApprovals(no.Approvals)
	case record.RefuseUnconfirmed:
		reason := "This plan needs confirmation for " + markdown.Codes(no.Names) + "."
		if no.Subject != "" {
			reason = "The fingerprint " + markdown.Code(no.Subject) + " is not this plan's. " + reason
		}
		line := markdown.Code(applyLine(no.Roots, no.Fingerprint))
		return Refusal{reason, "Read in the summary what is lost, then comment " + line + "."}
	}
	return Refusal{}
}

var approvalFlaws = map[record.ApprovalFlaw]string{
	record.ByAuthor:         "it is the author's own",
	record.ByPusher:         "they pushed the last commit",
	record.ByReverter:       "they asked for this revert",
	record.ByBot:            "it is a bot's",
	record.ByReader:         "they have no write access",
	record.OfEarlierCommit:  "it is for an earlier commit",
	record.BeforeCommitPlan: "it came before the plan of this commit was shown",
}

func (r Reader) tooFewApprovals(short *record.ApprovalShortfall) Refusal {
	reason := fmt.Sprintf("This plan needs %s and has %d.", wording.Count(short.Required, "approval"), short.Given)
	remedy := "Ask someone with write access, other than the author and whoever pushed last, to approve."
	repeatable, byReader := false, false
	for _, ignored := range short.Ignored {
		flaw := approvalFlaws[ignored.Flaw]
		if ignored.Flaw == record.BeforePlan {
			flaw = "it came before the current plan of " + markdown.Codes(ignored.Roots) + " was shown"
		}
		reason += fmt.Sprintf(" That of %s does not count: %s.", markdown.Code(ignored.User), flaw)
		repeatable = repeatable || ignored.Flaw.Outdated()
		byReader = byReader || ignored.Flaw == record.ByReader
	}
	if byReader && r.Dialect.HiddenWriters != "" {
		remedy += " " + r.Dialect.HiddenWriters
	}
	if repeatable {
		remedy += " Someone who approved too early can approve again: " + r.Dialect.Reapprove + "."
	}
	if short.Merged {
		remedy = "If the forge takes no approval after a merge, open a new " + r.Dialect.Noun + " and comment `/plan ROOT` there."
	}
	return Refusal{reason, remedy}
}

// runRefusal words what a run can meet after the gates.
func runRefusal(no record.Refusal) Refusal {
	root := markdown.Code(no.Root)
	switch no.Kind {
	case record.RefuseBadSavedPlan:
		return Refusal{"In " + root + ", " + markdown.Text(no.Cause) + ".",
			"It is being planned again, as `/plan` would: read the summary, then comment `/apply` again."}
	case record.RefuseUnprepared:
		return Refusal{root + " could not be prepared.\n\n" + report.Diagnostics(no.Errors, 4000),
			"Resolve that, then comment `/apply` again."}
	case record.RefuseStateMoves:
		return Refusal{"The state of " + markdown.Codes(no.Roots) + " keeps changing between plan and apply.",
			"Find what else writes to it and stop that, then comment `/apply` again."}
	case record.RefuseBackupFailed:
		return backupRefusal(no.Backup)
	case record.RefuseBackupUnstopped:
		return Refusal{
			"The backup task of " + markdown.Text(no.Backup.Guest) + " could not be stopped, and keeps the guest locked while it runs.",
			"Let it end, or stop it on " + markdown.Code(no.Backup.Node) + ", before the next `/apply`."}
	case record.RefuseOldBackups:
		return Refusal{"planwarden was interrupted before the turn of " + root + ", and its backups are over an hour old.",
			"Comment `/apply` again to have new ones taken."}
	case record.RefuseClusterSilent:
		return Refusal{"The plan of " + root + " replaces a guest, and the Proxmox cluster does not answer: " +
			errorCode(no.Cause) + ". So nobody knows whether the new guest can be created.",
			"Comment `/apply` again when the cluster answers. If only that node is down, " +
				"ask whoever runs planwarden to add another to `proxmox.url`."}
	case record.RefuseCreateMustFail:
		var causes []string
		for _, cause := range no.Names {
			causes = append(causes, markdown.Text(markdown.Cut(cause, 500)))
		}
		return Refusal{list("The plan of "+root+" would destroy a guest, and then fail to create it again:", causes),
			"Fix that in the cluster or in the code. Then read the new plan in the summary, and comment `/apply` again."}
	case record.RefuseRestCancelled:
		return Refusal{Reason: markdown.Code(no.User) + " cancelled the rest."}
	}
	return Refusal{}
}
