package rules

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const blocksReplace = " For a replace, the finding blocks, because the old guest would already be gone."

var liveRules = []Rule{
	{
		ID: "pve-vmid-taken", Severity: Warn, check: eachTouched((*Inspection).vmidInUse),
		Summary: "Another guest in the cluster already has the VMID",
		Explanation: "The create will fail." + blocksReplace +
			" It also blocks with Telmate's `force_create`, which overwrites the other guest. Guests that the token " +
			"cannot see are found too.",
	},
	{
		ID: "pve-guest-moved", Severity: Warn, check: eachTouched((*Inspection).moved),
		Summary: "A guest that seems deleted is still in the cluster",
		Explanation: "The provider cannot find the guest, so the plan creates it again. The guest was migrated, or " +
			"has left the pool that the provider's token can see.",
	},
	{
		ID: "pve-template-missing", Severity: Warn, check: eachTouched((*Inspection).templateMissing),
		Summary: "The template of a new guest does not exist",
		Explanation: "The create will fail." + blocksReplace +
			" The rule checks clone sources, container templates and disk images. With bpg/proxmox, also check the " +
			"template's node.",
	},
	{
		ID: "pve-node-missing", Severity: Warn, check: eachTouched((*Inspection).nodeMissing),
		Summary:     "A guest's node does not exist, or is offline",
		Explanation: "The create or the migration will fail." + blocksReplace,
	},
	{
		ID: "pve-datastore-missing", Severity: Warn, check: eachTouched((*Inspection).datastoreMissing),
		Summary: "A disk's datastore is missing or inactive on the guest's node",
		Explanation: "The apply will fail." + blocksReplace +
			" Datastores that the token cannot see are not reported.",
	},
	{
		ID: "pve-datastore-space", Severity: Warn, check: inspecting((*Inspection).space),
		Summary: "A datastore has less free space than the plan needs",
		Explanation: "Disks count at their full size, because a thin datastore stops its guests when it is full. " +
			"Linked clones and disks that are not in the code do not count. The finding blocks if the replaces alone " +
			"do not fit.",
	},
	{
		ID: "pve-snippet-hidden", Severity: Block, check: eachTouched((*Inspection).snippetHidden),
		Summary: "A VM is replaced because the plan's token cannot see its snippet",
		Explanation: "The cluster confirms what `pve-snippet-unlisted` suspects. The plan's token needs " +
			"`Datastore.Allocate` on the snippet's storage.",
	},
	// This rule must come last, because it reports what the other rules have skipped.
	{
		ID: "pve-unchecked", Severity: Info, check: inspecting((*Inspection).notChecked),
		Summary: "The plan was not fully checked against the cluster",
		Explanation: "The cluster did not answer in time, or planwarden's token cannot see something. If the cluster " +
			"does not answer and the apply needs a backup, this is a warning.",
	},
}

// managed reports whether a guest of the root has this VMID now. Other rules report conflicts with such guests.
func (x *Inspection) managed(vmid int64) bool {
	if x.vmids == nil {
		x.vmids = map[int64]bool{}
		for _, r := range x.guests {
			x.vmids[oldVMID(r)] = x.vmids[oldVMID(r)] || !x.elsewhere(r)
		}
	}
	return x.vmids[vmid]
}

func (x *Inspection) vmidInUse(r *plan.Resource) Finding {
	vmid := newVMID(r)
	taken, known := x.snapshot.Taken[vmid]
	switch {
	case vmid == 0 || x.managed(vmid) || x.moved(r).Message != "":
		return Finding{}
	case !known:
		return x.skip("whether the VMIDs are free")
	case !taken:
		return Finding{}
	}
	after := r.GuestAfter()
	_, shown := after.VMID()
	holder, remedy := "a guest that planwarden's token cannot see", "Give it a free VMID."
	if g, listed := x.snapshot.Guests[vmid]; listed && planned(r).VMID != "" {
		holder = x.describe(g)
		if r.Action == plan.Create && g.Kind == r.Guest.Kind {
			remedy += " If that is this guest, import it: " + x.importCommand(r, g.Node, shown) + "."
		}
	} else if listed {
		holder = "another guest"
	}
	conflict := paragraph("needs the VMID", shown+", which is taken by", holder+".")
	f := failing(r, conflict)
	if forceCreate(nil, r).Message != "" {
		f = about(r, conflict, "The apply would overwrite that guest.").as(Block)
	}
	return f.on(after.VMIDAttribute()).fix(remedy)
}

// importCommand returns the comment that imports an existing guest at r's address.
func (x *Inspection) importCommand(r *plan.Resource, node, vmid string) string {
	return x.quote("/import " + r.Address + " " + plan.ImportID(r.Type, node, vmid))
}

// vanishedVMID returns the VMID of a guest that is created again because the provider did not find it, or 0.
func (x *Inspection) vanishedVMID(r *plan.Resource) int64 {
	if drift := x.drifted[r.Address]; drift != nil && drift.Action == plan.Delete && r.Action == plan.Create {
		return oldVMID(drift)
	}
	return 0
}

func (x *Inspection) moved(r *plan.Resource) Finding {
	vmid := x.vanishedVMID(r)
	if vmid == 0 {
		return Finding{}
	}
	was := x.drifted[r.Address]
	taken, known := x.snapshot.Taken[vmid]
	switch g, listed := x.snapshot.Guests[vmid]; {
	case !known:
		return x.skip("whether a guest that seems deleted is on another node")
	case !taken || listed && !g.Is(*was.Guest):
		return Finding{}
	case !listed:
		return about(r, "seems deleted, but a guest that planwarden's token cannot see has its VMID.").
			fix("Look for it in the cluster. If it has left its pool, put it back and comment `/plan`.")
	case g.Node == was.GuestBefore().Node().Text():
		return about(r, "seems deleted, but it is still on", x.quote(g.Node)+": the provider's token cannot see it.").
			fix("Put it back in the pool of that token, and comment `/plan`.")
	default:
		_, shown := was.GuestBefore().VMID()
		f := about(r, "has not vanished: it is on another node,", x.quote(g.Node)+".",
			"The apply would try to create it a second time.")
		return f.fix("Migrate it back and comment `/plan`.",
			"Or set that node in the code, remove the guest from the state with", command("state rm", r)+",",
			"and import it:", x.importCommand(r, g.Node, shown)+".")
	}
}

// builds reports whether the plan makes a resource of a kind that starts with one of the prefixes.
func (x *Inspection) builds(prefixes ...string) bool {
	return slices.ContainsFunc(x.changed, func(r *plan.Resource) bool {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(kind(r), prefix) }
		return r.Guest == nil && remains(r) && slices.ContainsFunc(prefixes, hasPrefix)
	})
}

func (x *Inspection) buildsFile() bool { return x.builds("file", "download_file", "oci_image") }

func (x *Inspection) buildsStorage() bool { return x.builds("storage_", "ceph_pool", "node_disk_") }

func templateVolume(r *plan.Resource) cluster.Volume {
	volume := cluster.Volume{Node: r.GuestAfter().Node().Text(), ID: r.GuestAfter().Origin().Volume}
	if volume.Node == "" || !hasWord("vztmpl iso import", volume.Content()) {
		return cluster.Volume{}
	}
	return volume
}

func (x *Inspection) templateMissing(r *plan.Resource) Finding {
	if !creates(r) {
		return Finding{}
	}
	origin, volume := r.GuestAfter().Origin(), templateVolume(r)
	vmid, _ := origin.VMID.Int()
	missing, known := false, true
	name := ""
	switch {
	case x.makesTemplate(vmid, origin.Name.Text()):
	case vmid != 0:
		taken, asked := x.snapshot.Taken[vmid]
		missing, known = !taken, asked
		name = origin.VMID.Plain()
		switch g, listed := x.snapshot.Guests[vmid]; {
		case listed && origin.Node.Text() != "" && origin.Node.Text() != g.Node:
			return failing(r, "looks for its template", name, "on",
				code(origin.Node.Plain())+", but that is on", x.quote(g.Node)+".").
				on("clone").fix("Set the template's node in the `clone` block.")
		case listed && x.snapshot.Down(g.Node) && g.Node != nodeAfter(r):
			return failing(r, "is made from the template", name+", whose node", x.quote(g.Node), "is offline.").
				on("clone").fix("Bring that node online first.")
		}
	case origin.Name.Text() != "":
		missing = !x.snapshot.HasGuestNamed(origin.Name.Text())
		known = !missing || x.snapshot.SeesAll
		name = code(origin.Name.Plain())
	case volume.ID != "" && !x.snapshot.Down(volume.Node) && !x.buildsFile():
		there, asked := x.snapshot.Volumes[volume]
		missing, known = !there, asked
		name = x.quote(volume.ID)
	}
	if !known {
		return x.skip("whether the template " + name + " exists")
	}
	if !missing {
		return Finding{}
	}
	return failing(r, "is made from the template", name+", which does not exist.").
		on("clone").fix("Use a template that exists, or create this template first.")
}

// makesTemplate reports whether the plan itself creates the guest with a VMID or a name.
func (x *Inspection) makesTemplate(vmid int64, name string) bool {
	if x.newVMIDs == nil {
		x.newVMIDs, x.newNames = map[int64]bool{}, map[string]bool{}
		for _, r := range x.touched {
			x.newVMIDs[newVMID(r)] = true
			x.newNames[r.GuestAfter().Name().Text()] = true
		}
	}
	return vmid != 0 && x.newVMIDs[vmid] || name != "" && x.newNames[name]
}

// newNode returns the node on which r is built or to which it moves, or "".
func newNode(r *plan.Resource) string {
	if !creates(r) && !touches(r, "node_name", "target_node") {
		return ""
	}
	return cmp.Or(r.After.Get("target_node").Text(), r.GuestAfter().Node().Text())
}

func (x *Inspection) nodeMissing(r *plan.Resource) Finding {
	node := newNode(r)
	switch online, exists := x.snapshot.Online[node]; {
	case node == "" || online:
		return Finding{}
	case x.snapshot.Online == nil:
		return x.skip("whether the nodes exist")
	case exists:
		return failing(r, "is meant for the node", x.quote(node)+", which is offline.").
			fix("Bring that node online first, or choose another node.")
	}
	return failing(r, "is meant for the node", x.quote(node)+", which does not exist.").
		fix("Choose from", some(slices.Sorted(maps.Keys(x.snapshot.Online)), x.quote)+".")
}

func (x *Inspection) notChecked() []Finding {
	if len(x.unchecked) == 0 {
		return nil
	}
	skipped := "Not checked: " + strings.Join(x.unchecked[:min(len(x.unchecked), 2*maxNames)], "; ") + "."
	trouble := x.snapshot.Err
	if trouble == nil {
		return []Finding{{Message: "planwarden's Proxmox token cannot see everything that this plan uses. " + skipped}}
	}
	cause := "in time"
	if !errors.Is(trouble, context.DeadlineExceeded) {
		cause = "(" + x.quote(markdown.Cut(trouble.Error(), 300)) + ")"
	}
	f := Finding{Message: "The Proxmox cluster did not answer every question " + cause + ". " + skipped}
	if x.snapshot.Guests == nil {
		f.Message = "The Proxmox cluster did not answer " + cause + ", so this plan was not checked against it. " +
			skipped
		if slices.ContainsFunc(x.losing, x.backedUp) {
			f = f.as(Warn)
			f.Message += " The apply needs the cluster for its backups."
		}
	}
	return []Finding{f.fix("To ask again, comment `/plan`.")}
}
