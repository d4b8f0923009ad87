package command

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Given is a command that has not been handled yet.
type Given struct {
	Command
	Comment forge.Comment
	// Rights are the commenter's rights, up to the level that Needs returns. Trouble, unless empty, is why they
	// could not be read from the forge.
	Rights  gate.Rights
	Trouble string
	// MayWaive is true when the server's `waivers` names the commenter. Pusher is the user who pushed the head.
	// Both are set only for a command with the rights NamedWaivers.
	MayWaive bool
	Pusher   forge.User
}

// Reading is what else was read from the forge together with the commands.
type Reading struct {
	At   time.Time
	Code plans.Code
	// Pushed is true when the head is new in this reading.
	Pushed bool
}

// Read returns the command in a comment, if it has one. hide removes secrets from the parts that are only quoted back.
func Read(comment forge.Comment, repo config.Repo, hide func(string) string) (Given, bool) {
	parse := Parse
	if repo.AtlantisCommands {
		parse = ParseAtlantis
	}
	cmd, ok := parse(comment.Body)
	if cmd.Emergency != "" || cmd.Reason != "" || cmd.Mistake != nil {
		// Parsing may have cut a secret short, and hide would not find the rest. So hide first, and parse again.
		hidden, _ := parse(hide(comment.Body))
		if cmd.Mistake != nil {
			cmd.Mistake = cmp.Or(hidden.Mistake, cmd.Mistake)
		} else {
			cmd.Emergency = cmp.Or(hidden.Emergency, hide(cmd.Emergency))
			cmd.Reason = cmp.Or(hidden.Reason, hide(cmd.Reason))
		}
	}
	return Given{Command: cmd, Comment: comment}, ok
}

// Needs returns the access that the commenter must have.
func (g Given) Needs() gate.Access {
	if g.Mistake != nil {
		return gate.ReadAccess
	}
	spec, _ := Lookup(g.Name)
	return spec.Rights.Needs()
}

// NeedsWaiverRights reports whether MayWaive and Pusher must be known.
func (g Given) NeedsWaiverRights() bool {
	spec, _ := Lookup(g.Name)
	return g.Mistake == nil && spec.Rights == NamedWaivers
}

// Handle carries out a command, or replies with the reasons for refusing it.
func Handle(tx *lifecycle.Tx, g Given, seen Reading) {
	id := g.Comment.ID
	author := g.Comment.Author.Login
	excess := countCommand(tx, g)
	if excess > 1 {
		return
	}
	outbox.Want(tx, fmt.Sprint("reaction:", id), record.Want{Reaction: id})
	line := Written(tx.Hide(g.Comment.Body))
	tx.Audit(record.Audit{Actor: author, Comment: id, Event: record.EventCommand, Detail: line})
	refusals := []record.Refusal{{Kind: record.RefuseTooFast, User: author, Limit: tx.Config.Limits.CommandsPerMinute}}
	if excess < 1 {
		refusals = carryOut(tx, g, seen)
	}
	if len(refusals) > 0 {
		outbox.Refuse(tx, author, id, string(g.Name), refusals)
	}
}

// countCommand counts a command, and returns by how many commands its author exceeds the limit for one minute. It
// uses the times at which commands were written, so a backlog after an outage does not exceed the limit.
func countCommand(tx *lifecycle.Tx, g Given) (excess int) {
	if g.Name == Cancel && g.Mistake == nil && g.Rights.Access >= g.Needs() {
		return 0
	}
	limit := tx.Config.Limits.CommandsPerMinute
	written := tx.Records.Commands(tx.Ref.Forge, g.Comment.Author)
	old := func(at time.Time) bool { return g.Comment.Created.Sub(at).Abs() >= time.Minute }
	*written = slices.DeleteFunc(*written, old)
	count := len(*written) + 1
	if count <= limit+1 {
		*written = append(*written, g.Comment.Created)
	}
	return count - limit
}

func carryOut(tx *lifecycle.Tx, g Given, seen Reading) []record.Refusal {
	switch {
	case g.Comment.Edited || *tx.Records.Edited(tx.Ref, g.Comment.ID):
		// Someone else may have edited it. On GitLab, an emoji reaction can also look like an edit.
		return record.Refuse(record.RefuseEdited)
	case g.Mistake != nil:
		return []record.Refusal{*g.Mistake}
	case seen.At.Sub(g.Comment.Created) > lifecycle.MaxCommandAge:
		return record.Refuse(record.RefuseLate)
	case tx.Repo.Broken != "" && g.Name != Cancel:
		return []record.Refusal{{Kind: record.RefuseObstacle, Obstacle: &record.Obstacle{Kind: record.BrokenSettings}}}
	case g.Trouble != "":
		return []record.Refusal{{Kind: record.RefuseError, Cause: g.Trouble}}
	}
	if barred := g.Rights.Barred(g.Comment.Author, g.Needs(), tx.Repo); len(barred) > 0 {
		return barred
	}
	if refusals := gate.RequestRefusals(tx.Request()); g.Place != (Place{}) && len(refusals) > 0 {
		return refusals
	}
	if g.Place != (Place{}) {
		root, refusals := g.Place.root(seen.Code)
		if len(refusals) > 0 {
			return refusals
		}
		g.Roots = append(slices.Clip(g.Roots), root)
	}
	spec, _ := Lookup(g.Name)
	return spec.handle(tx, g, seen)
}

// barredFrom returns why the commenter may not act on the states of some of the request's roots.
func (g Given) barredFrom(tx *lifecycle.Tx, affected func(*record.Root) bool) (refusals []record.Refusal) {
	for _, root := range sets.Filter(tx.Request().Roots, affected) {
		refusals = append(refusals, g.Rights.BarredFrom(g.Comment.Author, root.Path, root.Ownership, tx.Repo)...)
	}
	return refusals
}

func (g Given) reply(tx *lifecycle.Tx, reply record.Reply) { outbox.Reply(tx, g.Comment.ID, reply) }

func handleHelp(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	g.reply(tx, record.Reply{Kind: record.ReplyHelp})
	return nil
}
