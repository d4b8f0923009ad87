package command

import (
	"strings"

	"github.com/agext/levenshtein"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Command is a comment that is addressed to planwarden.
type Command struct {
	Name  Name
	Roots []string
	// Place selects one more root, unless it is zero.
	Place   Place
	Replace []string
	Target  []string
	Destroy bool

	Confirm  string
	NoBackup bool
	InWindow bool
	// Emergency is the reason that follows --emergency.
	Emergency string

	// Reason is why a resource is dismissed, or a finding waived.
	Reason string
	// Subjects are the addresses and IDs that a recovery command names, in order.
	Subjects []string
	// Text is all that follows /review, /incident or /change.
	Text string
	// Mistake, unless nil, says how the command is mistyped. The only other field that is then set is Name.
	Mistake *record.Refusal
}

// Parse reads the first line of a comment. It reports false when the comment is not for us.
func Parse(body string) (Command, bool) {
	words := split(firstLine(body))
	if len(words) == 0 {
		return Command{}, false
	}
	first := strings.ToLower(words[0])
	args := words[1:]
	word, slash := strings.CutPrefix(first, "/")
	switch {
	case word == "planwarden" && len(args) > 0:
		word = strings.ToLower(args[0])
		args = args[1:]
	case first == "/planwarden":
		word = string(Help)
	case !slash:
		return Command{}, false
	}

	name := Name(word)
	switch spec, known := Lookup(name); {
	case known && spec.takes == freeText:
		return Command{Name: name, Text: textAfter(body, name)}, true
	case known:
		return spec.parse(args), true
	case slash && nearest(word) != "":
		how := mistake(record.RefuseMisspelt, word)
		how.Names = []string{string(nearest(word))}
		return mistyped(name, how), true
	case first == "/planwarden":
		return mistyped(name, mistake(record.RefuseUnknownCommand, word)), true
	}
	return Command{}, false
}

// nearest returns the command that differs from a word by one letter, or "". Other bots have commands too, so it
// considers only the commands where an ignored typo would leave someone waiting.
func nearest(word string) Name {
	for _, name := range []Name{Apply, Restore, Dismiss} {
		if levenshtein.Distance(word, string(name), nil) == 1 {
			return name
		}
	}
	return ""
}

func mistake(kind record.RefusalKind, subject string) *record.Refusal {
	return &record.Refusal{Kind: kind, Subject: subject}
}

func mistyped(name Name, how *record.Refusal) Command {
	how.Command = string(name)
	return Command{Name: name, Mistake: how}
}
