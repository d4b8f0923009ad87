package rest

import (
	"fmt"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// ToMerge reports whether a request must still be merged. now is its current state, and wanted has the head that may
// be merged.
func ToMerge(action string, now, wanted forge.Request) (bool, error) {
	switch {
	case now.State == forge.Merged:
		return false, nil
	case now.State != forge.Open:
		return false, retry.Final(fmt.Errorf("%s: it is closed", action))
	case wanted.Head == "" || now.Head != wanted.Head:
		return false, HeadMoved(action)
	}
	return true, nil
}

// HeadMoved is the error for a merge of a commit that is no longer the head.
func HeadMoved(action string) error {
	return retry.Final(fmt.Errorf("%s: it has a newer commit", action))
}

// MayNotMerge is the error for a merge that the token has no right to.
func MayNotMerge(action, remedy string) error {
	return retry.Final(fmt.Errorf("%s: the token may not merge: %s", action, remedy))
}

// StatusGate is the gate of a forge that can require a status by name.
func StatusGate(branch string, required bool) forge.MergeGate {
	if required {
		return forge.MergeGate{By: "the required status " + forge.GateStatus}
	}
	return forge.MergeGate{
		Remedy: fmt.Sprintf("Require the status %s in the branch protection of %s.", forge.GateStatus, branch),
	}
}
