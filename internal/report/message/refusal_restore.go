package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// restoreRefusal words the refusals of /restore and /dismiss.
func (r Reader) restoreRefusal(no record.Refusal) Refusal {
	subject := typed(no.Subject)
	byHand := "Follow the steps by hand in the incident. When it is back, or if you give it up, comment " +
		markdown.Code(dismissLine(no.Subject, no.Root)) + "."
	switch no.Kind {
	case record.RefuseNothingMissing:
		remedy := "If an apply destroyed something by mistake, comment `/incident` on its " + r.Dialect.Noun + "."
		if len(no.Names) > 0 {
			remedy = "To go back to a guest that an apply destroyed or replaced, write `/restore ADDRESS`. " +
				"Choose from " + markdown.Codes(no.Names) + "."
		}
		return Refusal{"Nothing is missing here.", remedy}
	case record.RefuseNotLost:
		return Refusal{subject + " is not among what was lost here.", "Choose from " + markdown.Codes(no.Names) + "."}
	case record.RefuseNoLongerMissing:
		return Refusal{subject + " is no longer missing: it came back, or was given up, while this command waited.",
			"If the summary shows something else as missing, comment `/restore` again."}
	case record.RefuseLostElsewhere:
		return Refusal{subject + " was lost by an apply in another repository, which shares this state.",
			"Ask whoever runs planwarden to give the command there."}
	case record.RefuseNoGuest:
		return Refusal{subject + " is no VM or container, so planwarden has no backup of it.", byHand}
	case record.RefuseNoArchive:
		return Refusal{"planwarden took no backup of " + subject + " before the apply.", byHand}
	case record.RefuseNoSnapshot:
		return Refusal{"planwarden has no copy of the state from before " + subject + " was lost.",
			"Restore the guest from its backup in Proxmox, and put its entry back from an earlier version of the state. " +
				"Do not import it: that can change or replace it. Then comment " + markdown.Code(dismissLine(no.Subject, no.Root)) + "."}
	case record.RefuseOverwrite:
		return r.overwriteRefusal(no, "the same `/restore` with "+markdown.Code("--confirm "+no.Fingerprint))
	}
	return Refusal{}
}

// overwriteRefusal words a restore that lacks a confirmation or approvals. line is what confirms it, in Markdown.
func (r Reader) overwriteRefusal(no record.Refusal, line string) Refusal {
	reason := "Another guest is in the way, so this restore needs a confirmation."
	switch {
	case no.Subject == no.Fingerprint:
		reason = "Another guest is in the way. You have confirmed that."
	case no.Subject != "":
		reason += " The fingerprint " + markdown.Code(no.Subject) + " is not the one for that guest."
	}
	short := no.Approvals
	if short == nil {
		return Refusal{reason, "If that guest may go, comment " + line + "."}
	}
	reason += fmt.Sprintf(" It also needs %s, and has %d.", wording.Count(short.Required, "approval"), short.Given)
	return Refusal{reason, "If that guest may go, ask someone else who may apply to comment " + line + ". " +
		"A new approval of an open " + r.Dialect.Noun + " counts too. Then give that command yourself."}
}

// RunRefusals words the refusals of a run, with the commands that fit that run.
func (r Reader) RunRefusals(run *record.Run) []Refusal {
	if run.Restore == nil {
		return r.Refusals(run.Refusals)
	}
	var worded []Refusal
	for _, no := range run.Refusals {
		if no.Backup != nil {
			// A restore has no --no-backup.
			fault := *no.Backup
			fault.Required = true
			no.Backup = &fault
		}
		words := r.refusal(no)
		words.Remedy = strings.ReplaceAll(words.Remedy, "`/apply`", "`/restore`")
		switch no.Kind {
		case record.RefuseOverwrite:
			line := restoreLine(lossesOf(run.Restore.Guests)) + " --confirm " + no.Fingerprint
			words = r.overwriteRefusal(no, markdown.Code(line))
		case record.RefuseUnsaved:
			words.Reason = "The state of the last apply to " + markdown.Code(no.Root) + " did not reach its backend."
			words.Remedy = "Push that state as its reply says, and comment `/plan`. Then comment `/restore` again."
		case record.RefuseHeld:
			words.Remedy += " Then comment `/restore` again."
		}
		worded = append(worded, words)
	}
	return worded
}
