package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/plan/source"
)

// desiredGuests returns the desired state of each guest that the apply creates or changes in the configured cluster.
func (x *Inspection) desiredGuests() (desiredGuests []cluster.DesiredGuest) {
	members := x.findMemberships()
	for _, r := range x.touched {
		if x.site.URL == "" || x.elsewhere(r) {
			continue
		}
		after := r.GuestAfter()
		pool, _ := after.Pool()
		if membership := members.of(r); membership != nil && membership != members.byResource[""] && pool.Text() == "" {
			pool = membership.After.Get("pool_id")
		}
		desiredGuests = append(desiredGuests, cluster.DesiredGuest{
			Address: r.Address, Guest: planned(r), Pool: pool.Public(),
			Runs: after.Runs(), Agent: after.Runs() && after.HasAgent(),
		})
	}
	return desiredGuests
}

// planned returns a guest as it is after the apply.
func planned(r *plan.Resource) plan.Guest {
	after := r.GuestAfter()
	g := plan.Guest{Kind: r.Guest.Kind, Name: after.Name().Public(), Node: after.Node().Public()}
	if vmid, shown := after.VMID(); shown == strconv.FormatInt(vmid, 10) {
		g.VMID = shown
	}
	return g
}

// claims returns the VMIDs and addresses that the plan starts to use. It leaves out secret values, because
// reporting a conflict would reveal them.
func (x *Inspection) claims() (all []cluster.Claim) {
	for _, r := range x.changed {
		if r.Guest == nil || !remains(r) {
			continue
		}
		guest := planned(r)
		base := cluster.Claim{Label: cmp.Or(guest.Name, r.Address)}
		if name := x.clusterName(r); name != "" {
			base.Cluster = fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))
		}
		if guest.VMID != "" && (newVMID(r) != 0 || r.Imported) {
			c := base
			c.What, c.Value = "VMID", guest.VMID
			all = append(all, c)
		}
		for ip, held := range claims(r) {
			if held.fresh && !strings.Contains(held.shown, redact.Mask) {
				c := base
				c.What, c.Value = "address", ip.String()
				c.Bridge, c.VLAN = x.Plan.Redact(held.bridge), held.vlan
				all = append(all, c)
			}
		}
	}
	return all
}

// clusterName returns a name for r's cluster that is the same in all repositories, or "" if the cluster is unknown.
func (x *Inspection) clusterName(r *plan.Resource) string {
	if x.site.URL != "" && !x.elsewhere(r) {
		return cluster.Name(x.site.URL)
	}
	p := cmp.Or(x.providerOf(r), x.defaultProvider(r.Provider))
	switch {
	case p.host != "":
		endpoint, _, _ := strings.Cut(p.setting("endpoint")+p.setting("pm_api_url"), source.Gap)
		return cmp.Or(cluster.Name(endpoint), p.host)
	case p.cluster != "":
		return ""
	}
	return cluster.Name(x.site.Endpoint)
}
