package work

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/ticket"
)

// changeTimeout is the timeout for reading a change ticket.
const changeTimeout = 30 * time.Second

// stages maps the ticket system's stages to the stored ones. A deleted ticket counts as closed.
var stages = map[ticket.Stage]record.ChangeStage{
	ticket.Pending:  record.StagePending,
	ticket.Approved: record.StageApproved,
	ticket.Rejected: record.StageRejected,
	ticket.Closed:   record.StageClosed,
	ticket.Gone:     record.StageClosed,
}

// Changes returns where the repository's change tickets go, or nil if it has none.
func (s *Scope) Changes() ticket.Changes { return s.Env.Tickets.Changes(s.Repo.ITop) }

// CMDB returns the repository's CMDB, or nil if it has none.
func (s *Scope) CMDB() ticket.CMDB { return s.Env.Tickets.CMDB(s.Repo.ITop) }

// ReadChange reads the status of a change ticket. A ticket in a system that is no longer configured counts as closed.
func (s *Scope) ReadChange(ctx context.Context, receipt record.TicketReceipt) (record.ChangeState, error) {
	system := s.Changes()
	if system == nil {
		return record.ChangeState{Stage: record.StageClosed}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	state, err := system.ReadChange(ctx, ticket.Receipt(receipt))
	if errors.Is(err, ticket.ErrOtherSystem) {
		return record.ChangeState{Stage: record.StageClosed}, nil
	}
	// Use iTop's time zone, because users compare these dates with those that iTop shows.
	zone := s.Repo.Changes().Location()
	return record.ChangeState{
		Stage: stages[state.Stage], Status: state.Status, Approver: state.Approver, Reason: s.Hide(state.Reason),
		Start: record.Local(state.Start.In(zone)), End: record.Local(state.End.In(zone)),
	}, err
}
