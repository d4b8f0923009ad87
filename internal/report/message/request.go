package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/rules"
)

// Standing words a request's view for a reader.
type Standing struct {
	view.View
	Reader
	tx *record.Tx
	// page and lastPage are the dashboard's for the request and for its last run, or "".
	page, lastPage string
}

// NewStanding returns the words of a view. They can be used for as long as the transaction lasts.
func NewStanding(tx *record.Tx, v view.View, reader Reader, cfg *config.Server) Standing {
	s := Standing{View: v, Reader: reader, tx: tx, page: pageURL(cfg, "requests", v.Request.Ref.Key())}
	if v.Last != nil {
		s.lastPage = pageURL(cfg, "runs", v.Last.Key())
	}
	return s
}

// previous returns the review before a root's current one, or nil.
// It is nil after an apply of that plan too: what the apply has done was not dropped from the plan.
func (v Standing) previous(root *record.Root) *rules.Review {
	applied := func(step *record.Step) bool { return step.Plan == root.Previous && step.Phase != record.Queued }
	if v.Last != nil && slices.ContainsFunc(v.Last.Steps, applied) {
		return nil
	}
	if p := v.tx.Plan(root.Previous); p != nil {
		return p.Review
	}
	return nil
}
