package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// RestoreWords is what the page of a /restore has in common with its reply.
type RestoreWords struct {
	// Guests says in plain text how far each guest has come, in the order of the restore's.
	Guests []string
	// Notes is Markdown: what is in the way, what failed, and what is left to do.
	Notes string
}

// RestoreWords words a run that has a Restore.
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

// Remedy says how a missing or tainted resource is put right. Its commands are for the request that caused it.
type Remedy struct {
	// Cause is plain text.
	Cause string
	// Command brings it back, or is empty if none can. Advice is the Markdown that leads up to it.
	Advice, Command string
}

var causeSentences = map[record.MissingCause]string{
	record.NotReplaced: "It was destroyed, and its replacement is not complete.",
	record.MayBeGone:   "Its destroy began, and nobody knows how far it came.",
	record.Mistaken:    "An incident calls its destroy a mistake.",
}

// MissingRemedy is the remedy for a missing resource. hasSnapshot is true when its run kept a copy of the state.
func MissingRemedy(m record.Missing, hasSnapshot bool) Remedy {
	remedy := Remedy{Cause: causeSentences[m.Cause]}
	if hasArchive(m) && hasSnapshot {
		remedy.Advice = "To bring it back from its backup, comment:"
		remedy.Command = restoreLine([]record.Missing{m})
		return remedy
	}
	remedy.Advice = "planwarden cannot restore it, so follow the steps in its ticket. To give it up, comment " +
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
