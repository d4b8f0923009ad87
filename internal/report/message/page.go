package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// RestoreWords holds the texts that the dashboard page of a /restore shares with its reply.
type RestoreWords struct {
	// Guests has the progress of each guest in plain text, in the same order as Restore.Guests.
	Guests []string
	// Notes is Markdown: what is in the way, what failed, and what is left to do.
	Notes string
}

// RestoreWords returns the texts for a run whose Restore is set.
func (r Reader) RestoreWords(run *record.Run) (words RestoreWords) {
	for _, guest := range run.Restore.Guests {
		words.Guests = append(words.Guests, guestProgress(guest, run))
	}
	var notes []string
	if run.Phase == record.Refused {
		notes = append(notes, list("**In the way**", displacedLines(run.Restore)))
	}
	notes = append(notes, faultNotes(run.Restore)...)
	words.Notes = paragraphs(append(notes, leftoverNote(run.Restore), r.skipped(run.Restore))...)
	return words
}

// Remedy says how to fix a missing or tainted resource. Its commands belong on the merge request that caused the
// problem.
type Remedy struct {
	// Cause is plain text.
	Cause string
	// Command brings the resource back, and is empty if no command can. Advice is the Markdown that introduces it.
	Advice, Command string
}

var causeSentences = map[record.MissingCause]string{
	record.NotReplaced: "It was destroyed, and its replacement is not complete.",
	record.MayBeGone:   "An apply began to destroy it, and the outcome is unknown.",
	record.Mistaken:    "An incident reports that it was destroyed by mistake.",
}

// MissingRemedy is the remedy for a missing resource. hasSnapshot is true when its run kept a copy of the state.
func MissingRemedy(m record.Missing, hasSnapshot bool) Remedy {
	remedy := Remedy{Cause: causeSentences[m.Cause]}
	if hasArchive(m) && hasSnapshot {
		remedy.Advice = "To bring it back from its backup, comment:"
		remedy.Command = restoreLine([]record.Missing{m})
		return remedy
	}
	remedy.Advice = "planwarden cannot restore it, so follow the steps in its ticket. To accept the loss, comment " +
		markdown.Code(dismissLine(m.Address, m.Root)) + "."
	return remedy
}

// TaintedRemedy is the remedy for a resource that a failed apply has left tainted.
func TaintedRemedy(address, root string) Remedy {
	return Remedy{
		Cause:   "Its creation did not finish, so the next apply replaces it.",
		Advice:  "If it works and you want to keep it, comment:",
		Command: commandLine(command.Untaint) + " " + address + " --root " + commandWord(root),
	}
}
