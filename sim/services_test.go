package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/ticket"
)

// services are the ticket system and the chat.
type services struct {
	tickets []*filedTicket
	changes []*filedChange
	// machines are the items in the CMDB, by name.
	machines map[string]ticket.Machine
	// itopDown keeps changes from being read.
	itopDown bool
	chat     []notify.Message
}

type filedTicket struct {
	ticket.Ticket
	log    []string
	closed bool
}

// ticketClient is a process's client of the ticket system.
type ticketClient struct{ *process }

func (c ticketClient) find(marker string) int {
	return slices.IndexFunc(c.services.tickets, func(t *filedTicket) bool { return t.Marker == marker })
}

func (c ticketClient) Open(ctx context.Context, t ticket.Ticket) (ticket.Receipt, error) {
	return ask(ctx, c.process, "opening a ticket", func() (ticket.Receipt, error) {
		if c.find(t.Marker) < 0 {
			c.note("    a ticket is opened: %s", t.Title)
			c.services.tickets = append(c.services.tickets, &filedTicket{Ticket: t})
		}
		id := fmt.Sprint(c.find(t.Marker) + 1)
		return ticket.Receipt{Name: "T" + id, ID: id, Marker: t.Marker}, nil
	})
}

func (c ticketClient) Closed(ctx context.Context, r ticket.Receipt) (bool, error) {
	return ask(ctx, c.process, "asking about a ticket",
		func() (bool, error) { return c.services.tickets[c.find(r.Marker)].closed, nil })
}

func (c ticketClient) Log(ctx context.Context, r ticket.Receipt, entry ticket.Entry) error {
	return c.call(ctx, "a ticket's log", func() error {
		if change := c.services.change(r.Marker); change != nil {
			change.logChange(entry)
			return nil
		}
		filed := c.services.tickets[c.find(r.Marker)]
		filed.log = sets.Add(filed.log, entry.Marker)
		return nil
	})
}

func (c ticketClient) Attach(ctx context.Context, _ ticket.Receipt, _ ticket.File) (string, error) {
	return "", c.call(ctx, "an attachment", func() error { return nil })
}

func (ticketClient) FileLimit() int { return 100_000 }

func (ticketClient) Link(context.Context, ticket.Receipt, string) (string, error) { return "", nil }

// chatClient is a process's client of the chat.
type chatClient struct{ *process }

func (c chatClient) Send(ctx context.Context, _ config.Chat, m notify.Message) error {
	return c.call(ctx, "a chat message", func() error {
		c.services.chat = append(c.services.chat, m)
		return nil
	})
}
