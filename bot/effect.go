package bot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

func (c change) effect(name string) *record.Effect { return c.tx.Effect(c.key(name)) }

func (c change) everWanted(name string) bool { return c.effect(name).Revision > 0 }

// want has an effect delivered, unless the same was wanted already.
func (c change) want(name string, want record.Want) { c.wantAt(name, want, time.Time{}) }

// wantAt is want for what can wait until a time, in the hope that it is outdated by then.
func (c change) wantAt(name string, want record.Want, at time.Time) {
	effect := c.effect(name)
	// Compared as stored, where an empty list and none are the same.
	was, _ := json.Marshal(effect.Want)
	now, _ := json.Marshal(want)
	if !bytes.Equal(was, now) {
		effect.Want = want
		c.resend(name, at)
	}
}

func (c change) resend(name string, at time.Time) {
	c.effect(name).Revision++
	c.tx.WakeAt(effectQueue, c.key(name), at)
}

// delivery is one try at an effect.
type delivery struct {
	key     string
	effect  record.Effect
	request record.Request
	// held is true while an effect that this one follows is undelivered.
	held bool
	// then, unless nil, commits with the delivery's success.
	then func(change)
}

var errHeld = errors.New("an earlier effect has to be delivered first")

func (s *scope) wakeEffect(ctx context.Context, t task) (time.Duration, error) {
	d, err := read(ctx, s, func(c change) *delivery {
		d := &delivery{key: t.Key, effect: *c.tx.Effect(t.Key), request: *c.request}
		d.request.Facts.Repo = s.path
		d.effect.Sent = d.effect.Sent || !c.tx.Restored().IsZero()
		d.held = slices.ContainsFunc(d.effect.Want.After, func(name string) bool {
			// A merge does not wait for statuses that the forge refuses: it will say if it needs them.
			earlier := c.effect(name)
			return earlier.Pending() && (earlier.Trouble == "" || d.effect.Want.Merge == "")
		})
		return d
	})
	if err != nil || !d.effect.Pending() {
		return 0, err
	}
	if wait := time.Until(d.effect.NotBefore); wait > 0 {
		return wait, nil
	}

	failure := t.doubt(s.deliver(ctx, d))
	// A ticket is never given up: its cause may be a setting that someone will mend.
	if d.effect.Want.Ticket != nil {
		failure = retry.Always(failure)
	}
	if err := s.commit(ctx, func(c change) error { c.settleEffect(t, d, failure); return nil }); err != nil {
		return 0, err
	}
	if errors.Is(failure, errHeld) {
		return 2 * time.Second, nil
	}
	if failure != nil {
		s.opts.Metrics.EffectFailed(d.effect.Want)
	}
	return 0, failure
}

func (s *scope) deliver(ctx context.Context, d *delivery) (err error) {
	switch want := d.effect.Want; {
	case want.Comment != nil:
		err = s.deliverComment(ctx, d, want.Comment)
	case want.Statuses != nil:
		err = s.deliverStatuses(ctx, d, want.Statuses)
	case want.Ticket != nil:
		err = s.deliverTicket(ctx, d, want.Ticket)
	case want.Chat != nil:
		// A chat that has left the configuration is owed nothing.
		if i := slices.IndexFunc(s.repo.Chat, func(chat config.Chat) bool { return chatID(chat) == want.Chat.To }); i >= 0 {
			err = s.chat.Send(ctx, s.repo.Chat[i], want.Chat.Message)
		}
	case want.Label != nil:
		err = s.forge.SetLabel(ctx, d.request.Facts, want.Label.Name, want.Label.On)
	case want.Revert != nil:
		err = s.deliverRevert(ctx, d, want.Revert)
	case want.Merge != "":
		err = s.deliverMerge(ctx, d, want.Merge)
	default:
		if err = s.forge.React(ctx, d.request.Facts, want.Reaction); errors.Is(err, forge.ErrNotFound) {
			err = nil // The command was deleted.
		}
	}
	return err
}

// settleEffect writes down how a try went.
func (c change) settleEffect(t task, d *delivery, failure error) {
	effect := c.tx.Effect(t.Key)
	effect.Receipt, effect.Trouble = d.effect.Receipt, ""
	if failure != nil && !errors.Is(failure, errHeld) {
		effect.Trouble = c.explain(failure)
	}
	if wait := retry.Wait(failure); wait > 0 {
		effect.NotBefore = time.Now().Add(wait)
	}
	if failure == nil && d.then != nil {
		d.then(c)
	}
	if failure != nil && effect.Want.Ticket != nil {
		c.ticketTrouble(effect.Want.Ticket, effect.Trouble)
	}
	if failure != nil && effect.Want.Revert != nil {
		c.revertTrouble(effect.Trouble, t.LastTry(failure))
	}
	if failure != nil && !t.LastTry(failure) {
		return
	}
	effect.Done = d.effect.Revision
	if failure != nil && effect.Want.Merge != "" {
		c.say("un"+t.name, message.NotMerged(effect.Trouble))
	}
	if statuses := c.key(statusesEffect(c.request.Facts.Head)); effect.Want.Comment != nil && c.tx.Effect(statuses).Pending() {
		c.tx.Wake(effectQueue, statuses)
	}
	if t.name == summaryEffect {
		c.wakeRuns()
	}
}
