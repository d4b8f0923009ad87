package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// Revert is a wish for the request that undoes a merged one.
type Revert struct {
	// Comment is the ID of the command that asked for it.
	Comment int64 `json:"comment"`
}

// Reversal is how far the revert of a merged request has come.
type Reversal struct {
	// Asker gave the command that is, or was last, being carried out.
	Asker forge.User `json:"asker,omitzero"`
	Asked time.Time  `json:"asked,omitzero"`
	// Waiting lists the commands that await the outcome. Troubled is true once they were told of a failed try.
	Waiting  []int64 `json:"waiting,omitempty"`
	Troubled bool    `json:"troubled,omitempty"`
	// Commit is stored before it is pushed, so that a branch which has it is known to be ours.
	Commit string `json:"commit,omitempty"`
	// Request is the revert as it was opened, or nil.
	Request *forge.Request `json:"request,omitempty"`
}

// Reversal returns the state of a merged request's revert.
func (tx *Tx) Reversal(ref Ref) *Reversal { return mutable[Reversal](tx, reversalPrefix+ref.Key()) }
