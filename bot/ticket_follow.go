package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/ticket"
)

const (
	// followFor is how long we ask about a ticket that nobody closes.
	followFor    = 90 * 24 * time.Hour
	rarestAsking = 6 * time.Hour
)

// nextAsking returns when to ask again about an open ticket of an age, or 0 for never.
func nextAsking(age, poll time.Duration) time.Duration {
	if age > followFor {
		return 0
	}
	return min(max(age/20, poll), rarestAsking)
}

func (s *scope) wakeCase(ctx context.Context, t task) (time.Duration, error) {
	k, err := read(ctx, s, func(c change) *record.Case { return c.tx.Case(t.Key) })
	switch {
	case err != nil:
		return 0, err
	case k.Awaiting:
		return time.Second, s.amend(ctx, k, func(c change, k *record.Case) {
			if k.Awaiting {
				c.openReview(k)
			}
		})
	case !k.Open():
		return 0, nil // Its opening wakes it.
	}

	closed, failure := s.followUp(ctx, k)
	next := nextAsking(time.Since(k.Opened), s.opts.Config.Poll)
	switch {
	case closed || next == 0 || errors.Is(failure, ticket.ErrOtherDesk):
		s.log.Info("no longer following a ticket", "ticket", k.Receipt.Name, "closed", closed, "error", failure)
		return 0, s.amend(ctx, k, func(c change, k *record.Case) { c.endCase(k, closed) })
	case failure != nil && k.Owed():
		// Its cause may be a setting that someone will mend.
		err := s.amend(ctx, k, func(c change, k *record.Case) { c.caseTrouble(k, s.explain(failure)) })
		return 0, errors.Join(retry.Always(failure), err)
	case failure != nil:
		s.log.Warn("cannot tell whether a ticket is still open", "ticket", k.Receipt.Name, "error", failure)
	}
	return max(next, retry.Wait(failure)), nil
}

// amend commits a change to a case as it is stored now.
func (s *scope) amend(ctx context.Context, k *record.Case, do func(change, *record.Case)) error {
	return s.commit(ctx, func(c change) error { do(c, c.tx.Case(k.Key())); return nil })
}

// followUp gives a ticket what it is owed, unless it is closed: nobody reads the log of such a one.
func (s *scope) followUp(ctx context.Context, k *record.Case) (closed bool, err error) {
	desk := s.desk(k.Receipt)
	if closed, err = desk.Closed(ctx, k.Receipt); closed || err != nil {
		return closed, err
	}
	return false, errors.Join(s.writeLog(ctx, desk, k), s.attachFile(ctx, desk, k), s.linkMachines(ctx, desk, k))
}

func (s *scope) writeLog(ctx context.Context, desk ticket.Desk, k *record.Case) error {
	for _, owed := range k.Log {
		if err := desk.Log(ctx, k.Receipt, owed.Entry); err != nil {
			return err
		}
		err := s.amend(ctx, k, func(c change, k *record.Case) {
			k.Log, k.Trouble = slices.DeleteFunc(k.Log, func(e record.LogEntry) bool { return e.Entry.Marker == owed.Entry.Marker }), ""
			if owed.Order != nil {
				c.reply(owed.Order.ID, message.Remarked(k))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) attachFile(ctx context.Context, desk ticket.Desk, k *record.Case) error {
	if k.File == nil {
		return nil
	}
	warning, err := desk.Attach(ctx, k.Receipt, *k.File)
	if err != nil {
		return err
	}
	return s.amend(ctx, k, func(c change, k *record.Case) {
		k.File, k.FileWarning, k.Trouble = nil, s.opts.Secrets.String(warning), ""
		c.answerCase(k)
	})
}

func (s *scope) linkMachines(ctx context.Context, desk ticket.Desk, k *record.Case) error {
	for _, machine := range k.Unlinked {
		whyNot, err := desk.Link(ctx, k.Receipt, machine)
		if err != nil {
			return err
		}
		if whyNot != "" {
			s.log.Info("a guest is not linked to its ticket", "ticket", k.Receipt.Name, "guest", machine, "why", whyNot)
		}
		err = s.amend(ctx, k, func(_ change, k *record.Case) {
			k.Unlinked, k.Trouble = slices.DeleteFunc(k.Unlinked, func(name string) bool { return name == machine }), ""
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// endCase stops following a ticket. An /incident that was meant for its log gets a new one.
func (c change) endCase(k *record.Case, closed bool) {
	if closed {
		k.Closed = time.Now()
	} else {
		k.Dropped = time.Now()
	}
	owed := k.Log
	k.Log, k.Unlinked, k.Told = nil, nil, nil
	if k.File != nil {
		c.answerCase(k)
		k.File = nil
	}
	c.tx.RetireCase(k)
	for _, entry := range owed {
		if entry.Order != nil {
			c.reportIncident(*entry.Order)
		}
	}
}
