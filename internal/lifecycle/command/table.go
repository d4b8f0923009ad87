// Package command reads the commands that people write in comments, and carries them out.
// Each is one row of Table.
package command

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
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
	Restore     Name = "restore"
	Dismiss     Name = "dismiss"
	Forget      Name = "forget"
	Import      Name = "import"
	Untaint     Name = "untaint"
	ForceUnlock Name = "force-unlock"
	Review      Name = "review"
	Incident    Name = "incident"
	Change      Name = "change"
	Waive       Name = "waive"
	Help        Name = "help"
)

// Rights says who may give a command. The zero value is the strictest, so a row cannot lack them.
type Rights int

// The rights.
const (
	Appliers Rights = iota
	// AppliersAtTheGate is Appliers for /apply, whose gates ask the forge each time that they are passed.
	AppliersAtTheGate
	// NamedWaivers are the writers whom the server's `waivers` names.
	NamedWaivers
	Writers
	Anyone
)

// Needs returns the access that the commenter must have as the command is read.
func (r Rights) Needs() gate.Access {
	switch r {
	case Anyone, AppliersAtTheGate:
		return gate.ReadAccess
	case Writers, NamedWaivers:
		return gate.WriteAccess
	}
	return gate.ApplyAccess
}

// Spec is all that there is to know about a command.
type Spec struct {
	Name   Name
	Rights Rights
	Usage  string
	// Does is the help, in Markdown.
	Does string
	// Offered, unless nil, tells the repositories in whose help it appears.
	Offered func(config.Repo) bool

	// takes is what its arguments are, and count how many subjects it needs, or 0 for one or more.
	// With a count, optional is how many more it may have.
	takes           arguments
	count, optional int
	flags           []string
	// handle carries the command out, or returns why it cannot be.
	handle func(*lifecycle.Tx, Given, Reading) []record.Refusal
}

type arguments int

const (
	nothing arguments = iota
	rootNames
	subjects
	optionalSubjects
	freeText
)

// Table lists the commands in the order that help shows them.
var Table = []Spec{
	{
		Name: Plan, Rights: Writers, handle: handlePlan,
		takes: rootNames, flags: []string{"destroy", "replace", "target"},
		Usage: "/plan [ROOT…] [--destroy] [--replace ADDRESS] [--target ADDRESS]",
		Does: "Plans again. Name a root to plan it alone, touched or not. " +
			"`--replace` rebuilds one resource, `--target` plans only some, and `--destroy` destroys every resource in a root.",
	},
	{
		Name: Apply, Rights: AppliersAtTheGate, handle: handleApply,
		takes: rootNames, flags: []string{"confirm", "no-backup", "emergency", "in-window"},
		Usage: "/apply [ROOT…] [--confirm FINGERPRINT] [--no-backup] [--emergency REASON]",
		Does:  "Applies the plans on show. A destroy or a replace needs the fingerprint from the summary.",
	},
	{
		Name: Cancel, Rights: Appliers, handle: handleCancel,
		Usage: "/cancel",
		Does:  "Stops this request's applies and plans. A running engine is interrupted, and saves its state.",
	},
	{
		Name: Release, Rights: Appliers, handle: handleRelease,
		Usage: "/release",
		Does:  "Gives up the roots that this request has held since it was applied.",
	},
	{
		Name: Rollback, Rights: Writers, handle: handleRollback,
		takes: rootNames,
		Usage: "/rollback [ROOT…]",
		Does:  "Plans the way back to the target branch's code. After a merge, it opens a revert.",
	},
	{
		Name: Restore, Rights: Appliers, handle: handleRestore,
		takes: optionalSubjects, flags: []string{"root", "confirm"},
		Usage: "/restore [ADDRESS…] [--root ROOT] [--confirm FINGERPRINT]",
		Does:  "Brings missing guests back from their backups, and puts them back in the state.",
	},
	{
		Name: Dismiss, Rights: Appliers, handle: handleDismiss,
		takes: subjects, flags: []string{"root", "reason"},
		Usage: "/dismiss ADDRESS… [--root ROOT] --reason TEXT",
		Does:  "Gives a missing resource up.",
	},
	{
		Name: Forget, Rights: Writers, handle: handleForget,
		takes: subjects, flags: []string{"root"},
		Usage: "/forget ADDRESS… [--root ROOT]",
		Does:  "Turns a planned destroy into a forget, which leaves the guest running.",
	},
	{
		Name: Import, Rights: Writers, handle: handleImport,
		takes: subjects, count: 2, flags: []string{"root"},
		Usage: "/import ADDRESS ID [--root ROOT]",
		Does:  "Plans to adopt something that exists, such as a restored VM.",
	},
	{
		Name: Untaint, Rights: Appliers, handle: handleUntaint,
		takes: subjects, count: 1, flags: []string{"root"},
		Usage: "/untaint ADDRESS [--root ROOT]",
		Does:  "Marks a tainted resource as sound, so that it is not replaced.",
	},
	{
		Name: ForceUnlock, Rights: Appliers, handle: handleForceUnlock,
		takes: subjects, count: 1, flags: []string{"root"},
		Usage: "/force-unlock ID [--root ROOT]",
		Does:  "Frees a state lock that a dead engine left.",
	},
	{
		Name: Review, Rights: Writers, handle: handleReview,
		takes: freeText,
		Usage: "/review [TEXT]",
		Does:  "Opens a request for a review of this change, with the summary attached.",
	},
	{
		Name: Incident, Rights: Writers, handle: handleIncident,
		takes: freeText,
		Usage: "/incident [TEXT]",
		Does:  "Opens an incident, for a destroy that should not have happened.",
	},
	{
		Name: Change, Rights: Writers, handle: handleChange,
		takes:   freeText,
		Usage:   "/change [TEXT]",
		Does:    "Opens a change ticket for the plans on show. `/apply` then needs its approval in iTop.",
		Offered: func(repo config.Repo) bool { return repo.Changes() != nil },
	},
	{
		Name: Waive, Rights: NamedWaivers, handle: handleWaive,
		takes: subjects, count: 1, optional: 1, flags: []string{"root", "reason"},
		Usage:   "/waive RULE [ADDRESS] [--root ROOT] --reason TEXT",
		Does:    "Lifts one finding that blocks, for this plan only. The server names who may.",
		Offered: func(repo config.Repo) bool { return repo.Waivers != nil },
	},
	{
		Name: Help, Rights: Anyone, handle: handleHelp,
		Usage: "/help",
		Does:  "Shows this list.",
	},
}

// Lookup returns the row of the command with a name.
func Lookup(name Name) (Spec, bool) {
	i := slices.IndexFunc(Table, func(s Spec) bool { return s.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return Table[i], true
}
