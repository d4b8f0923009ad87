package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// Alias shows a folder at a second path, in one mount namespace. So jobs that run side by side,
// each in its own folder, can all work at one path. The zero Alias does nothing.
type Alias struct {
	// Actual is the folder, and Shown the empty folder that it is mounted on. Neither has a link in its path.
	Actual, Shown string
}

// AliasFor returns the alias that shows dir at the host's AliasDir. It is zero where there are no namespaces.
func (h *Host) AliasFor(dir string) Alias {
	if h.aliasDir == "" || !h.usesNamespaces() {
		return Alias{}
	}
	// Its parent is left for the service to make, since a command may be run by another user.
	if err := os.Mkdir(h.aliasDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return Alias{}
	}
	return Alias{Actual: resolve(dir), Shown: resolve(h.aliasDir)}
}

// Show returns the path by which a command knows one of the host's. Any path outside the folder stays as it is.
func (a Alias) Show(path string) string {
	if a == (Alias{}) {
		return path
	}
	if resolved := resolve(path); paths.Within(a.Actual, resolved) {
		return a.Shown + resolved[len(a.Actual):]
	}
	return path
}

// Reveal returns the host's path for one that a command has named.
func (a Alias) Reveal(path string) string {
	if a == (Alias{}) || !paths.Within(a.Shown, path) {
		return path
	}
	return a.Actual + path[len(a.Shown):]
}

// Extend returns the rules, with a second one for each path that the alias shows.
func (a Alias) Extend(rules []Rule) []Rule {
	extended := slices.Clone(rules)
	for _, rule := range rules {
		if shown := a.Show(rule.Path); shown != rule.Path {
			extended = append(extended, Rule{shown, rule.Access})
		}
	}
	return extended
}
