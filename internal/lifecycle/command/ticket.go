package command

import (
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/changes"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/tickets"
)

func (g Given) ticketCommand(tx *lifecycle.Tx) record.TicketCommand {
	return record.TicketCommand{
		ID: g.Comment.ID, URL: g.Comment.URL, Actor: g.Comment.Author.Login, Text: tx.Hide(g.Text), Received: tx.Now(),
	}
}

func handleReview(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	tickets.AskForReview(tx, g.ticketCommand(tx))
	return nil
}

func handleIncident(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	tickets.ReportIncident(tx, g.ticketCommand(tx))
	return nil
}

func handleChange(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	changes.Ask(tx, g.ticketCommand(tx))
	return nil
}
