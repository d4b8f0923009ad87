package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// lateness is the age past which whoever wrote a command may no longer be watching.
const lateness = time.Hour

// order is a command that we have not handled yet.
type order struct {
	command.Command
	comment forge.Comment
	// barred lists why the commenter may not give this command.
	barred []record.Refusal
}

// orders picks the new commands from the comments. None of ours is among them,
// since none starts like a command.
func (s *scope) orders(ctx context.Context, seen *observation, report bool) (orders []order, err error) {
	type asker struct {
		id   int64
		acts bool
	}
	barred := map[asker][]record.Refusal{}
	for _, comment := range seen.comments {
		cmd, ok := command.Parse(comment.Body)
		if !ok || comment.Created.Before(seen.installed) || slices.Contains(seen.before.Seen, comment.ID) {
			continue
		}
		o := order{Command: s.discreet(cmd, comment.Body), comment: comment}
		// An /apply is judged later, on fresh facts.
		if who := (asker{comment.Author.ID, cmd.Name.Acts()}); cmd.Mistake == "" && cmd.Name != command.Apply && cmd.Name != command.Help {
			var asked bool
			if o.barred, asked = barred[who]; !asked {
				o.barred, err = s.bars(ctx, comment.Author, cmd.Name)
			}
			if err == nil {
				barred[who] = o.barred
			}
		}
		if err != nil && !report {
			return nil, err
		} else if err != nil {
			o.barred, err = []record.Refusal{message.Trouble(s.explain(err))}, nil
		}
		orders = append(orders, o)
	}
	return orders, nil
}

// discreet takes our secrets out of the parts of a command that are only repeated.
// They come from a second reading, since the first may have cut a secret short.
func (s *scope) discreet(cmd command.Command, body string) command.Command {
	hidden, _ := command.Parse(s.opts.Secrets.String(body))
	if cmd.Emergency != "" {
		cmd.Emergency = cmp.Or(hidden.Emergency, s.opts.Secrets.String(cmd.Emergency))
	}
	if cmd.Mistake != "" {
		cmd.Mistake = cmp.Or(hidden.Mistake, s.opts.Secrets.String(cmd.Mistake))
	}
	return cmd
}

// hide takes our secrets out of refusals, whose reasons may quote a command's arguments.
func (s *scope) hide(refusals []record.Refusal) []record.Refusal {
	refusals = slices.Clone(refusals)
	for i := range refusals {
		refusals[i].Reason = s.opts.Secrets.String(refusals[i].Reason)
	}
	return refusals
}

// obey carries out the new commands, in the order in which they were written.
func (c change) obey(seen *observation) {
	for _, comment := range seen.comments {
		c.request.Seen = setMember(c.request.Seen, comment.ID, true)
	}
	for _, o := range seen.orders {
		id, excess := o.comment.ID, c.excess(o)
		if excess > 1 {
			continue
		}
		c.want(fmt.Sprint("reaction:", id), record.Want{Reaction: id})
		c.audit(o.comment.Author, id, record.EventCommand, command.Written(c.opts.Secrets.String(o.comment.Body)))
		refusals := []record.Refusal{message.TooFast(o.comment.Author, c.opts.Config.Limits.CommandsPerMinute)}
		if excess < 1 {
			refusals = c.hide(c.carryOut(o, seen))
		}
		if len(refusals) > 0 {
			c.audit(o.comment.Author, id, string(record.Refused), message.Reasons(refusals))
			c.reply(id, message.Refusal(o.Name, refusals))
		}
	}
}

// excess counts a command, and returns by how many it is past its author's limit for a
// minute. It goes by when commands were written, so catching up after an outage is no flood.
func (c change) excess(o order) int {
	limit, written := c.opts.Config.Limits.CommandsPerMinute, c.tx.Commands(c.ref.Forge, o.comment.Author)
	*written = slices.DeleteFunc(*written, func(at time.Time) bool { return o.comment.Created.Sub(at).Abs() >= time.Minute })
	count := len(*written) + 1
	if o.Name == command.Cancel && len(o.barred) == 0 {
		return 0
	}
	if count <= limit+1 {
		*written = append(*written, o.comment.Created)
	}
	return count - limit
}

func (c change) carryOut(o order, seen *observation) []record.Refusal {
	switch {
	case o.comment.Edited || *c.tx.Edited(c.ref, o.comment.ID):
		// It may be someone else's edit. On GitLab it may also be no more than an emoji.
		return []record.Refusal{{Reason: "This comment was changed before planwarden read it, and an edited comment is no command.", Remedy: "If you mean it, write it in a new comment."}}
	case o.Mistake != "":
		return []record.Refusal{{Reason: o.Mistake}}
	case seen.at.Sub(o.comment.Created) > lateness:
		return []record.Refusal{{Reason: "This command reached planwarden over an hour after it was written.", Remedy: "If you still mean it, write it again."}}
	case o.Name == command.Help:
		c.reply(o.comment.ID, message.Help(c.repo.Approvals))
	case o.Name == command.Apply:
		c.enqueue(record.Run{ID: o.comment.ID, URL: o.comment.URL, Written: o.comment.Created, Actor: o.comment.Author, Roots: o.Roots, Confirm: o.Confirm, NoBackup: o.NoBackup, Emergency: o.Emergency})
	case len(o.barred) > 0:
		return o.barred
	case o.Name == command.Plan:
		return c.planOrder(o, seen)
	case o.Name == command.Release:
		return c.releaseOrder(o)
	case o.Name == command.Review || o.Name == command.Incident:
		return c.ticketOrder(o)
	case o.Name == command.Cancel:
		return c.cancelOrder(o)
	case o.Name == command.Rollback:
		return c.rollbackOrder(o, seen.survey)
	case o.Name == command.Forget || o.Name == command.Import:
		return c.wishOrder(o)
	case o.Name == command.Untaint || o.Name == command.ForceUnlock:
		return c.repairOrder(o)
	}
	return nil
}
