// Package shell quotes words for a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

var needsNoQuotes = regexp.MustCompile(`^[\w./:@=+-]+$`)

// Quote returns the words, separated by spaces, in a form that a shell reads
// back unchanged. It quotes only those that need it.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if !needsNoQuotes.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
