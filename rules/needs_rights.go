package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// loginArguments are those of a provider's block that take the place of the environment's login.
var loginArguments = []string{
	"endpoint", "api_token", "username", "auth_ticket",
	"pm_api_url", "pm_api_token_id", "pm_api_token_secret", "pm_user",
}

// accessType matches the types of resource whose change can give a token more privileges.
var accessType = regexp.MustCompile(`^proxmox_.*(acl|role|user|group|pool)`)

// needRights adds the privileges without which Proxmox refuses r's create, if its provider logs in by the environment.
func (x *Inspection) needRights(n *cluster.Need, r *plan.Resource) {
	p := x.providerOf(r)
	if p == nil || slices.ContainsFunc(loginArguments, func(name string) bool { return p.Expressions[name] != nil }) {
		return
	}
	if slices.ContainsFunc(x.changed, func(other *plan.Resource) bool { return accessType.MatchString(other.Type) }) {
		return
	}
	n.Provider = p.name
	need := func(privilege string, paths ...string) {
		n.Rights = append(n.Rights, cluster.Right{Privilege: privilege, Paths: paths})
	}
	if n.TemplateVMID != 0 {
		need("VM.Clone", "/vms/"+strconv.FormatInt(n.TemplateVMID, 10))
	}
	pool, _ := r.GuestAfter().Pool()
	switch vmid := planned(r).VMID; {
	case vmid == "" || pool.Unknown() || pool.Public() != pool.Text():
	case pool.Text() == "":
		need("VM.Allocate", "/vms/"+vmid)
	default:
		need("VM.Allocate", "/pool/"+pool.Text(), "/vms/"+vmid)
	}
	for _, name := range slices.Sorted(maps.Keys(sizes(r.GuestAfter()))) {
		if slices.Contains(n.Datastores, name) {
			need("Datastore.AllocateSpace", "/storage/"+name)
		}
	}
}
