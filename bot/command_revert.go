package bot

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

const (
	revertEffect = "revert"
	// revertPrefix and a merged request's number name the branch of its revert.
	revertPrefix = "planwarden-revert-"
)

func (s *scope) revertBranch() string { return fmt.Sprint(revertPrefix, s.ref.Number) }

// revertOrder is /rollback on a merged request.
func (c change) revertOrder(o order) []record.Refusal {
	reversal := c.tx.Reversal(c.ref)
	switch {
	case len(o.Roots) > 0:
		return []record.Refusal{message.RevertWhole(c.forge.Dialect())}
	case reversal.Request != nil:
		c.reply(o.comment.ID, message.RevertExists(*reversal.Request, c.forge.Dialect()))
		return nil
	case len(reversal.Waiting) == 0:
		reversal.Asker, reversal.Asked = o.comment.Author, time.Now()
		c.want(revertEffect, record.Want{Revert: &record.Revert{Comment: o.comment.ID}})
	}
	reversal.Waiting, reversal.Troubled = append(reversal.Waiting, o.comment.ID), false
	return nil
}

// reverter returns who asked for this request, if it is one of our reverts. They are its true author.
func (c change) reverter() forge.User {
	suffix, ours := strings.CutPrefix(c.request.Facts.Source, revertPrefix)
	number, err := strconv.ParseInt(suffix, 10, 64)
	if !ours || err != nil || c.request.Facts.Fork {
		return forge.User{}
	}
	return c.tx.Reversal(c.ref.With(number)).Asker
}

func (c change) revertOpened(want *record.Revert, revert forge.Request) {
	reversal := c.tx.Reversal(c.ref)
	reversal.Request = &revert
	c.audit(reversal.Asker, want.Comment, record.EventRevert, revert.URL)
	c.answerRevert(message.RevertOpened(revert, c.forge.Dialect()))
	c.tx.Wake(requestQueue, c.ref.With(revert.Number).Key())
}

func (c change) refuseRevert(refusal record.Refusal) {
	reversal := c.tx.Reversal(c.ref)
	if len(reversal.Waiting) > 0 {
		c.audit(reversal.Asker, reversal.Waiting[0], string(record.Refused), refusal.Reason)
	}
	c.answerRevert(message.Refusal(command.Rollback, []record.Refusal{refusal}))
}

// answerRevert gives the last word to every /rollback that waits for it.
func (c change) answerRevert(reply string) {
	reversal := c.tx.Reversal(c.ref)
	for _, comment := range reversal.Waiting {
		c.reply(comment, reply)
	}
	reversal.Waiting = nil
}

// revertTrouble tells the request why it has no revert. After the last try there will be none.
func (c change) revertTrouble(trouble string, last bool) {
	switch reversal := c.tx.Reversal(c.ref); {
	case last:
		c.refuseRevert(message.RevertFailed(trouble))
	case !reversal.Troubled:
		reversal.Troubled = true
		for _, comment := range reversal.Waiting {
			c.reply(comment, message.RevertDelayed(trouble))
		}
	}
}
