package work

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/ticket"
)

// changePatience is how long the ticket system may take to say how a change stands.
const changePatience = 30 * time.Second

// stages translates those of the ticket system. A ticket that is gone allows as little as a closed one.
var stages = map[ticket.Stage]record.ChangeStage{
	ticket.Pending:  record.StagePending,
	ticket.Approved: record.StageApproved,
	ticket.Rejected: record.StageRejected,
	ticket.Closed:   record.StageClosed,
	ticket.Gone:     record.StageClosed,
}

// Changes returns where the repository's change tickets go, or nil if it has none.
func (s *Scope) Changes() ticket.Changes { return s.Env.Tickets.Changes(s.Repo.ITop) }

// CMDB returns the repository's, or nil if it has none.
func (s *Scope) CMDB() ticket.CMDB { return s.Env.Tickets.CMDB(s.Repo.ITop) }

// ReadChange asks the ticket system how a change stands. One in a system that is no longer configured is closed.
func (s *Scope) ReadChange(ctx context.Context, receipt record.TicketReceipt) (record.ChangeState, error) {
	system := s.Changes()
	if system == nil {
		return record.ChangeState{Stage: record.StageClosed}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	state, err := system.ReadChange(ctx, ticket.Receipt(receipt))
	if errors.Is(err, ticket.ErrOtherSystem) {
		return record.ChangeState{Stage: record.StageClosed}, nil
	}
	// People compare the dates with those that iTop shows them.
	zone := s.Repo.Changes().Location()
	return record.ChangeState{
		Stage: stages[state.Stage], Status: state.Status, Approver: state.Approver, Reason: s.Hide(state.Reason),
		Start: record.Local(state.Start.In(zone)), End: record.Local(state.End.In(zone)),
	}, err
}
