package record

import (
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// Edited returns whether a webhook said that a comment was edited. The forge's timestamps do not show an edit in
// the comment's first second.
func (tx *Tx) Edited(ref Ref, comment int64) *bool {
	return mutable[bool](tx, fmt.Sprintf("%s%s:%d", editedPrefix, ref.Key(), comment))
}

// Commands returns when a user's latest commands were written, on the forge's clock.
func (tx *Tx) Commands(forgeName string, user forge.User) *[]time.Time {
	return mutable[[]time.Time](tx, fmt.Sprintf("%s%s:%d", PacePrefix, forgeName, user.ID))
}
