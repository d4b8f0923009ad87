package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// restoreRefusal explains the refusals of /restore and /dismiss.
func (r Reader) restoreRefusal(refusal record.Refusal) Refusal {
	subject := userInput(refusal.Subject)
	byHand := "Follow the steps by hand in the incident. When the resource is back, or to accept its loss, comment " +
		markdown.Code(dismissLine(refusal.Subject, refusal.Root)) + "."
	switch refusal.Kind {
	case record.RefuseNothingMissing:
		remedy := "If an apply destroyed something by mistake, comment `/incident` on its " + r.Dialect.Noun + "."
		if len(refusal.Names) > 0 {
			remedy = "If the guests work, do nothing. To return one to its backup from before an apply, " +
				"write `/restore ADDRESS`. Choose from " + markdown.Codes(refusal.Names) + "."
		}
		return Refusal{"Nothing is missing here.", remedy}
	case record.RefuseNotLost:
		return Refusal{
			subject + " is not one of the resources that were lost here.",
			"Choose from " + markdown.Codes(refusal.Names) + ".",
		}
	case record.RefuseNoLongerMissing:
		return Refusal{
			subject + " is no longer missing: it came back, or was dismissed, while this command waited.",
			"If the summary shows something else as missing, comment `/restore` again.",
		}
	case record.RefuseLostElsewhere:
		return Refusal{
			subject + " was lost by an apply in another repository, which shares this state.",
			"Ask planwarden's operator to comment the command there.",
		}
	case record.RefuseNoGuest:
		return Refusal{subject + " is not a VM or container, so planwarden has no backup of it.", byHand}
	case record.RefuseNoArchive:
		return Refusal{"planwarden took no backup of " + subject + " before the apply.", byHand}
	case record.RefuseNoSnapshot:
		return Refusal{
			"planwarden has no copy of the state from before " + subject + " was lost.",
			"Restore the guest from its backup in Proxmox, " +
				"and put its entry back from an earlier version of the state. " +
				"Do not import it: that can change or replace it. Then comment " +
				markdown.Code(dismissLine(refusal.Subject, refusal.Root)) + ".",
		}
	case record.RefuseOverwrite:
		return r.overwriteRefusal(refusal, "the same `/restore` with "+markdown.Code("--confirm "+refusal.Fingerprint))
	}
	return Refusal{}
}

// overwriteRefusal explains a restore that lacks a confirmation or approvals. line is the confirming command, in
// Markdown.
func (r Reader) overwriteRefusal(refusal record.Refusal, line string) Refusal {
	reason := "A guest is in the way, so this restore needs a confirmation."
	switch {
	case refusal.Subject == refusal.Fingerprint:
		reason = "A guest is in the way. You have confirmed that."
	case refusal.Subject != "":
		reason += " The fingerprint " + markdown.Code(refusal.Subject) + " does not match that guest."
	}
	short := refusal.Approvals
	if short == nil {
		return Refusal{reason, "If you accept that, comment " + line + "."}
	}
	reason += fmt.Sprintf(" It also needs %s, and has %d.", wording.Count(short.Required, "approval"), short.Given)
	if refusal.Subject == refusal.Fingerprint {
		return Refusal{
			reason,
			"Ask someone else who may apply to comment " + line + ". Your confirmation counts as an approval then. " +
				"Or get a new approval of an open " + r.Dialect.Noun + ", and repeat your command.",
		}
	}
	return Refusal{
		reason,
		"If you accept that, ask someone else who may apply to comment " + line + ". " +
			"A new approval of an open " + r.Dialect.Noun + " counts too. Then comment that command yourself.",
	}
}

// RunRefusals is like Refusals, but the remedies name the commands that fit the run, such as /restore.
func (r Reader) RunRefusals(run *record.Run) []Refusal {
	if run.Restore == nil {
		return r.Refusals(run.Refusals)
	}
	var worded []Refusal
	for _, refusal := range run.Refusals {
		if refusal.Backup != nil {
			// A restore has no --no-backup.
			fault := *refusal.Backup
			fault.Required = true
			refusal.Backup = &fault
		}
		words := r.refusal(refusal)
		words.Remedy = strings.ReplaceAll(words.Remedy, "`/apply`", "`/restore`")
		switch refusal.Kind {
		case record.RefuseOverwrite:
			line := restoreLine(lossesOf(run.Restore.Guests)) + " --confirm " + refusal.Fingerprint
			words = r.overwriteRefusal(refusal, markdown.Code(line))
		case record.RefuseUnsaved:
			words.Reason = "The state of the last apply to " + markdown.Code(refusal.Root) +
				" did not reach its backend."
			words.Remedy = "Push that state as the reply to that apply says, and comment `/plan`. " +
				"Then repeat your `/restore` command."
		case record.RefuseHeld:
			words.Remedy += " Then repeat your `/restore` command."
		}
		worded = append(worded, words)
	}
	return worded
}
