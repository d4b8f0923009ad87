package proxmox

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// UnmetRights returns a reason for each privilege that c's token lacks to recreate a provider's replaced guests. c
// must have the token with which that provider applies. A privilege that cannot be checked counts as held.
func (c *Client) UnmetRights(ctx context.Context, provider Provider, needs []cluster.Need) (reasons []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*readTimeout)
	defer cancel()
	holds := c.rightsCheck(ctx)
	for _, n := range needs {
		if n.Provider != string(provider) {
			continue
		}
		refuse := func(why string) { reasons = append(reasons, n.Label+" cannot be created again: "+why+".") }
		if n.RootOnly != "" {
			refuse("it has " + n.RootOnly + ", which needs a login as root@pam instead of a token")
		}
		for _, right := range n.Rights {
			if holds(right) {
				continue
			}
			why := fmt.Sprintf("the token for applies lacks %s on %s", right.Privilege, right.Paths[0])
			if right.For != "" {
				why += ", which Proxmox requires for " + right.For
			}
			refuse(why)
		}
	}
	return reasons
}

// rightsCheck returns a function that reports whether the token holds a right. It caches the answers, since many
// guests share a template and a datastore.
func (c *Client) rightsCheck(ctx context.Context) func(cluster.Right) bool {
	release := sync.OnceValue(func() Version {
		version, _ := c.Version(ctx) // An unknown version counts as old, which requires fewer privileges.
		return version
	})
	all := sync.OnceValues(func() (Permissions, error) { return c.Permissions(ctx) })
	answers := map[[2]string]bool{}
	return func(right cluster.Right) bool {
		on := func(at string) bool {
			key := [2]string{right.Privilege, at}
			if _, asked := answers[key]; !asked {
				can, err := c.Can(ctx, at, right.Privilege)
				answers[key] = can || err != nil
			}
			return answers[key]
		}
		if slices.ContainsFunc(right.Paths, on) || right.Since != "" && release().before(right.Since) {
			return true
		}
		bridge, isBridge := strings.CutPrefix(right.Paths[0], cluster.LocalZone+"/")
		if !isBridge {
			return false
		}
		// The bridge may be a VNet of any other zone, which the token need not be able to list.
		held, err := all()
		inZone := func(zone string) bool { return on(zone + "/" + bridge) }
		return err != nil || slices.ContainsFunc(held.zones(), inZone)
	}
}

// zones lists the paths of the SDN zones in which the token has a grant.
func (p Permissions) zones() (zones []string) {
	for _, at := range p.where("SDN.Use", "/sdn/zones") {
		if rest, inZone := strings.CutPrefix(at, "/sdn/zones/"); inZone {
			zone, _, _ := strings.Cut(rest, "/")
			zones = append(zones, path.Join("/sdn/zones", zone))
		}
	}
	return zones
}

// before reports whether v is older than a release such as "9.2". A version that cannot be parsed counts as older.
func (v Version) before(release string) bool {
	var has, wanted [2]int
	_, _ = fmt.Sscanf(string(v), "%d.%d", &has[0], &has[1])
	_, _ = fmt.Sscanf(release, "%d.%d", &wanted[0], &wanted[1])
	return slices.Compare(has[:], wanted[:]) < 0
}
