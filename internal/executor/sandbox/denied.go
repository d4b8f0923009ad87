package sandbox

import (
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/planwarden/planwarden/internal/support/paths"
)

const (
	// namedPath is an absolute path in prose or in a JSON string.
	namedPath = `(?:^|[\s"'‘(=]|\\n)(/[^\s"'’\\:(),]+)`
	// searchedEnd is how much of a log is searched. Errors come last.
	searchedEnd = 128 << 10
)

// refusal matches the errors of programs that could not open a path. Git reports that the path is not a repository.
var refusal = regexp.MustCompile(namedPath + `[^/]{0,40}?(?:[Pp]ermission\s+denied|[Rr]ead-only\s+file\s+system` +
	`|does\s+not\s+appear\s+to\s+be\s+a\s+git|cannot\s+be\s+read)` +
	`|(?:Permission denied|Read-only file system): b?\\?['"](/[^'"\\]+)`)

// Denied returns the path that a failed process reports in its log, if the rules denied access to that path, or else
// "". The result is always an existing file or folder, so it is never a piece of a secret that looks like a path.
func Denied(log []byte, rules []Rule) string {
	for _, match := range refusal.FindAllSubmatch(log[max(0, len(log)-searchedEnd):], -1) {
		path := resolve(filepath.Clean(string(match[1]) + string(match[2])))
		isNew := !exists(path)
		if isNew {
			path = filepath.Dir(path)
		}
		covers := func(rule Rule) bool { return paths.Within(resolve(rule.Path), path) }
		switch {
		case slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Access == Write && covers(rule) }):
		case unix.Access(path, unix.W_OK) == nil,
			!isNew && unix.Access(path, unix.R_OK) == nil && !slices.ContainsFunc(rules, covers):
			return path
		}
	}
	return ""
}
