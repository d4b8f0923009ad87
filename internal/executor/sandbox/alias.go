package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// Alias mounts a folder at a second path, in one mount namespace. This lets concurrent jobs all work at the same path,
// although each has its own folder. The zero Alias does nothing.
type Alias struct {
	// Actual is the folder, and Shown is the empty folder that it is mounted on. Neither has a link in its path.
	Actual, Shown string
}

// AliasFor returns the alias that mounts dir at Options.AliasDir. The alias is zero if there are no namespaces.
func (h *Host) AliasFor(dir string) Alias {
	if h.aliasDir == "" || !h.usesNamespaces() {
		return Alias{}
	}
	// Only the service creates the parent folder, because another user may be running this command.
	if err := os.Mkdir(h.aliasDir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return Alias{}
	}
	return Alias{Actual: resolve(dir), Shown: resolve(h.aliasDir)}
}

// Show translates a path on the host to the path that a command sees. A path outside the folder is not changed.
func (a Alias) Show(path string) string { return a.show(path, resolver{}) }

func (a Alias) show(path string, links resolver) string {
	if a == (Alias{}) {
		return path
	}
	if resolved := links.resolve(path); paths.Within(a.Actual, resolved) {
		return a.Shown + resolved[len(a.Actual):]
	}
	return path
}

// Reveal translates a path that a command has reported to the path on the host.
func (a Alias) Reveal(path string) string {
	if a == (Alias{}) || !paths.Within(a.Shown, path) {
		return path
	}
	return a.Actual + path[len(a.Shown):]
}

// Extend returns the rules, and adds a copy with the translated path for each rule inside the aliased folder.
func (a Alias) Extend(rules []Rule) []Rule {
	extended := slices.Clone(rules)
	links := resolver{}
	for _, rule := range rules {
		if shown := a.show(rule.Path, links); shown != rule.Path {
			extended = append(extended, Rule{shown, rule.Access})
		}
	}
	return extended
}
