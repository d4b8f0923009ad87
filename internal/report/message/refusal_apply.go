package message

import (
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// eligibilityRefusal explains why the merge request cannot be applied now, or not by this user.
func (r Reader) eligibilityRefusal(refusal record.Refusal) Refusal {
	user := markdown.Code(refusal.User)
	noun := r.Dialect.Noun
	switch refusal.Kind {
	case record.RefuseDraft:
		return Refusal{"This " + noun + " is a draft.", "Mark it as ready."}
	case record.RefuseChangesRequested:
		return Refusal{user + " has asked for changes.", "Ask them to approve, or dismiss their review."}
	case record.RefuseEarlierFailure:
		return Refusal{
			"An earlier apply went wrong after this command was written.",
			"Read its reply, and repeat the command if you still want it.",
		}
	case record.RefuseNoEmergencies:
		return Refusal{
			"Nobody may use `--emergency` in this repository.",
			"Remove the flag, or ask planwarden's operator to set `emergency` in the server's configuration.",
		}
	case record.RefuseNotForEmergency:
		return Refusal{
			user + " may not use `--emergency` here.",
			"Remove the flag, or ask one of " + markdown.Codes(refusal.Names) + ".",
		}
	case record.RefuseMergeUnknown:
		return Refusal{
			"The Git host has not reported whether this " + noun + " can be merged.",
			"Repeat the command when its checks have finished.",
		}
	case record.RefuseUnmergeable:
		return Refusal{
			"This " + noun + " cannot be merged: " + markdown.Text(refusal.Cause) + ".",
			"This repository applies only what can be merged, so resolve that first.",
		}
	case record.RefuseFrozen, record.RefuseOutsideWindow:
		return timingRefusal(refusal.Timing)
	}
	return Refusal{}
}

// readinessRefusal explains why a root's plan cannot be applied, even with approvals.
func (r Reader) readinessRefusal(refusal record.Refusal) Refusal {
	root := markdown.Code(refusal.Root)
	var others string
	if refusal.OtherRoots {
		others = " To apply only another root, comment `/apply ROOT`."
	}
	switch refusal.Kind {
	case record.RefuseDependency:
		return Refusal{
			root + " comes after " + markdown.Code(refusal.Subject) + ", which is not applied.",
			"Apply that root first.",
		}
	case record.RefuseUnsaved:
		return Refusal{
			"The state of the last apply to " + root +
				" did not reach its backend, so this plan would repeat that apply's changes.",
			"Push that state as the reply to that apply says, then comment `/plan`.",
		}
	case record.RefuseMocked:
		return Refusal{
			root + " was planned with mock outputs of " + markdown.Codes(refusal.Roots) + ".",
			"Apply that root first. If the summary does not list it, add it with `/plan ROOT`." + others,
		}
	case record.RefusePlanFailed:
		return Refusal{
			root + " could not be planned.",
			"The summary shows the error: push a fix, or comment `/plan`." + others,
		}
	case record.RefuseEmptyTarget:
		return Refusal{
			"The plan of " + root + " is limited by `--target`, and has no changes.",
			"Comment `/plan` for the full plan." + others,
		}
	case record.RefuseBlocked:
		return Refusal{
			root + " is blocked by " + markdown.Codes(refusal.Names) + ".",
			"The summary says how to resolve it." + others,
		}
	case record.RefuseHeld:
		return r.held(root, *refusal.Hold)
	case record.RefuseFixedVariable:
		return Refusal{
			"The server's `apply_env` changes " + markdown.Code("TF_VAR_"+refusal.Subject) +
				", but the saved plan of " + root + " already contains that variable's value.",
			"Declare the variable with `ephemeral = true`, " +
				"or give the value through the provider's own environment variable.",
		}
	case record.RefuseBackupRequired:
		return Refusal{
			"The server's `require_backup` forbids `--no-backup`, and this plan needs a backup of " +
				markdown.Codes(refusal.Names) + ".",
			"Repeat the command without that flag.",
		}
	case record.RefusePlanChanged:
		return Refusal{
			"The plan of " + root + " became outdated while the apply was waiting.",
			"Read the new plan in the summary, then comment `/apply` again.",
		}
	}
	return Refusal{}
}

func (r Reader) held(root string, hold record.Hold) Refusal {
	lead := root + " is held by " + r.link(hold.By)
	switch hold.Kind {
	case record.HoldUnknown:
		return Refusal{
			lead + ", whose apply has an unknown outcome and may still be running.",
			"Make sure that it has stopped, then " + r.howToRelease(hold.By) + ".",
		}
	case record.HoldUnsaved:
		return Refusal{
			lead + ", whose apply could not save its state.",
			"Push that state as the reply there says, then " + r.howToRelease(hold.By) + ".",
		}
	}
	return Refusal{
		lead + ", which was applied and is not merged yet. This plan would undo its work.",
		"Merge or close that " + r.Dialect.Noun + ", or comment `/release` on it. This one is then planned again.",
	}
}

// approvalRefusal explains why a plan does not count as shown, approved or confirmed.
func (r Reader) approvalRefusal(refusal record.Refusal) Refusal {
	switch refusal.Kind {
	case record.RefuseNotShown:
		return Refusal{
			"The current plan of " + markdown.Codes(refusal.Roots) +
				" had not been shown when this command was written.",
			"Read it in the summary, then comment `/apply` again.",
		}
	case record.RefuseApprovals:
		return r.tooFewApprovals(refusal.Approvals)
	case record.RefuseUnconfirmed:
		reason := "This plan needs confirmation for " + markdown.Codes(refusal.Names) + "."
		if refusal.Subject != "" {
			reason = "The fingerprint " + markdown.Code(refusal.Subject) + " does not match this plan. " + reason
		}
		line := markdown.Code(applyLine(refusal.Roots, refusal.Fingerprint))
		return Refusal{reason, "Read in the summary what is lost, then comment " + line + "."}
	}
	return Refusal{}
}

var approvalFlaws = map[record.ApprovalFlaw]string{
	record.ByAuthor:         "it is the author's own",
	record.ByPusher:         "they pushed the last commit",
	record.ByReverter:       "they asked for this revert",
	record.ByBot:            "it is from a bot",
	record.ByReader:         "they have no write access",
	record.OfEarlierCommit:  "it is for an earlier commit or target branch",
	record.BeforeCommitPlan: "it came before the plan of this commit was shown",
}

func (r Reader) tooFewApprovals(short *record.ApprovalShortfall) Refusal {
	reason := fmt.Sprintf("This plan needs %s and has %d.", wording.Count(short.Required, "approval"), short.Given)
	remedy := "Ask someone with write access, other than the author and the user who pushed last, to approve."
	var repeatable, byReader bool
	for _, ignored := range short.Ignored {
		flaw := approvalFlaws[ignored.Flaw]
		if ignored.Flaw == record.BeforePlan {
			flaw = "it came before the current plan of " + markdown.Codes(ignored.Roots) + " was shown"
		}
		reason += fmt.Sprintf(" The approval of %s does not count: %s.", markdown.Code(ignored.User), flaw)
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
		remedy = "If the Git host accepts no approval after a merge, open a new " + r.Dialect.Noun +
			" and comment `/plan ROOT` there."
	}
	return Refusal{reason, remedy}
}

// runRefusal explains why a run stopped after it had passed the gates.
func runRefusal(refusal record.Refusal) Refusal {
	root := markdown.Code(refusal.Root)
	switch refusal.Kind {
	case record.RefuseBadSavedPlan:
		return Refusal{
			"In " + root + ", " + markdown.Text(refusal.Cause) + ".",
			"It is being planned again, as with `/plan`. Read the summary, then comment `/apply` again.",
		}
	case record.RefuseUnprepared:
		return Refusal{
			root + " could not be prepared.\n\n" + report.Diagnostics(refusal.Errors, 4000),
			"Resolve that, then comment `/apply` again.",
		}
	case record.RefuseStateMoves:
		return Refusal{
			"The state of " + markdown.Codes(refusal.Roots) + " keeps changing between plan and apply.",
			"Find what else writes to it and stop that, then comment `/apply` again.",
		}
	case record.RefuseBackupFailed:
		return backupRefusal(refusal.Backup)
	case record.RefuseBackupUnstopped:
		return Refusal{
			"The backup task of " + markdown.Text(refusal.Backup.Guest) +
				" could not be stopped, and keeps the guest locked while it runs.",
			"Wait for the task to end, or stop it on " + markdown.Code(refusal.Backup.Node) +
				", before the next `/apply`.",
		}
	case record.RefuseOldBackups:
		return Refusal{
			"planwarden was interrupted before it applied " + root + ", and the backups are over an hour old.",
			"Comment `/apply` again to take new backups.",
		}
	case record.RefuseClusterSilent:
		return Refusal{
			"The plan of " + root + " replaces a guest, and the Proxmox cluster does not answer: " +
				errorCode(refusal.Cause) + ". So planwarden cannot check whether the new guest can be created.",
			"Comment `/apply` again when the cluster answers. If only that node is down, " +
				"ask planwarden's operator to add another node to `proxmox.url`.",
		}
	case record.RefuseCreateMustFail:
		var causes []string
		for _, cause := range refusal.Names {
			causes = append(causes, markdown.Text(markdown.Cut(cause, 500)))
		}
		return Refusal{
			list("The plan of "+root+" would destroy a guest, and then fail to create it again:", causes),
			"Fix that in the cluster or in the code. " +
				"Then read the new plan in the summary, and comment `/apply` again.",
		}
	case record.RefuseRestCancelled:
		return Refusal{Reason: markdown.Code(refusal.User) + " cancelled the rest."}
	}
	return Refusal{}
}
