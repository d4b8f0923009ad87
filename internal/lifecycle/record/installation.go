package record

import (
	"time"
)

// Installation is made by the first start on a store.
type Installation struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Horizon is the time before which the records of ended requests have expired.
	Horizon time.Time `json:"horizon,omitzero"`
}

// Since is the time before which comments and merges are none of our business.
func (i *Installation) Since() time.Time {
	if i.Horizon.After(i.Started) {
		return i.Horizon
	}
	return i.Started
}

// Installation returns the store's installation.
func (tx *Tx) Installation() *Installation { return mutable[Installation](tx, installationKey) }

// Restored returns when the store was last made from a backup, or the zero
// time. Such a store does not know all that was sent from it.
func (tx *Tx) Restored() *time.Time { return mutable[time.Time](tx, restoredKey) }
