package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// syntaxRefusal explains a command that is mistyped.
func syntaxRefusal(refusal record.Refusal) Refusal {
	var reason string
	switch refusal.Kind {
	case record.RefuseUnknownCommand:
		return Refusal{"There is no command " + userInput(refusal.Subject) + ".", "`/help` lists them."}
	case record.RefuseMisspelt:
		return Refusal{
			"There is no command " + userInput("/"+refusal.Subject) + ".",
			"Did you mean " + userInput("/"+strings.Join(refusal.Names, "")) + "?",
		}
	case record.RefuseUnknownFlag:
		reason = fmt.Sprintf("`/%s` has no flag %s.", refusal.Command, userInput("--"+refusal.Subject))
		// The usage leaves this flag out, since most repositories have no use for it.
		flag := strings.ToLower(refusal.Subject)
		if refusal.Command == string(command.Apply) && (flag == "in" || strings.Contains(flag, "window")) {
			return Refusal{reason, "Did you mean `--in-window`?"}
		}
	case record.RefuseFlagLacksValue:
		reason = userInput("--"+refusal.Subject) + " needs a value."
	case record.RefuseFlagTakesNoValue:
		reason = userInput("--"+refusal.Subject) + " takes no value."
	case record.RefuseTakesNoArgument:
		reason = fmt.Sprintf("`/%s` takes no argument, and got %s.", refusal.Command, userInput(refusal.Subject))
	case record.RefuseLacksArgument:
		reason = fmt.Sprintf("`/%s` is missing an argument.", refusal.Command)
	case record.RefuseTooManyArguments:
		reason = fmt.Sprintf("`/%s` has too many arguments.", refusal.Command)
	case record.RefuseDestroyAndReplace:
		reason = "`--destroy` and `--replace` cannot be used together."
	case record.RefuseDestroyAndTarget:
		return Refusal{
			"`--destroy` and `--target` cannot be used together.",
			"To destroy one resource, take it out of the code.",
		}
	case record.RefuseProjectAndPlace:
		return Refusal{"`-p` cannot be used with `-d` or `-w`.", "Name the project, or its folder and workspace."}
	case record.RefuseAtlantisOnly:
		reason = "planwarden has no " + userInput("atlantis "+refusal.Subject) + "."
	case record.RefuseNoEmergencyReason:
		reason = "`--emergency` needs a reason, which goes to chat and to the audit log."
	case record.RefuseEmergencyInWindow:
		return Refusal{"`--emergency` and `--in-window` cannot be used together.", "Write one of them."}
	case record.RefuseNoReason:
		reason = fmt.Sprintf("`/%s` needs `--reason`, which goes into the audit log.", refusal.Command)
	case record.RefuseBadFingerprint:
		reason = userInput(refusal.Subject) + " is not a fingerprint: copy the 12 hex digits from the summary."
	}
	spec, _ := command.Lookup(command.Name(refusal.Command))
	return Refusal{reason, "Write `" + spec.Usage + "`."}
}

// commandRefusal explains the refusals that any command can get.
func (r Reader) commandRefusal(refusal record.Refusal) Refusal {
	user := markdown.Code(refusal.User)
	switch refusal.Kind {
	case record.RefuseEdited:
		return Refusal{
			"This comment was changed before planwarden read it, and edited comments are not run.",
			"Write the command in a new comment.",
		}
	case record.RefuseLate:
		return Refusal{
			"This command reached planwarden over an hour after it was written.",
			"If you still want it, write it again.",
		}
	case record.RefuseTooFast:
		return Refusal{
			fmt.Sprintf("%s has given more than %d commands in a minute.", user, refusal.Limit),
			"Wait a minute, then write it again. Until then, commands other than `/cancel` get no answer.",
		}
	case record.RefuseNotWriter:
		return Refusal{
			user + " has no write access to this repository.",
			strings.TrimSpace("Ask a user with write access to comment the command. " + r.Dialect.HiddenWriters),
		}
	case record.RefuseNotApplier:
		where := "here"
		if refusal.Root != "" {
			where = markdown.Code(refusal.Root)
		}
		return Refusal{
			user + " is not allowed to apply " + where + ".",
			"Ask one of " + markdown.Codes(refusal.Names) + ".",
		}
	case record.RefuseError:
		return Refusal{
			"An error keeps occurring: " + errorCode(refusal.Cause) + ".",
			"Fix its cause, then repeat the command. planwarden's token may lack a permission.",
		}
	case record.RefuseClosed:
		return Refusal{"This " + r.Dialect.Noun + " is closed.", "Reopen it first."}
	case record.RefuseObstacle:
		title, remedy := obstacleText(refusal.Obstacle)
		return Refusal{markdown.Text(title) + ".", remedy}
	}
	return Refusal{}
}

// rootRefusal explains why a command selects no root, or the wrong root.
func (r Reader) rootRefusal(refusal record.Refusal) Refusal {
	const (
		planFirst = "A root that the summary does not list needs `/plan ROOT` first."
		planOne   = "To plan a root anyway, comment `/plan ROOT`."
	)
	switch refusal.Kind {
	case record.RefuseUnknownRoot:
		return Refusal{Reason: noSuchRoot(refusal)}
	case record.RefuseUnlistedRoot:
		return Refusal{noSuchRoot(refusal), planFirst}
	case record.RefuseUnappliedRoot:
		return Refusal{noSuchRoot(refusal), "Only a root that was applied from here can be rolled back."}
	case record.RefuseAmbiguousRoot:
		return Refusal{
			"It is not clear which root is meant.",
			"Add `--root ROOT`, with one of " + markdown.Codes(refusal.Roots) + ".",
		}
	case record.RefuseNoRootAtPlace:
		return Refusal{
			userInput(refusal.Subject) + " does not select exactly one root.",
			"Write `-p ROOT`, with one of " + markdown.Codes(refusal.Roots) + ".",
		}
	case record.RefuseUnplanned:
		return Refusal{"There is no plan of " + markdown.Codes(refusal.Roots) + " yet.", "Comment `/plan` first."}
	case record.RefuseNoRootPlanned:
		return Refusal{"No root is planned here.", planFirst}
	case record.RefuseTouchesNoRoot:
		return Refusal{"This " + r.Dialect.Noun + " touches no root.", planOne}
	case record.RefuseNoRootToApply:
		return Refusal{"There is nothing to apply: this " + r.Dialect.Noun + " touches no root.", planOne}
	case record.RefuseNothingToApply:
		return Refusal{
			"There is nothing to apply: each plan is applied already or has no changes.",
			"To plan again, comment `/plan`.",
		}
	case record.RefuseOutsideRollback:
		return Refusal{
			markdown.Code(refusal.Root) + " is not part of the rollback that the summary shows.",
			"Apply the rollback first, or drop it with `/plan`.",
		}
	}
	return Refusal{}
}

func noSuchRoot(refusal record.Refusal) string {
	choices := "Choose from " + markdown.Codes(refusal.Roots) + "."
	if len(refusal.Roots) == 0 {
		choices = "There are no roots to choose from."
	}
	return "There is no root " + userInput(refusal.Subject) + " here. " + choices
}

// planRefusal explains the refusals of /plan, /forget and /import.
func planRefusal(refusal record.Refusal) Refusal {
	root := markdown.Code(refusal.Root)
	switch refusal.Kind {
	case record.RefuseUnreadCommit:
		return Refusal{
			"The commit " + markdown.Code(Short(refusal.Subject)) + " may have arrived after this command was written.",
			"Read the commit, then comment `/plan` again.",
		}
	case record.RefuseUnvouched:
		return Refusal{
			"No user with write access has asked for a plan of this commit yet.",
			"Read the commit, and comment `/plan` first.",
		}
	case record.RefuseSharedDestroy:
		return Refusal{
			root + " shares its state with " + markdown.Codes(refusal.Roots) +
				", so the resources there would be destroyed too.",
			"A root that moved needs no destroy. " +
				"To destroy some of its resources, take them out of the code that remains.",
		}
	case record.RefuseRootMoved:
		return Refusal{"The code of " + root + " is removed.", "Plan " + markdown.Codes(refusal.Roots) + " instead."}
	case record.RefuseRootRemoved:
		return Refusal{
			"The code of " + root + " is removed.",
			"To destroy what it leaves behind, comment " + markdown.Code(destroyLine(refusal.Root)) + ".",
		}
	case record.RefuseDestroyNeedsRoot:
		return Refusal{"`--destroy` needs the root's name.", "Write `/plan ROOT --destroy`."}
	case record.RefuseReplaceNeedsRoot:
		return Refusal{
			"`--replace` needs one root, and there are " + markdown.Codes(refusal.Roots) + ".",
			"Write `/plan ROOT --replace ADDRESS`.",
		}
	case record.RefuseTargetNeedsRoot:
		return Refusal{
			"`--target` needs one root, and there are " + markdown.Codes(refusal.Roots) + ".",
			"Write `/plan ROOT --target ADDRESS`.",
		}
	case record.RefuseNotAnAddress:
		return Refusal{
			userInput(refusal.Subject) + " is not a resource's address.",
			"Copy it from the summary, with its module and index.",
		}
	case record.RefuseDestroysRoot:
		return Refusal{
			"The plan of " + root + " destroys the whole root.",
			"Keep the root, take the resources out of its code, and comment `/plan`.",
		}
	case record.RefuseRootInUse:
		return Refusal{
			"An apply of " + root + " may be running.",
			"Wait for its outcome or `/cancel` it, then repeat the command.",
		}
	case record.RefuseNoPlanToForget:
		return Refusal{
			root + " has no plan yet, and `/forget` needs a plan that destroys the resource.",
			"Repeat the command when the summary shows the plan.",
		}
	case record.RefuseForgetReplaced:
		return Refusal{
			userInput(refusal.Subject) +
				" is replaced, and only a resource that was removed from the code can be forgotten.",
			"To keep it managed, follow the advice in the summary. " +
				"Otherwise remove or rename it in the code, push, and repeat the command.",
		}
	case record.RefuseNotDestroyed:
		return Refusal{
			"The plan of " + root + " does not destroy " + userInput(refusal.Subject) + ".",
			"Copy the address from the summary. If the resource is still in the code, remove it there first.",
		}
	}
	return Refusal{}
}

// repairRefusal explains the refusals of /cancel, /release, /untaint and /force-unlock.
func (r Reader) repairRefusal(refusal record.Refusal) Refusal {
	root := markdown.Code(refusal.Root)
	noun := r.Dialect.Noun
	switch refusal.Kind {
	case record.RefuseNothingToCancel:
		return Refusal{
			"No apply or plan of this " + noun + " is running or waiting.",
			"To stop the work of another " + noun + ", comment `/cancel` there.",
		}
	case record.RefuseApplyRunning:
		return Refusal{
			"An apply of this " + noun + " is running.",
			"Wait for its outcome or `/cancel` it, then comment `/release` again.",
		}
	case record.RefuseHoldsNothing:
		return Refusal{
			"This " + noun + " holds no root.",
			"To end the hold of another " + noun + ", comment `/release` there.",
		}
	case record.RefuseStateInUse:
		return Refusal{
			root + " is in use by " + r.runOf("apply or restore", refusal.Other, refusal.User) + ".",
			"Wait for its outcome or `/cancel` it, then repeat the command.",
		}
	case record.RefuseRepairElsewhere:
		return Refusal{root + " is held by " + r.link(refusal.Other) + ".", "Comment the command there."}
	case record.RefuseOtherState:
		return Refusal{
			"The plan of " + root + " uses a different state than the reviewed code does.",
			"Use a " + noun + " that does not change the root's backend. " +
				"Comment `/plan ROOT` there, then this command.",
		}
	}
	return Refusal{}
}

// rollbackRefusal explains the refusals of /rollback.
func (r Reader) rollbackRefusal(refusal record.Refusal) Refusal {
	branch := markdown.Code(refusal.Subject)
	noun := r.Dialect.Noun
	switch refusal.Kind {
	case record.RefuseNothingToRollBack:
		return Refusal{
			"Nothing of this " + noun + " is applied, so there is nothing to roll back.",
			"If you no longer want the change, close the " + noun + ".",
		}
	case record.RefuseNoCodeToRollBack:
		return Refusal{
			"Neither this branch nor its target has the code of " + markdown.Code(refusal.Root) + ".",
			"Push that code again, then comment `/rollback`.",
		}
	case record.RefuseRenamedRollback:
		return Refusal{
			"The target branch has the state of " + markdown.Code(refusal.Root) + " under the name " + branch + ".",
			"Undo the change in this " + noun + "'s code, push, and comment `/apply`.",
		}
	case record.RefuseMovedRollback:
		return Refusal{
			"On the target branch " + markdown.Code(refusal.Root) + " has another state, " +
				"so a rollback would not reach what was applied from here.",
			"Keep the root's backend and workspace, and undo the rest of the change in this " + noun + "'s code. " +
				"Then push, and comment `/apply`.",
		}
	case record.RefusePartialRevert:
		return Refusal{
			"A merged " + noun + " is reverted as a whole.",
			"Write `/rollback` without a root. To keep some of the changes, edit the revert.",
		}
	case record.RefuseRevertConflict:
		if len(refusal.Names) > 0 {
			branch += " in " + markdown.Codes(refusal.Names)
		}
		return Refusal{
			"The revert conflicts with later changes to " + branch + ".",
			"Revert those first and comment `/rollback` again, or run `git revert` yourself and resolve the conflict.",
		}
	case record.RefuseNothingToRevert:
		return Refusal{
			"Nothing is left to revert: " + branch + " no longer has these changes.",
			"If the infrastructure still has them, comment `/plan ROOT` on an open " + noun + ".",
		}
	case record.RefuseBranchTaken:
		return Refusal{
			"The branch " + branch + " exists, and planwarden did not make its last commit.",
			"Delete or rename it, then comment `/rollback` again.",
		}
	case record.RefuseRevertFailed:
		return Refusal{
			"No revert could be opened:\n\n" + quoted(refusal.Cause),
			"Fix the cause and comment `/rollback` again, or run `git revert` yourself.",
		}
	}
	return Refusal{}
}
