package source

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Ignored reports whether a .gitignore file of the repository keeps the file at name out of git.
func (m *Module) Ignored(name string) bool {
	if m == nil {
		return false
	}
	ignored := false
	parts := strings.Split(name, "/")
	for i := range parts {
		text, _ := m.repo.read(path.Join(path.Join(parts[:i]...), ".gitignore"))
		for line := range strings.Lines(string(text)) {
			pattern, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
			if ignores(pattern, path.Join(parts[i:]...)) {
				ignored = !negated
			}
		}
	}
	return ignored
}

// braces escapes { and }, which are plain characters in a .gitignore file.
var braces = strings.NewReplacer("{", `\{`, "}", `\}`)

func ignores(pattern, name string) bool {
	if pattern == "" || pattern[0] == '#' {
		return false
	}
	pattern, folderOnly := strings.CutSuffix(braces.Replace(pattern), "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	pattern = strings.TrimPrefix(pattern, "/")
	return !folderOnly && doublestar.MatchUnvalidated(pattern, name) ||
		doublestar.MatchUnvalidated(pattern+"/**/*", name)
}
