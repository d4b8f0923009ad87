package view

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Undone is the part of a request's applies that restores have undone.
type Undone struct {
	// Guests are the labels of the guests that were restored.
	Guests []string
	// All is true when the applies changed nothing else.
	All bool
}

func undone(tx *record.Tx, r *record.Request) (u Undone) {
	var otherChanges bool
	for _, id := range append([]int64{record.OnMerge}, r.Seen...) {
		for _, step := range tx.Run(record.RunKey(r.Ref, id)).Steps {
			for _, entry := range step.Ledger.Entries {
				if slices.Contains(step.Restored, entry.Address) {
					u.Guests = sets.Add(u.Guests, entry.Label)
				} else if entry.Status != plan.NotStarted || step.Uncertain() {
					otherChanges = true
				}
			}
		}
	}
	u.All = len(u.Guests) > 0 && !otherChanges
	return u
}
