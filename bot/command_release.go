package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

func (c change) releaseOrder(o order) []record.Refusal {
	noun := c.forge.Dialect().Noun
	if c.applyRunning() {
		return []record.Refusal{{Reason: "An apply of this " + noun + " is running.", Remedy: "Wait for its outcome or `/cancel` it, then comment `/release` again."}}
	}
	if !c.letGo(o.comment.Author.Login) {
		return []record.Refusal{{Reason: "This " + noun + " holds no root.", Remedy: "If another one is in the way, comment `/release` there."}}
	}
	c.reply(o.comment.ID, message.Released(c.request.Changed, c.forge.Dialect()))
	return nil
}

// Release ends a request's holds as /release does, even in a repository that is
// gone or no longer served. The refusal is plain text.
func (b *Bot) Release(ctx context.Context, ref record.Ref, actor string) (refusal string, err error) {
	s, err := b.scope(ctx, ref)
	if errors.Is(err, errUnserved) {
		s = b.offline(ref)
	} else if err != nil {
		return "", err
	}
	err = s.commit(ctx, func(c change) error {
		switch refusal = ""; {
		case c.applyRunning() && c.forge == nil:
			refusal = "an apply of this merge request has started: serve its repository again, so that the outcome is read"
		case c.applyRunning():
			refusal = "an apply of this merge request is running: wait for its outcome, or comment /cancel there"
		case c.forge == nil && len(c.request.Runs) > 0:
			// Nothing else would take these out of the lines in which other repositories wait.
			for _, id := range slices.Clone(c.request.Runs) {
				c.withdraw(c.run(id), "its repository is no longer served, and "+actor+" released it")
			}
			c.letGo(actor)
		case !c.letGo(actor):
			refusal = "this merge request holds no root"
		case c.forge != nil:
			name := fmt.Sprint("released:", c.request.LastRun)
			c.say(name, message.Released(c.request.Changed, c.forge.Dialect())+" This was asked for through the API.")
			c.tx.Wake(requestQueue, ref.Key())
		}
		return nil
	})
	return refusal, err
}

// letGo is a person's release, which also ends the hold of an apply whose outcome is unknown.
func (c change) letGo(actor string) bool {
	released := c.endHolds(c.request.Holds, true)
	for _, root := range c.request.Roots {
		// Only a run whose outcome is unknown keeps a root after its end.
		if root.Busy != 0 && !slices.Contains(c.request.Runs, root.Busy) {
			root.Busy, root.Inputs, released = 0, "", true
		}
	}
	if released {
		c.audit(forge.User{Login: actor}, 0, record.EventRelease, strings.Join(c.request.Changed, ", "))
	}
	return released
}
