package bot

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/ticket"
)

// desk returns where a new ticket goes or, given its receipt, where an old one is.
func (s *scope) desk(receipt ticket.Receipt) ticket.Desk {
	if s.repo.ITop == nil || receipt.ID != "" && receipt.Class == "" {
		return ticket.NewIssues(s.forge, s.path)
	}
	return ticket.NewITop(*s.repo.ITop, s.opts.Client)
}

// words returns what words this request's tickets.
func (c change) words() message.Desk {
	words := message.Desk{Request: c.request.Facts, Dialect: c.forge.Dialect(), Runbook: config.DefaultRunbook}
	if c.repo.ITop != nil {
		words.Runbook = cmp.Or(c.repo.ITop.Runbook, words.Runbook)
	}
	return words
}

func (c change) ticketMarker(parts ...string) string {
	return hashing.Sum(append([]string{c.tx.Installation().ID}, parts...)...)[:12]
}

func (c change) wantTicket(k *record.Case, t ticket.Ticket) {
	k.Title, t.Marker = t.Title, c.ticketMarker(k.Key())
	c.want(fmt.Sprint("ticket:", k.ID), record.Want{Ticket: &record.Ticket{Case: k.ID, Ticket: t}})
}

func (s *scope) deliverTicket(ctx context.Context, d *delivery, want *record.Ticket) error {
	receipt, err := s.desk(ticket.Receipt{}).Open(ctx, want.Ticket)
	if err != nil {
		return err
	}
	s.log.Info("opened a ticket", "command", want.Case, "ticket", receipt.Name)
	receipt.Warning = s.opts.Secrets.String(receipt.Warning)
	d.then = func(c change) {
		k := c.tx.Case(record.CaseKey(c.ref, want.Case))
		k.Receipt, k.Opened, k.Trouble = receipt, time.Now(), ""
		c.answerCase(k)
		c.tell(fmt.Sprint("ticket:", k.ID), message.TicketOpened(want.Ticket, receipt))
		c.tx.Wake(ticketQueue, k.Key())
		c.tx.Wake(requestQueue, c.ref.Key())
	}
	return nil
}

// ticketTrouble tells the request why its ticket does not exist yet.
func (c change) ticketTrouble(want *record.Ticket, trouble string) {
	c.caseTrouble(c.tx.Case(record.CaseKey(c.ref, want.Case)), trouble)
}

// caseTrouble keeps the first cause, so that the replies are not edited at each try.
func (c change) caseTrouble(k *record.Case, trouble string) {
	k.Trouble = cmp.Or(k.Trouble, trouble)
	c.answerCase(k)
}

// answerCase brings up to date the replies to all commands that wait on a ticket.
func (c change) answerCase(k *record.Case) {
	if k.Order != nil {
		c.reply(k.ID, message.Filed(k))
	} else if run := c.run(k.Run); run.Incident != nil {
		run.Incident.Trouble = k.Trouble
		if !k.Opened.IsZero() {
			run.Incident.Receipt, run.Incident.Trouble = new(k.Receipt), ""
		}
		c.replyTo(run)
	}
	for _, entry := range k.Log {
		if entry.Order != nil {
			c.reply(entry.Order.ID, message.Remarking(k))
		}
	}
}
