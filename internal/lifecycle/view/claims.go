package view

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Collision is a claim to a VMID or an address that another open request makes too.
type Collision struct {
	Own   cluster.Claim
	Rival record.Claimant
}

// DoubleClaim is a VMID or an address that two roots of one request take.
type DoubleClaim struct {
	Claims [2]cluster.Claim
	Roots  [2]string
}

// Claims returns the claims of an open request by name, and the claims that two of its roots both make. While a
// root has no plan, the claims of its last good plan count.
func Claims(tx *record.Tx, ref record.Ref) (claims map[string][]cluster.Claim, twice []DoubleClaim) {
	request := tx.Request(ref)
	if request.Facts.State != forge.Open {
		return nil, nil
	}
	claims = map[string][]cluster.Claim{}
	roots := map[string][]string{}
	for _, root := range request.Roots {
		for _, claim := range lastGoodPlan(tx, root).Guests.Claims {
			// A repository that names no cluster is assumed to share its cluster with no other repository.
			name := hashing.Sum(cmp.Or(claim.Cluster, ref.RepoKey()), claim.What, claim.Value)[:32]
			// The rules report a double claim within one root.
			if i := slices.IndexFunc(claims[name], claim.Meets); i >= 0 && roots[name][i] != root.Path {
				twice = append(twice, DoubleClaim{
					Claims: [2]cluster.Claim{claims[name][i], claim},
					Roots:  [2]string{roots[name][i], root.Path},
				})
			}
			claims[name] = append(claims[name], claim)
			roots[name] = append(roots[name], root.Path)
		}
	}
	return claims, twice
}

func lastGoodPlan(tx *record.Tx, root *record.Root) *record.Plan {
	if p := tx.AdoptedPlan(root); p != nil && p.Review != nil {
		return p
	}
	return cmp.Or(tx.Plan(root.Previous), &record.Plan{})
}

func collisions(tx *record.Tx, ref record.Ref, cfg *config.Server) (found []Collision) {
	for _, name := range tx.Claimed(ref) {
		claimants := tx.Claimants(name)
		for _, rival := range claimants {
			meets := func(own record.Claimant) bool { return own.Ref == ref && rival.Meets(own.Claim) }
			i := slices.IndexFunc(claimants, meets)
			if i >= 0 && rival.Ref != ref && canApply(tx, rival.Ref, cfg) && !sameGuest(tx, claimants[i], rival) {
				found = append(found, Collision{Own: claimants[i].Claim, Rival: rival})
			}
		}
	}
	return found
}

// sameGuest reports whether two requests plan the same guest of one root, as when the guest is missing. Only
// one of them can create it.
func sameGuest(tx *record.Tx, a, b record.Claimant) bool {
	rootOf := func(c record.Claimant) string {
		for _, root := range tx.Request(c.Ref).Roots {
			if slices.Contains(lastGoodPlan(tx, root).Guests.Claims, c.Claim) {
				return record.RootKey(c.Ref, root.Path)
			}
		}
		return c.Ref.Key()
	}
	return a.Claim == b.Claim && rootOf(a) == rootOf(b)
}

// canApply reports whether a request can still be applied. That must be checked because a request that is no
// longer served never withdraws its claims.
func canApply(tx *record.Tx, ref record.Ref, cfg *config.Server) bool {
	request := tx.Request(ref)
	_, served := cfg.Repo(ref.Forge, request.Facts.Repo)
	return served && request.Facts.State == forge.Open && request.Missing.IsZero()
}
