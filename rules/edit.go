package rules

import (
	"regexp"
	"strings"
)

// These comments open a snippet, and say where its lines belong.
const (
	inResource  = "# in "
	inLifecycle = "# in its lifecycle block\n"
)

var oneMove = regexp.MustCompile(`^moved \{\n  from = .+\n  to   = (.+)\n\}$`)

// Edit is a finding's snippet, sorted by where it belongs. Only one of Move, Settings and IgnoreChanges is set.
type Edit struct {
	// Move is a moved block for the root module, and To the address that it leads to.
	Move, To string
	// Settings are new lines for the resource's block.
	Settings string
	// IgnoreChanges is the whole ignore_changes setting, for the resource's existing lifecycle block.
	IgnoreChanges string
}

// Edit returns the zero Edit unless the finding's snippet is an edit in one place.
func (f Finding) Edit() Edit {
	if move := oneMove.FindStringSubmatch(f.Snippet); move != nil {
		return Edit{Move: f.Snippet, To: move[1]}
	}
	heading, lines, _ := strings.Cut(f.Snippet, "\n")
	if !strings.HasPrefix(heading, inResource) {
		return Edit{}
	}
	switch before, setting, found := strings.Cut(lines, inLifecycle); {
	case !found:
		return Edit{Settings: lines}
	case before == "":
		return Edit{IgnoreChanges: setting}
	}
	return Edit{}
}
