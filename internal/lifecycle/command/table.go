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

// Name is a command's name, in lower case.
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

// Rights says who may give a command. The zero value is the strictest, so a row that omits Rights is safe.
type Rights int

// The rights.
const (
	Appliers Rights = iota
	// AppliersAtTheGate is Appliers for /apply. Its gates ask the forge for the rights each time that they are checked.
	AppliersAtTheGate
	// NamedWaivers are the users with write access whom the server's `waivers` names.
	NamedWaivers
	Writers
	Anyone
)

// Needs returns the access that the commenter must have when the command is read.
func (r Rights) Needs() gate.Access {
	switch r {
	case Anyone, AppliersAtTheGate:
		return gate.ReadAccess
	case Writers, NamedWaivers:
		return gate.WriteAccess
	}
	return gate.ApplyAccess
}

// Spec defines a command: its syntax, its rights, its help and its handler.
type Spec struct {
	Name   Name
	Rights Rights
	Usage  string
	// Does is the help text, in Markdown.
	Does string
	// Offered, unless nil, reports whether a repository's help lists the command.
	Offered func(config.Repo) bool

	// takes is the kind of the arguments. count is how many subjects the command needs, or 0 for one or more. With
	// a count, optional is how many more it may have.
	takes           arguments
	count, optional int
	flags           []string
	// handle carries out the command, or returns why it is refused.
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
		Does: "Plans again. Name a root module to plan only that one, even if it has not changed. " +
			"`--replace` rebuilds one resource, `--target` plans only the named resources, " +
			"and `--destroy` destroys every resource in a root.",
	},
	{
		Name: Apply, Rights: AppliersAtTheGate, handle: handleApply,
		takes: rootNames, flags: []string{"confirm", "no-backup", "emergency", "in-window"},
		Usage: "/apply [ROOT…] [--confirm FINGERPRINT] [--no-backup] [--emergency REASON]",
		Does:  "Applies the plans in the summary. A destroy or a replace needs the fingerprint from the summary.",
	},
	{
		Name: Cancel, Rights: Appliers, handle: handleCancel,
		Usage: "/cancel",
		Does:  "Stops the applies and plans that were started here. A running apply saves its state before it stops.",
	},
	{
		Name: Release, Rights: Appliers, handle: handleRelease,
		Usage: "/release",
		Does:  "Ends the holds on the roots that were applied here, so that others can apply them.",
	},
	{
		Name: Rollback, Rights: Writers, handle: handleRollback,
		takes: rootNames,
		Usage: "/rollback [ROOT…]",
		Does:  "Plans a return to the target branch's code, to undo an apply. After a merge, it opens a revert.",
	},
	{
		Name: Restore, Rights: Appliers, handle: handleRestore,
		takes: optionalSubjects, flags: []string{"root", "confirm"},
		Usage: "/restore [ADDRESS…] [--root ROOT] [--confirm FINGERPRINT]",
		Does:  "Restores missing VMs and containers from their backups, and puts them back in the state.",
	},
	{
		Name: Dismiss, Rights: Appliers, handle: handleDismiss,
		takes: subjects, flags: []string{"root", "reason"},
		Usage: "/dismiss ADDRESS… [--root ROOT] --reason TEXT",
		Does:  "Stops counting a resource as missing.",
	},
	{
		Name: Forget, Rights: Writers, handle: handleForget,
		takes: subjects, flags: []string{"root"},
		Usage: "/forget ADDRESS… [--root ROOT]",
		Does:  "Plans to remove a resource from the state instead of destroying it. A VM or container keeps running.",
	},
	{
		Name: Import, Rights: Writers, handle: handleImport,
		takes: subjects, count: 2, flags: []string{"root"},
		Usage: "/import ADDRESS ID [--root ROOT]",
		Does:  "Plans the import of an existing resource, such as a restored VM.",
	},
	{
		Name: Untaint, Rights: Appliers, handle: handleUntaint,
		takes: subjects, count: 1, flags: []string{"root"},
		Usage: "/untaint ADDRESS [--root ROOT]",
		Does:  "Removes the taint from a resource, so that it is not replaced.",
	},
	{
		Name: ForceUnlock, Rights: Appliers, handle: handleForceUnlock,
		takes: subjects, count: 1, flags: []string{"root"},
		Usage: "/force-unlock ID [--root ROOT]",
		Does:  "Removes a state lock that a crashed OpenTofu or Terraform process left behind.",
	},
	{
		Name: Review, Rights: Writers, handle: handleReview,
		takes: freeText,
		Usage: "/review [TEXT]",
		Does:  "Opens a ticket that asks for a review of this change, with the summary attached.",
	},
	{
		Name: Incident, Rights: Writers, handle: handleIncident,
		takes: freeText,
		Usage: "/incident [TEXT]",
		Does:  "Opens an incident ticket for a destroy that should not have happened.",
	},
	{
		Name: Change, Rights: Writers, handle: handleChange,
		takes:   freeText,
		Usage:   "/change [TEXT]",
		Does:    "Opens a change ticket for the plans in the summary. It must be approved in iTop before `/apply`.",
		Offered: func(repo config.Repo) bool { return repo.Changes() != nil },
	},
	{
		Name: Waive, Rights: NamedWaivers, handle: handleWaive,
		takes: subjects, count: 1, optional: 1, flags: []string{"root", "reason"},
		Usage:   "/waive RULE [ADDRESS] [--root ROOT] --reason TEXT",
		Does:    "Waives one `block` finding, for this plan only. The server's configuration says who may do this.",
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
