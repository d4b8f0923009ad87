package command

import (
	"fmt"
	"path"
	"slices"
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
		if strings.HasPrefix(line, "    ") || strings.HasPrefix(strings.TrimLeft(line, " "), "\t") || strings.HasPrefix(strings.TrimSpace(line), "`") {
			return ""
		}
		return line
	}
	return ""
}

// Written returns the line that holds a command, for the record.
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

// Resolve matches the roots that someone named against the known ones. The
// mistake, unless empty, says in Markdown which name fits none.
func Resolve(named, known []string) (roots []string, mistake string) {
	for _, name := range named {
		clean := path.Clean(strings.TrimSuffix(name, ","))
		matches := []string{clean}
		if !slices.Contains(known, clean) {
			matches = slices.DeleteFunc(slices.Clone(known), func(k string) bool { return !strings.EqualFold(k, clean) })
		}
		if len(matches) != 1 {
			return nil, fmt.Sprintf("There is no root %s here. %s", quote(name), choices(known))
		}
		if !slices.Contains(roots, matches[0]) {
			roots = append(roots, matches[0])
		}
	}
	return roots, ""
}

func choices(known []string) string {
	if len(known) == 0 {
		return "There is none to choose from."
	}
	return "Choose from " + markdown.Codes(known) + "."
}

// ApplyLine writes the /apply of some roots, or of all when none is named.
func ApplyLine(roots []string, fingerprint string) string {
	if fingerprint == "" {
		return line(Apply, roots)
	}
	return line(Apply, roots) + " --confirm " + fingerprint
}

// DestroyLine writes the /plan that destroys a root.
func DestroyLine(root string) string { return line(Plan, []string{root}) + " --destroy" }

// UnlockLine writes the /force-unlock of a root's state.
func UnlockLine(id, root string) string { return line(ForceUnlock, []string{id, "--root", root}) }

func line(name Name, roots []string) string {
	words := []string{"/" + string(name)}
	for _, root := range roots {
		if strings.ContainsFunc(root, unicode.IsSpace) || strings.ContainsAny(root, "'`") {
			root = `"` + root + `"`
		}
		words = append(words, root)
	}
	return strings.Join(words, " ")
}
