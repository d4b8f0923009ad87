package rules

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// loginArguments are the arguments of a provider block that override the credentials in the environment.
var loginArguments = []string{
	"endpoint", "api_token", "username", "auth_ticket",
	"pm_api_url", "pm_api_token_id", "pm_api_token_secret", "pm_user",
}

// accessType matches the types of resource whose change can give a token more privileges.
var accessType = regexp.MustCompile(`^proxmox_.*(acl|role|user|group|pool)`)

// needRights adds the privileges that Proxmox requires to create r, if r's provider takes its credentials from the
// environment.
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
	guest := r.GuestAfter()
	// Privileges on a VMID, from the old guest's pool or from an ACL on the VMID, are removed with that guest.
	own := "/vms"
	if vmid := planned(r).VMID; vmid != "" && vmid != r.Guest.VMID {
		own += "/" + vmid
	}
	switch pool, _ := guest.Pool(); {
	case pool.Unknown() || pool.Public() != pool.Text():
	case pool.Text() == "":
		need("VM.Allocate", own)
	default:
		need("VM.Allocate", "/pool/"+pool.Text(), own)
	}
	for _, name := range slices.Sorted(maps.Keys(sizes(guest))) {
		if slices.Contains(n.Datastores, name) {
			need("Datastore.AllocateSpace", "/storage/"+name)
		}
	}
	n.Rights = slices.Concat(n.Rights, x.bridgeRights(guest), settingRights(guest, r.Guest.Kind, own))
	if !guest.IsClone() {
		n.RootOnly = guest.RootOnlySetting()
	}
}

// bridgeRights has a right for each bridge, or VLAN of one, that a guest is on.
func (x *Inspection) bridgeRights(guest plan.GuestConfig) (rights []cluster.Right) {
	seen := map[string]bool{}
	for _, card := range guest.Interfaces() {
		at := cluster.LocalZone + "/" + card.Bridge
		if card.VLAN > 0 {
			at += "/" + strconv.FormatInt(card.VLAN, 10)
		}
		if card.Bridge != "" && !card.Uncertain && !seen[at] && x.Plan.Redact(at) == at {
			seen[at] = true
			rights = append(rights, cluster.Right{Privilege: "SDN.Use", Paths: []string{at}, Since: "8.0"})
		}
	}
	return rights
}

// tagsCheckedSince has the release from which Proxmox checks the tags of a new guest.
var tagsCheckedSince = map[plan.GuestKind]string{plan.Container: "7.3", plan.VM: "9.2"}

// settingRights returns the privileges that a grant on a pool cannot give. own is the ACL path of the new guest.
func settingRights(guest plan.GuestConfig, kind plan.GuestKind, own string) (rights []cluster.Right) {
	need := func(privilege, path, setting, since string) {
		rights = append(rights, cluster.Right{Privilege: privilege, Paths: []string{path}, For: setting, Since: since})
	}
	// Proxmox checks tags before a new guest joins its pool. A clone gets them afterwards.
	if guest.HasTags() && !guest.IsClone() {
		need("VM.Config.Options", own, "its tags", tagsCheckedSince[kind])
	}
	if guest.IsPrivileged() && !guest.IsClone() {
		need("Sys.Modify", "/", "a privileged container", "9.0")
	}
	if guest.HasStartupOrder() && kind == plan.VM {
		need("Sys.Modify", "/", "its startup order", "")
	}
	return rights
}
