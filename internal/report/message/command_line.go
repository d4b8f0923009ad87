package message

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
)

// applyLine returns the /apply command for some roots, or for all if roots is empty.
func applyLine(roots []string, fingerprint string) string {
	if fingerprint == "" {
		return commandLine(command.Apply, roots...)
	}
	return commandLine(command.Apply, roots...) + " --confirm " + fingerprint
}

// destroyLine returns the /plan command that destroys a root.
func destroyLine(root string) string { return commandLine(command.Plan, root, "--destroy") }

// unlockLine returns the /force-unlock command for a root's state.
func unlockLine(id, root string) string { return commandLine(command.ForceUnlock, id, "--root", root) }

func commandLine(name command.Name, words ...string) string {
	line := "/" + string(name)
	for _, word := range words {
		line += " " + commandWord(word)
	}
	return line
}

var quotedKey = regexp.MustCompile(`\["[^"]*"\]`)

// commandWord quotes an argument that the command parser would otherwise split.
func commandWord(word string) string {
	// The parser keeps the quotes of a key as in vm["web 1"], and splits nothing between them.
	bare := quotedKey.ReplaceAllString(word, "")
	if strings.ContainsFunc(bare, unicode.IsSpace) || strings.ContainsAny(bare, "'`") {
		return `"` + word + `"`
	}
	return word
}
