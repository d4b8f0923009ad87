package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// mistake words a command that is mistyped.
func mistake(no record.Refusal) Refusal {
	var reason string
	switch no.Kind {
	case record.RefuseUnknownCommand:
		return Refusal{"There is no command " + typed(no.Subject) + ".", "`/help` lists them."}
	case record.RefuseMisspelt:
		return Refusal{"There is no command " + typed("/"+no.Subject) + ".", "Did you mean " + typed("/"+strings.Join(no.Names, "")) + "?"}
	case record.RefuseUnknownFlag:
		reason = fmt.Sprintf("`/%s` has no flag %s.", no.Command, typed("--"+no.Subject))
		// The usage leaves this flag out, since most repositories have no use for it.
		flag := strings.ToLower(no.Subject)
		if no.Command == string(command.Apply) && (flag == "in" || strings.Contains(flag, "window")) {
			return Refusal{reason, "Did you mean `--in-window`?"}
		}
	case record.RefuseFlagLacksValue:
		reason = typed("--"+no.Subject) + " needs a value."
	case record.RefuseFlagTakesNoValue:
		reason = typed("--"+no.Subject) + " takes no value."
	case record.RefuseTakesNoArgument:
		reason = fmt.Sprintf("`/%s` takes no argument, and got %s.", no.Command, typed(no.Subject))
	case record.RefuseLacksArgument:
		reason = fmt.Sprintf("`/%s` lacks an argument.", no.Command)
	case record.RefuseTooManyArguments:
		reason = fmt.Sprintf("`/%s` has too many arguments.", no.Command)
	case record.RefuseDestroyAndReplace:
		reason = "`--destroy` and `--replace` rule each other out."
	case record.RefuseDestroyAndTarget:
		return Refusal{"`--destroy` and `--target` rule each other out.",
			"To destroy one resource, take it out of the code."}
	case record.RefuseProjectAndPlace:
		return Refusal{"`-p` rules out `-d` and `-w`.", "Name the project, or its folder and workspace."}
	case record.RefuseAtlantisOnly:
		reason = "planwarden has no " + typed("atlantis "+no.Subject) + "."
	case record.RefuseNoEmergencyReason:
		reason = "`--emergency` needs a reason, which chat and the audit log get."
	case record.RefuseEmergencyInWindow:
		return Refusal{"`--emergency` and `--in-window` rule each other out.", "Write one of them."}
	case record.RefuseNoReason:
		reason = fmt.Sprintf("`/%s` needs `--reason`, which goes into the audit log.", no.Command)
	case record.RefuseBadFingerprint:
		reason = typed(no.Subject) + " is not a fingerprint: copy the 12 hex digits from the summary."
	}
	spec, _ := command.Lookup(command.Name(no.Command))
	return Refusal{reason, "Write `" + spec.Usage + "`."}
}

// commandRefusal words what any command can meet.
func (r Reader) commandRefusal(no record.Refusal) Refusal {
	user := markdown.Code(no.User)
	switch no.Kind {
	case record.RefuseEdited:
		return Refusal{"This comment was changed before planwarden read it, and an edited comment is no command.",
			"If you mean it, write it in a new comment."}
	case record.RefuseLate:
		return Refusal{"This command reached planwarden over an hour after it was written.",
			"If you still mean it, write it again."}
	case record.RefuseTooFast:
		return Refusal{fmt.Sprintf("%s has given more than %d commands in a minute.", user, no.Limit),
			"Wait a minute, then write it again. Until then, commands other than `/cancel` get no answer."}
	case record.RefuseNotWriter:
		return Refusal{user + " has no write access to this repository.",
			strings.TrimSpace("Ask someone who has it to give the command. " + r.Dialect.HiddenWriters)}
	case record.RefuseNotApplier:
		where := "here"
		if no.Root != "" {
			where = markdown.Code(no.Root)
		}
		return Refusal{user + " is not among those who may apply " + where + ".", "Ask one of " + markdown.Codes(no.Names) + "."}
	case record.RefuseError:
		return Refusal{"An error does not pass: " + errorCode(no.Cause) + ".",
			"Fix its cause, which may be the rights of planwarden's token, and ask again."}
	case record.RefuseClosed:
		return Refusal{"This " + r.Dialect.Noun + " is closed.", "Reopen it first."}
	case record.RefuseObstacle:
		title, remedy := obstacleWords(no.Obstacle)
		return Refusal{markdown.Text(title) + ".", remedy}
	}
	return Refusal{}
}

// rootRefusal words a command that names no root, or the wrong one.
func (r Reader) rootRefusal(no record.Refusal) Refusal {
	const (
		planFirst = "A root that the summary does not list needs `/plan ROOT` first."
		planOne   = "To plan one all the same, comment `/plan ROOT`."
	)
	switch no.Kind {
	case record.RefuseUnknownRoot:
		return Refusal{Reason: noSuchRoot(no)}
	case record.RefuseUnlistedRoot:
		return Refusal{noSuchRoot(no), planFirst}
	case record.RefuseUnappliedRoot:
		return Refusal{noSuchRoot(no), "Only a root that was applied from here can be rolled back."}
	case record.RefuseAmbiguousRoot:
		return Refusal{"It is not clear which root is meant.", "Add `--root ROOT`, with one of " + markdown.Codes(no.Roots) + "."}
	case record.RefuseNoRootAtPlace:
		return Refusal{typed(no.Subject) + " does not select exactly one root.",
			"Write `-p ROOT`, with one of " + markdown.Codes(no.Roots) + "."}
	case record.RefuseUnplanned:
		return Refusal{"There is no plan of " + markdown.Codes(no.Roots) + " yet.", "Comment `/plan` first."}
	case record.RefuseNoRootPlanned:
		return Refusal{"No root is planned here.", planFirst}
	case record.RefuseTouchesNoRoot:
		return Refusal{"This " + r.Dialect.Noun + " touches no root.", planOne}
	case record.RefuseNoRootToApply:
		return Refusal{"There is nothing to apply: this " + r.Dialect.Noun + " touches no root.", planOne}
	case record.RefuseNothingToApply:
		return Refusal{"There is nothing to apply: each plan is applied already or has no changes.",
			"To look again, comment `/plan`."}
	case record.RefuseOutsideRollback:
		return Refusal{markdown.Code(no.Root) + " is no part of the rollback on show.",
			"Apply the rollback first, or drop it with `/plan`."}
	}
	return Refusal{}
}

func noSuchRoot(no record.Refusal) string {
	choices := "Choose from " + markdown.Codes(no.Roots) + "."
	if len(no.Roots) == 0 {
		choices = "There is none to choose from."
	}
	return "There is no root " + typed(no.Subject) + " here. " + choices
}

// planRefusal words the refusals of /plan, /forget and /import.
func planRefusal(no record.Refusal) Refusal {
	root := markdown.Code(no.Root)
	switch no.Kind {
	case record.RefuseUnreadCommit:
		return Refusal{"The commit " + markdown.Code(Short(no.Subject)) + " may have arrived after this command was written.",
			"Read it, then comment `/plan` again."}
	case record.RefuseUnvouched:
		return Refusal{"No writer has asked for a plan of this commit yet.", "Read it, and comment `/plan` first."}
	case record.RefuseSharedDestroy:
		return Refusal{
			"The state of " + root + " is also that of " + markdown.Codes(no.Roots) + ", so a destroy would end what is managed there.",
			"A root that moved needs no destroy. To end some of its resources, take them out of the code that remains."}
	case record.RefuseRootMoved:
		return Refusal{"The code of " + root + " is removed.", "Plan " + markdown.Codes(no.Roots) + " instead."}
	case record.RefuseRootRemoved:
		return Refusal{"The code of " + root + " is removed.",
			"To destroy what it leaves behind, comment " + markdown.Code(destroyLine(no.Root)) + "."}
	case record.RefuseDestroyNeedsRoot:
		return Refusal{"`--destroy` needs the root's name.", "Write `/plan ROOT --destroy`."}
	case record.RefuseReplaceNeedsRoot:
		return Refusal{"`--replace` needs one root, and there are " + markdown.Codes(no.Roots) + ".",
			"Write `/plan ROOT --replace ADDRESS`."}
	case record.RefuseTargetNeedsRoot:
		return Refusal{"`--target` needs one root, and there are " + markdown.Codes(no.Roots) + ".",
			"Write `/plan ROOT --target ADDRESS`."}
	case record.RefuseNotAnAddress:
		return Refusal{typed(no.Subject) + " is not a resource's address.", "Copy it from the summary, with its module and index."}
	case record.RefuseDestroysRoot:
		return Refusal{"The plan of " + root + " destroys the whole root.",
			"Keep the root, take the resources out of its code, and comment `/plan`."}
	case record.RefuseRootInUse:
		return Refusal{"An apply of " + root + " may be running.", "Wait for its outcome or `/cancel` it, then ask again."}
	case record.RefuseNoPlanToForget:
		return Refusal{root + " has no plan yet whose destroy could become a forget.", "Ask again when the summary shows one."}
	case record.RefuseForgetReplaced:
		return Refusal{typed(no.Subject) + " is replaced, and only what has left the code can be forgotten.",
			"To keep it managed, follow the way out in the summary. Else take it out of the code or rename it there, push, and ask again."}
	case record.RefuseNotDestroyed:
		return Refusal{"The plan of " + root + " does not destroy " + typed(no.Subject) + ".",
			"Copy the address from the summary. What is still in the code has to be taken out first."}
	}
	return Refusal{}
}

// repairRefusal words the refusals of /cancel, /release, /untaint and /force-unlock.
func (r Reader) repairRefusal(no record.Refusal) Refusal {
	root, noun := markdown.Code(no.Root), r.Dialect.Noun
	switch no.Kind {
	case record.RefuseNothingToCancel:
		return Refusal{"No apply or plan of this " + noun + " is running or waiting.",
			"If another one is in the way, comment `/cancel` there."}
	case record.RefuseApplyRunning:
		return Refusal{"An apply of this " + noun + " is running.",
			"Wait for its outcome or `/cancel` it, then comment `/release` again."}
	case record.RefuseHoldsNothing:
		return Refusal{"This " + noun + " holds no root.", "If another one is in the way, comment `/release` there."}
	case record.RefuseStateInUse:
		return Refusal{root + " is in use by " + r.runOf("apply or restore", no.Other, no.User) + ".",
			"Wait for its outcome or `/cancel` it, then ask again."}
	case record.RefuseRepairElsewhere:
		return Refusal{root + " is held by " + r.link(no.Other) + ".", "Give the command there."}
	case record.RefuseOtherState:
		return Refusal{"The plan of " + root + " is on another state than the reviewed code has.",
			"Give the command where the root's backend is left alone, after `/plan ROOT` there."}
	}
	return Refusal{}
}

// rollbackRefusal words the refusals of /rollback.
func (r Reader) rollbackRefusal(no record.Refusal) Refusal {
	branch, noun := markdown.Code(no.Subject), r.Dialect.Noun
	switch no.Kind {
	case record.RefuseNothingToRollBack:
		return Refusal{"Nothing of this " + noun + " is applied, so there is nothing to roll back.", "To give it up, close it."}
	case record.RefuseNoCodeToRollBack:
		return Refusal{"Neither this branch nor its target has the code of " + markdown.Code(no.Root) + ".",
			"Push that code again, then comment `/rollback`."}
	case record.RefuseRenamedRollback:
		return Refusal{"The target branch has the state of " + markdown.Code(no.Root) + " under the name " + branch + ".",
			"Undo the change in this " + noun + "'s code, push, and comment `/apply`."}
	case record.RefuseMovedRollback:
		return Refusal{"On the target branch " + markdown.Code(no.Root) + " has another state, " +
			"so a rollback would not reach what was applied from here.",
			"Keep the root's backend and workspace, and undo the rest of the change in this " + noun + "'s code. " +
				"Then push, and comment `/apply`."}
	case record.RefusePartialRevert:
		return Refusal{"A merged " + noun + " is reverted as a whole.",
			"Write `/rollback` without a root, and take out of the revert what should stay."}
	case record.RefuseRevertConflict:
		if len(no.Names) > 0 {
			branch += " in " + markdown.Codes(no.Names)
		}
		return Refusal{"The revert conflicts with later changes to " + branch + ".",
			"Revert those first and comment `/rollback` again, or run `git revert` yourself and resolve the conflict."}
	case record.RefuseNothingToRevert:
		return Refusal{"Nothing is left to revert: " + branch + " no longer has these changes.",
			"If the infrastructure still has them, comment `/plan ROOT` on an open " + noun + "."}
	case record.RefuseBranchTaken:
		return Refusal{"The branch " + branch + " exists, and planwarden did not make its last commit.",
			"Delete or rename it, then comment `/rollback` again."}
	case record.RefuseRevertFailed:
		return Refusal{"No revert could be opened:\n\n" + quoted(no.Cause),
			"Fix the cause and comment `/rollback` again, or run `git revert` yourself."}
	}
	return Refusal{}
}
