package message

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/rules"
)

// Summarizer writes the summary comment and the commit statuses of a merge request, for one Reader.
type Summarizer struct {
	view.View
	Reader
	tx *record.Tx
	// page and lastPage are the dashboard URLs of the merge request and of its last run, or "".
	page, lastPage string
}

// NewSummarizer returns the Standing for a view. It is valid only while the transaction lasts.
func NewSummarizer(tx *record.Tx, v view.View, reader Reader, cfg *config.Server) Summarizer {
	s := Summarizer{View: v, Reader: reader, tx: tx, page: pageURL(cfg, "requests", v.Request.Ref.Key())}
	if v.Last != nil {
		s.lastPage = pageURL(cfg, "runs", v.Last.Key())
	}
	return s
}

// previous returns the review of a root's previous plan, or nil. It also returns nil if that plan was applied,
// because the comparison would report the applied changes as dropped.
func (v Summarizer) previous(root *record.Root) *rules.Review {
	applied := func(step *record.Step) bool { return step.Plan == root.Previous && step.Phase != record.Queued }
	if v.Last != nil && slices.ContainsFunc(v.Last.Steps, applied) {
		return nil
	}
	if p := v.tx.Plan(root.Previous); p != nil {
		return p.Review
	}
	return nil
}
