// Package command reads the commands that people write in comments.
package command

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Name is a command's word, in lower case.
type Name string

// The commands.
const (
	Plan        Name = "plan"
	Apply       Name = "apply"
	Cancel      Name = "cancel"
	Release     Name = "release"
	Rollback    Name = "rollback"
	Forget      Name = "forget"
	Import      Name = "import"
	Untaint     Name = "untaint"
	ForceUnlock Name = "force-unlock"
	Review      Name = "review"
	Incident    Name = "incident"
	Help        Name = "help"
)

// Acts reports whether the command changes the infrastructure, a state or a
// lock, so that it takes the rights of an apply.
func (n Name) Acts() bool {
	return slices.Contains([]Name{Apply, Cancel, Release, Untaint, ForceUnlock}, n)
}

// Command is a comment that is addressed to planwarden.
type Command struct {
	Name    Name
	Roots   []string
	Replace []string
	Destroy bool

	Confirm  string
	NoBackup bool
	// Emergency is the reason that follows that flag.
	Emergency string

	// Subjects are the addresses and IDs that a recovery command names, in order.
	Subjects []string
	// Text is all that follows /review or /incident.
	Text string
	// Mistake, unless empty, says in Markdown why the command cannot be carried out.
	Mistake string
}

// Spec is a command's grammar and help.
type Spec struct {
	Name  Name
	Usage string
	Does  string
	// takes is what its arguments are, and count how many subjects it needs, or 0 for one or more.
	takes arguments
	count int
	flags []string
}

type arguments int

const (
	nothing arguments = iota
	rootNames
	subjects
	freeText
)

// Specs lists the commands in the order that help shows them.
var Specs = []Spec{
	{
		Name: Plan, Usage: "/plan [ROOT…] [--destroy] [--replace ADDRESS]", takes: rootNames, flags: []string{"destroy", "replace"},
		Does: "Plans again. Name a root to plan it alone, touched or not. `--replace` rebuilds one resource, and `--destroy` ends all of a root's.",
	},
	{
		Name: Apply, Usage: "/apply [ROOT…] [--confirm FINGERPRINT] [--no-backup] [--emergency REASON]", takes: rootNames, flags: []string{"confirm", "no-backup", "emergency"},
		Does: "Applies the plans on show. A destroy or a replace needs the fingerprint from the summary.",
	},
	{Name: Cancel, Usage: "/cancel", Does: "Stops this request's applies and plans. A running engine is interrupted, and saves its state."},
	{Name: Release, Usage: "/release", Does: "Gives up the roots that this request has held since it was applied."},
	{Name: Rollback, Usage: "/rollback [ROOT…]", takes: rootNames, Does: "Plans the way back to the target branch's code. After a merge, it opens a revert."},
	{Name: Forget, Usage: "/forget ADDRESS… [--root ROOT]", takes: subjects, flags: []string{"root"}, Does: "Turns a planned destroy into a forget, which leaves the guest running."},
	{Name: Import, Usage: "/import ADDRESS ID [--root ROOT]", takes: subjects, count: 2, flags: []string{"root"}, Does: "Plans to adopt something that exists, such as a restored VM."},
	{Name: Untaint, Usage: "/untaint ADDRESS [--root ROOT]", takes: subjects, count: 1, flags: []string{"root"}, Does: "Marks a tainted resource as sound, so that it is not replaced."},
	{Name: ForceUnlock, Usage: "/force-unlock ID [--root ROOT]", takes: subjects, count: 1, flags: []string{"root"}, Does: "Frees a state lock that a dead engine left."},
	{Name: Review, Usage: "/review [TEXT]", takes: freeText, Does: "Opens a request for a review of this change, with the summary attached."},
	{Name: Incident, Usage: "/incident [TEXT]", takes: freeText, Does: "Opens an incident, for a destroy that should not have happened."},
	{Name: Help, Usage: "/help", Does: "Shows this list."},
}

// Parse reads the first line of a comment. It reports false when the comment is not for us.
func Parse(body string) (Command, bool) {
	words := split(firstLine(body))
	if len(words) == 0 {
		return Command{}, false
	}
	first := strings.ToLower(words[0])
	word, slash := strings.CutPrefix(first, "/")
	args := words[1:]
	switch {
	case word == "planwarden" && len(args) > 0:
		word, args = strings.ToLower(args[0]), args[1:]
	case first == "/planwarden":
		word = string(Help)
	case !slash:
		return Command{}, false
	}

	name := Name(word)
	if i := slices.IndexFunc(Specs, func(s Spec) bool { return s.Name == name }); i >= 0 {
		if Specs[i].takes == freeText {
			return Command{Name: name, Text: textAfter(body, name)}, true
		}
		return Specs[i].parse(args), true
	}
	switch {
	case slash && levenshtein.Distance(word, string(Apply), nil) == 1:
		return Command{Name: name, Mistake: "There is no command " + markdown.Code("/"+word) + ". Did you mean `/apply`?"}, true
	case first == "/planwarden":
		return Command{Name: name, Mistake: "There is no command " + quote(word) + ". `/help` lists them."}, true
	}
	return Command{}, false
}
