package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan"
)

var clusterRules = []Rule{
	{
		ID: "pve-storage-destroy", Severity: Block, check: storageDestroy,
		Summary: "A datastore is destroyed or replaced",
		Explanation: "Removing a storage's definition disconnects every guest that uses it. Destroying a Ceph or ZFS " +
			"pool erases its data. Do it by hand, or add an exception for the address.",
	},
	{
		ID: "pve-network-destroy", Severity: Warn, check: networkDestroy,
		Summary: "A bridge, bond, VLAN or SDN object is destroyed or replaced",
		Explanation: "Every guest on it is disconnected, and so is a node that has its address there. The finding " +
			"can list only this root's guests.",
	},
	{
		ID: "pve-day-zero", Severity: Warn, check: eachChange(dayZero),
		Summary: "The code builds Ceph or the cluster itself",
		Explanation: "A partial apply or a later replace can take the cluster down. The rule reports new Ceph " +
			"resources, and provisioners that make changes with `pvecm` or `pveceph`.",
	},
}

// isStorage reports whether r defines a storage or a pool of disks. Telmate's proxmox_storage_iso is only a file.
func isStorage(r *plan.Resource) bool {
	k := kind(r)
	return strings.HasPrefix(k, "storage_") && k != "storage_iso" || k == "ceph_pool" || k == "node_disk_zfs"
}

// objectName returns the name by which guests refer to a storage or a network.
func objectName(side plan.Value) string {
	return cmp.Or(side.Get("name").Text(), side.Get("id").Text())
}

// storages returns the root's storages by name.
func (rv *review) storages() map[string]*plan.Resource {
	storages := map[string]*plan.Resource{}
	for r := range rv.resources() {
		if isStorage(r) && objectName(r.After) != "" {
			storages[objectName(r.After)] = r
		}
	}
	return storages
}

func holdsBackups(storage *plan.Resource, side plan.Value) bool {
	return kind(storage) == "storage_pbs" || slices.Contains(texts(side.Get("content")), "backup")
}

func undone(r *plan.Resource) string {
	if r.Action == plan.Replace {
		return "replaced"
	}
	return "destroyed"
}

// users indexes the guests that exist after the apply by the names that uses returns for them.
func (rv *review) users(uses func(plan.GuestConfig) []string) map[string][]*plan.Resource {
	var users groups[string]
	for _, r := range rv.guests {
		side := r.After
		if r.Action == plan.Forget {
			side = r.Before
		}
		names := uses(r.GuestIn(side))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if name != "" {
				users.add(name, r)
			}
		}
	}
	return users.of
}

func usedBy(guests []*plan.Resource) string {
	if len(guests) == 0 {
		return ""
	}
	return "In this root it is used by " + some(guests, label) + "."
}

func (rv *review) destroyedOf(is func(*plan.Resource) bool) (destroyed []*plan.Resource) {
	for _, r := range rv.changed {
		if destroys(r) && is(r) {
			destroyed = append(destroyed, r)
		}
	}
	return destroyed
}

func storageDestroy(rv *review) (findings []Finding) {
	destroyed := rv.destroyedOf(isStorage)
	if len(destroyed) == 0 {
		return nil
	}
	users := rv.users(func(guest plan.GuestConfig) (names []string) {
		for _, d := range guest.Disks() {
			names = append(names, d.Datastore)
		}
		return names
	})
	for _, r := range destroyed {
		effect, backups := "Its data stays, but Proxmox can no longer reach it.", ""
		switch {
		case !strings.HasPrefix(kind(r), "storage_"):
			effect = "All data in the pool is lost."
		case r.Action == plan.Replace:
			effect = "Its data stays where it was, and the new definition may point elsewhere."
		}
		if holdsBackups(r, r.Before) {
			backups = "It holds backups."
		}
		f := about(r, "is a datastore, and is", undone(r)+".", backups, effect, usedBy(users[objectName(r.Before)]))
		findings = append(findings,
			f.fix("Stop managing it with a `removed` block, and delete it by hand once it is empty."))
	}
	return findings
}

// isNetwork reports whether r is a network or SDN object. An applier is not: it holds nothing, and is replaced
// whenever it must run.
func isNetwork(r *plan.Resource) bool {
	k := kind(r)
	return (strings.HasPrefix(k, "network_") || strings.HasPrefix(k, "sdn_")) && !strings.HasSuffix(k, "_applier")
}

func networkDestroy(rv *review) (findings []Finding) {
	destroyed := rv.destroyedOf(isNetwork)
	if len(destroyed) == 0 {
		return nil
	}
	users := rv.users(func(guest plan.GuestConfig) (names []string) {
		for _, i := range guest.Interfaces() {
			names = append(names, i.Bridge)
		}
		return names
	})
	for _, r := range destroyed {
		guests := users[cmp.Or(r.Before.Get("vnet").Text(), objectName(r.Before))]
		if node := r.Before.Get("node_name").Text(); node != "" {
			guests = slices.DeleteFunc(slices.Clone(guests), func(g *plan.Resource) bool {
				return g.Guest.Node != "" && g.Guest.Node != node
			})
		}
		own := ""
		if !r.Before.Get("address").Empty() {
			own = "The node's own address " + code(r.Before.Get("address").Plain()) + " is on it."
		}
		f := about(r, "is part of the network, and is", undone(r)+".", "Every guest on it is disconnected.",
			own, usedBy(guests))
		findings = append(findings,
			f.fix("First move its guests to another network, including the guests that are not in this root."))
	}
	return findings
}

var clusterCommand = regexp.MustCompile(`\b(pvecm +(create|add|addnode|delnode|expected|qdevice)|` +
	`pveceph +(install|init|purge|create\w+|destroy\w+|(mon|mgr|mds|osd|pool|fs) +(create|destroy)))\b`)

func dayZero(rv *review, r *plan.Resource) Finding {
	const fix = "Build Ceph and the cluster by hand, and let the code use the existing storages and nodes."
	if !creates(r) || r.Guest != nil {
		return Finding{}
	}
	if strings.HasPrefix(kind(r), "ceph_") {
		return about(r, "manages a part of Ceph in code, so a later replace would erase it.").fix(fix)
	}
	if command := clusterCommand.FindString(rv.provisionerText(r)); command != "" {
		return about(r, "runs", code(rv.Plan.Redact(command)), "in a provisioner.",
			"If that stops halfway, the cluster can lose its quorum.").on("provisioner").fix(fix)
	}
	return Finding{}
}

// provisionerText returns the commands of r's provisioners. The plan has only those without interpolations.
func (rv *review) provisionerText(r *plan.Resource) string {
	provisioners := cmp.Or(rv.declared()[plan.WithoutKeys(r.Address)], &tfjson.ConfigResource{}).Provisioners
	var commands []string
	for _, p := range provisioners {
		if p == nil {
			continue
		}
		commands = append(commands, rv.Plan.Evaluate(p.Expressions["command"]).Text())
		commands = append(commands, texts(rv.Plan.Evaluate(p.Expressions["inline"]))...)
		for _, block := range rv.block(r).All("provisioner", p.Type) {
			for _, command := range slices.Concat(block.All("command"), block.All("inline")) {
				commands = append(commands, command.Text())
			}
		}
	}
	return strings.Join(commands, "\n")
}
