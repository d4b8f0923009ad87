package requests

import (
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// updateClaims records the VMIDs and addresses that the request's plans take.
func updateClaims(tx *lifecycle.Tx) {
	claims, _ := view.Claims(tx.Records, tx.Ref)
	for _, name := range tx.Records.Claimed(tx.Ref) {
		if claims[name] == nil {
			setClaims(tx, name, nil)
		}
	}
	names := slices.Sorted(maps.Keys(claims))
	tx.Records.SetClaimed(tx.Ref, names)
	for _, name := range names {
		setClaims(tx, name, claims[name])
	}
}

// setClaims replaces the request's claims under a name. Any change wakes the other requests that claim that name.
func setClaims(tx *lifecycle.Tx, name string, claims []cluster.Claim) {
	var was []cluster.Claim
	var rivals []record.Claimant
	for _, claimant := range tx.Records.Claimants(name) {
		if claimant.Ref == tx.Ref {
			was = append(was, claimant.Claim)
		} else {
			rivals = append(rivals, claimant)
		}
	}
	if slices.Equal(was, claims) {
		return
	}
	all := slices.Clone(rivals)
	for _, claim := range claims {
		all = append(all, record.Claimant{Ref: tx.Ref, Claim: claim})
	}
	tx.Records.SetClaimants(name, all)
	for _, rival := range rivals {
		tx.Records.Wake(lifecycle.ReconcileQueue, rival.Ref.Key())
		if len(was) == 0 {
			// The two summaries may not be allowed to name each other's request, so the log names both.
			tx.Log("another merge request claims the same VMID or address",
				rival.What, rival.Value, "other", rival.Ref.Key())
		}
	}
}
