package proxmox

import (
	"fmt"
	"slices"
	"strings"
)

// Use says what a token is used for.
type Use struct{ Plans, Applies bool }

// EngineToken is a token that a provider logs in with, and what the cluster says of it.
type EngineToken struct {
	Login
	Use
	Version     Version
	Permissions Permissions
	// SnippetStorages hold nothing but snippets.
	SnippetStorages []string
}

// changing lists the privileges that are needed to create and change a typical guest.
var changing = []string{
	"VM.Allocate", "VM.Clone", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Cloudinit", "VM.Config.Disk",
	"VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options", "VM.PowerMgmt",
	"Datastore.AllocateSpace",
}

const removeFromRole = "Remove it from the role."

// Judge returns the concerns about the token's privileges, the most severe first. They include the risks of
// privileges that the token needs.
func (t EngineToken) Judge() []Concern {
	for _, held := range t.Permissions {
		if len(held) > 0 {
			concerns := slices.Concat(t.forReading(), t.forPlans(), t.forApplies(), t.tooBroad(), t.onStorages())
			return mostSevereFirst(concerns)
		}
	}
	const remedy = "A token with privilege separation gets only what both it and its user are granted:" +
		" give both a role on the pool."
	return []Concern{{Fatal, "has no privilege at all", remedy}}
}

// writes reports whether the token can change more than its provider needs for a plan.
func (t EngineToken) writes() bool {
	return slices.ContainsFunc(changing, func(privilege string) bool {
		return t.Permissions.has(privilege) && (privilege != "VM.Config.Disk" || t.Provider != BPG)
	})
}

// missing returns a concern if the token lacks any of the privileges.
func (t EngineToken) missing(weight Severity, effect string, privileges ...string) []Concern {
	lacking := t.Permissions.lacking(privileges...)
	if len(lacking) == 0 {
		return nil
	}
	return []Concern{{
		Severity: weight,
		Text:     fmt.Sprintf("lacks %s, so %s", strings.Join(lacking, ", "), effect),
		Remedy:   "pveum role modify ROLE --append 1 --privs " + strings.Join(lacking, ","),
	}}
}

func (t EngineToken) forReading() []Concern {
	concerns := t.missing(Fatal, "it cannot see any guest", "VM.Audit")
	if t.Version.major() >= 9 && !t.Permissions.canQueryAgents() {
		effect := "a VM's addresses cannot be read"
		if t.Provider == Telmate {
			effect += ": a new VM is left tainted, and the next plan replaces it"
		}
		concerns = append(concerns, t.missing(Fatal, effect, "VM.GuestAgent.Audit")...)
	}
	if t.Provider == BPG {
		const effect = "bpg cannot read a VM that has a disk on LVM, ZFS or Ceph"
		concerns = append(concerns, t.missing(Warning, effect, "Datastore.Audit")...)
	}
	return concerns
}

func (t EngineToken) forPlans() (concerns []Concern) {
	if !t.Plans {
		return nil
	}
	p := t.Permissions
	switch {
	case t.writes():
		const remedy = "Move it to apply_env. The manual's page on Proxmox has the roles of a token for plans."
		concerns = append(concerns, Concern{Warning, "can change guests, and any unreviewed plan can use it", remedy})
	case t.Provider == BPG && p.has("VM.Config.Disk"):
		const text = "has VM.Config.Disk, which bpg needs: any unreviewed plan can detach a disk, but not erase it"
		concerns = append(concerns, Concern{Severity: Notable, Text: text})
	case t.Provider == BPG:
		const effect = "bpg cannot plan a VM that has a disk on LVM, ZFS or Ceph"
		concerns = append(concerns, lacks(Warning, "VM.Config.Disk", "the guests", effect))
	}
	if t.Provider == BPG && p.has("VM.Audit") && !p.on("/vms", "VM.Audit") {
		const effect = "bpg cannot plan once a container has been deleted outside the code"
		concerns = append(concerns, lacks(Warning, "VM.Audit", "/vms", effect))
	}
	return concerns
}

func (t EngineToken) forApplies() []Concern {
	if !t.Applies {
		return nil
	}
	if t.Plans && !t.writes() {
		const remedy = "Put a token that may change guests under apply_env."
		return []Concern{{Warning, "can only read, and applies get no other token", remedy}}
	}
	const effect = "an apply that needs a missing privilege fails halfway, perhaps after a destroy"
	concerns := slices.Concat(
		t.missing(Fatal, "no guest can be created", changing[0]),
		t.missing(Warning, effect, changing[1:]...),
	)
	if t.Version.major() >= 8 && !t.Permissions.has("SDN.Use") {
		const effect = "a replace destroys a guest and then cannot create it with a network card"
		concerns = append(concerns, lacks(Fatal, "SDN.Use", "the bridges (/sdn/zones/localnetwork)", effect))
	}
	if t.Provider == Telmate && !t.Permissions.on("/", "Sys.Audit") {
		concerns = append(concerns, lacks(Fatal, "Sys.Audit", "/", "Telmate fails halfway through creating a VM"))
	}
	return concerns
}

func (t EngineToken) tooBroad() (concerns []Concern) {
	p := t.Permissions
	warn := func(text, remedy string) { concerns = append(concerns, Concern{Warning, text, remedy}) }
	if strings.HasPrefix(t.Token, "root@pam!") {
		const remedy = "Create a user for automation, such as tf-apply@pve, and use a token of that user."
		warn("belongs to root@pam", remedy)
	}
	if p.on("/", "Sys.Modify") {
		remedy := removeFromRole
		if t.Provider == Telmate {
			remedy += " Set pm_minimum_permission_check = false, or the provider will require this privilege."
		}
		warn("has Sys.Modify on the whole datacenter", remedy)
	}
	if p.on("/", "Permissions.Modify") {
		warn("has Permissions.Modify on the whole datacenter, so it can grant itself anything", removeFromRole)
	}
	if p.on("/vms", "VM.Allocate") {
		const remedy = "Grant the role on a pool, such as /pool/terraform, and not on / or /vms."
		warn("can destroy any guest of the cluster", remedy)
	}
	return concerns
}

// onStorages checks where the token has Datastore.Allocate, which can delete any volume. bpg needs that privilege on
// the storage that holds its snippets.
func (t EngineToken) onStorages() (concerns []Concern) {
	var snippets, others []string
	for _, at := range t.Permissions.where("Datastore.Allocate", "/storage") {
		if t.Provider == BPG && slices.Contains(t.SnippetStorages, strings.TrimPrefix(at, "/storage/")) {
			snippets = append(snippets, at)
		} else {
			others = append(others, at)
		}
	}
	if t.Permissions.on("/storage", "Datastore.Allocate") {
		snippets, others = nil, []string{"every storage"}
	}
	if len(others) > 0 {
		const text = "has Datastore.Allocate on %s, so it can delete any disk or backup there"
		const remedy = "Grant it only on a storage that holds nothing but snippets."
		concerns = append(concerns, Concern{Warning, fmt.Sprintf(text, strings.Join(others, ", ")), remedy})
	}
	if len(snippets) > 0 && t.Plans {
		const text = "has Datastore.Allocate on %s, which bpg needs: any unreviewed plan can delete the snippets there"
		concerns = append(concerns, Concern{Severity: Notable, Text: fmt.Sprintf(text, strings.Join(snippets, ", "))})
	}
	return concerns
}
