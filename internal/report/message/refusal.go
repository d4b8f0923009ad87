package message

import (
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Refusal is one unmet condition and its remedy, both in Markdown.
type Refusal struct{ Reason, Remedy string }

// Refusals returns the reason and the remedy for each refusal.
func (r Reader) Refusals(refusals []record.Refusal) []Refusal {
	worded := make([]Refusal, len(refusals))
	for i, refusal := range refusals {
		worded[i] = r.refusal(refusal)
	}
	return worded
}

func (r Reader) refusal(refusal record.Refusal) Refusal {
	// Each of these returns no Reason for the kinds that it does not know.
	explainers := []func(record.Refusal) Refusal{
		syntaxRefusal, r.commandRefusal, r.rootRefusal, r.eligibilityRefusal, r.readinessRefusal, r.approvalRefusal,
		runRefusal, planRefusal, r.repairRefusal, r.rollbackRefusal, r.restoreRefusal,
		r.changeRefusal, scheduleRefusal, r.waiverRefusal,
	}
	for _, explain := range explainers {
		if words := explain(refusal); words.Reason != "" {
			return words
		}
	}
	return Refusal{Reason: refusal.Reason, Remedy: refusal.Remedy}
}

// refused is the reply to a command that was not carried out.
func (r Reader) refused(name string, refusals []record.Refusal) string {
	reply := paragraphs(refusedHeading(name), bulletRefusals(r.Refusals(refusals)))
	if name == string(command.Apply) {
		reply += "\n\nNothing was changed."
	}
	return reply
}

func refusedHeading(name string) string {
	return "### ⛔ " + markdown.Code(markdown.Cut("/"+name, 40)) + " was refused"
}

func bulletRefusals(refusals []Refusal) string {
	var items []string
	for _, refusal := range refusals {
		separator := " "
		if strings.HasPrefix(refusal.Remedy, "```") || strings.Contains(refusal.Reason, "\n") {
			separator = "\n\n"
		}
		item := strings.TrimSpace(refusal.Reason + separator + refusal.Remedy)
		items = append(items, "- "+strings.ReplaceAll(item, "\n", "\n  "))
	}
	return strings.Join(items, "\n")
}

// userInput quotes a word that a user wrote.
func userInput(word string) string { return markdown.Code(markdown.Cut(word, 200)) }

// errorCode quotes an error within a sentence.
func errorCode(cause string) string { return markdown.Code(markdown.Cut(cause, 500)) }
