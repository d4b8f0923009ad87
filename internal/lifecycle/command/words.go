package command

import (
	"strings"
	"unicode"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

var typography = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "\u200b", "", "\ufeff", "")

// firstLine returns the first line that is not blank, unless Markdown shows it as code.
func firstLine(body string) string {
	for line := range strings.Lines(typography.Replace(body)) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t")
		if indented || strings.HasPrefix(strings.TrimSpace(line), "`") {
			return ""
		}
		return line
	}
	return ""
}

// Written returns the line that holds a command, for the audit log.
func Written(body string) string { return markdown.Cut(markdown.Line(firstLine(body)), 500) }

// split cuts a line at blanks outside quotes. Unlike a shell it keeps the quotes
// inside a word, so that vm["web"] can be pasted as the summary shows it.
func split(line string) []string {
	var open rune
	words := strings.FieldsFunc(strings.TrimSpace(line), func(r rune) bool {
		switch {
		case r == open:
			open = 0
		case open == 0 && strings.ContainsRune("\"'`", r):
			open = r
		}
		return open == 0 && unicode.IsSpace(r)
	})
	for i := 1; i < len(words); i++ {
		words[i] = unquote(words[i])
	}
	return words
}

func unquote(word string) string {
	if n := len(word); n >= 2 && word[0] == word[n-1] && strings.ContainsRune("\"'`", rune(word[0])) {
		word = word[1 : n-1]
	}
	return strings.ReplaceAll(word, `\"`, `"`)
}
