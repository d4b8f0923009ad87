package record

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// Revert asks for a new request that undoes a merged request.
type Revert struct {
	// Comment is the ID of the command that asked for it.
	Comment int64 `json:"comment"`
}

// Reversal is the progress of the revert of a merged request.
type Reversal struct {
	// Asker is the author of the current or last /rollback.
	Asker forge.User `json:"asker,omitzero"`
	Asked time.Time  `json:"asked,omitzero"`
	// Waiting lists the commands that wait for the outcome. Troubled is true once their replies
	// mention a failed attempt.
	Waiting  []int64 `json:"waiting,omitempty"`
	Troubled bool    `json:"troubled,omitempty"`
	// Commit is stored before it is pushed, so that a branch which has it is known to be ours.
	Commit string `json:"commit,omitempty"`
	// Request is the revert as it was opened, or nil.
	Request *forge.Request `json:"request,omitempty"`
}

// Reversal returns the state of a merged request's revert.
func (tx *Tx) Reversal(ref Ref) *Reversal { return mutable[Reversal](tx, reversalPrefix+ref.Key()) }

const revertBranchPrefix = "planwarden-revert-"

// RevertBranch names the branch that undoes a merged request.
func RevertBranch(number int64) string { return fmt.Sprint(revertBranchPrefix, number) }

// Reverts returns the number of the request that r undoes, or 0 if r is not on one of our revert branches.
func (r *Request) Reverts() int64 {
	suffix, ours := strings.CutPrefix(r.Facts.Source, revertBranchPrefix)
	number, err := strconv.ParseInt(suffix, 10, 64)
	if !ours || err != nil || r.Facts.Fork {
		return 0
	}
	return number
}

// Reverter returns the user who asked for a request, if it is one of our reverts. That user counts as its author.
func (tx *Tx) Reverter(r *Request) forge.User {
	if r.Reverts() == 0 {
		return forge.User{}
	}
	return tx.Reversal(r.Ref.With(r.Reverts())).Asker
}
