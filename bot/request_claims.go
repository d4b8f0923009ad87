package bot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// collisions notes what the request claims, and tells of others that claim the same.
func (c change) collisions() []report.Notice {
	claims, twice := c.claims()
	names := slices.Sorted(maps.Keys(claims))
	for _, name := range c.tx.Claimed(c.ref) {
		if claims[name] == nil {
			c.claim(name, nil)
		}
	}
	c.tx.SetClaimed(c.ref, names)
	var found []message.Collision
	for _, name := range names {
		for _, rival := range c.claim(name, claims[name]) {
			if i := slices.IndexFunc(claims[name], rival.Meets); i >= 0 && c.stands(rival.Ref) {
				found = append(found, c.collision(claims[name][i], rival))
			}
		}
	}
	return append(message.Collisions(found, c.forge.Dialect()), message.DoubleClaims(twice)...)
}

// claims returns those of an open request, by name, and those that two of its
// roots make. While a root has no plan, its last one stands.
func (c change) claims() (claims map[string][]cluster.Claim, twice []message.DoubleClaim) {
	if c.request.Facts.State != forge.Open {
		return nil, nil
	}
	claims, roots := map[string][]cluster.Claim{}, map[string][]string{}
	for _, root := range c.request.Roots {
		p := c.tx.Plan(root.Plan)
		if p == nil || p.Review == nil {
			p = cmp.Or(c.tx.Plan(root.Previous), &record.Plan{})
		}
		for _, claim := range p.Guests.Claims {
			// A repository that names no cluster shares it with no other.
			name := hashing.Sum(cmp.Or(claim.Cluster, c.ref.RepoKey()), claim.What, claim.Value)[:32]
			// Within one root, the rules tell.
			if i := slices.IndexFunc(claims[name], claim.Meets); i >= 0 && roots[name][i] != root.Path {
				twice = append(twice, message.DoubleClaim{Claims: [2]cluster.Claim{claims[name][i], claim}, Roots: [2]string{roots[name][i], root.Path}})
			}
			claims[name], roots[name] = append(claims[name], claim), append(roots[name], root.Path)
		}
	}
	return claims, twice
}

// claim makes these the request's claims under a name, and returns those of others, who are woken by any change.
func (c change) claim(name string, claims []cluster.Claim) (rivals []record.Claimant) {
	var was []cluster.Claim
	for _, claimant := range c.tx.Claimants(name) {
		if claimant.Ref == c.ref {
			was = append(was, claimant.Claim)
		} else {
			rivals = append(rivals, claimant)
		}
	}
	if slices.Equal(was, claims) {
		return rivals
	}
	all := slices.Clone(rivals)
	for _, claim := range claims {
		all = append(all, record.Claimant{Ref: c.ref, Claim: claim})
	}
	c.tx.SetClaimants(name, all)
	for _, rival := range rivals {
		c.tx.Wake(requestQueue, rival.Ref.Key())
		if len(was) == 0 {
			// The comments may not name each other, so only the log does.
			c.tx.Then(func() {
				c.log.Info("another request claims the same", rival.What, rival.Value, "other", rival.Ref.Key())
			})
		}
	}
	return rivals
}

// stands reports whether another request can still be applied. One that is no longer served never withdraws its claims.
func (c change) stands(ref record.Ref) bool {
	other := c.tx.Request(ref)
	_, served := c.opts.Config.Repo(ref.Forge, other.Facts.Repo)
	return served && other.Facts.State == forge.Open && other.Missing.IsZero()
}

// collision names the rival only where one entry under repos serves both, since another may be another customer's.
func (c change) collision(own cluster.Claim, rival record.Claimant) message.Collision {
	collision := message.Collision{Claim: own}
	facts := c.tx.Request(rival.Ref).Facts
	if repo, _ := c.opts.Config.Repo(rival.Ref.Forge, facts.Repo); rival.Ref.Forge == c.ref.Forge && repo.Match == c.repo.Match {
		collision.Rival, collision.Guest = &facts, rival.Label
	}
	return collision
}
