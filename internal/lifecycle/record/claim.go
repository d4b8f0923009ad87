package record

import (
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Claimant is an open request's claim to a VMID or an address.
type Claimant struct {
	Ref Ref `json:"ref"`
	cluster.Claim
}

// Claimants returns the claims to the VMID or address with a name.
func (tx *Tx) Claimants(name string) []Claimant { return *mutable[[]Claimant](tx, claimPrefix+name) }

// SetClaimants stores the claims under a name. An empty list deletes the record.
func (tx *Tx) SetClaimants(name string, claimants []Claimant) {
	setList(tx, claimPrefix+name, claimants)
}

// Claimed returns the names of the VMIDs and addresses that a request claims.
func (tx *Tx) Claimed(ref Ref) []string { return *mutable[[]string](tx, claimedPrefix+ref.Key()) }

// SetClaimed stores the names that a request claims. An empty list deletes the record.
func (tx *Tx) SetClaimed(ref Ref, names []string) { setList(tx, claimedPrefix+ref.Key(), names) }

func setList[T any](tx *Tx, key string, list []T) {
	if stored := mutable[[]T](tx, key); len(list) > 0 {
		*stored = list
	} else if len(*stored) > 0 {
		tx.Delete(key)
	}
}
