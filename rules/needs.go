package rules

import (
	"slices"
	"strconv"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// destroysFirst reports whether the old guest is gone by the time that r's create is tried.
func destroysFirst(r *plan.Resource) bool { return r.Action == plan.Replace && !r.CreateFirst }

// failing returns a finding about a create or a migration that Proxmox will refuse. If the old guest is destroyed
// first, the finding blocks, because that guest would be lost.
func failing(r *plan.Resource, sentences ...string) Finding {
	if destroysFirst(r) {
		return about(r, append(sentences, "The apply would destroy the old guest, and then fail.")...).as(Block)
	}
	return about(r, append(sentences, "The apply will fail.")...)
}

// blocks reports whether the repository's policy or the operator's lets a rule block r's replace.
func (x *Inspection) blocks(rule string, r *plan.Resource) bool {
	if x.operators != nil && x.operators.blocks(rule, r) {
		return true
	}
	severity, overridden := x.Policy.Severity[rule]
	return x.judges(rule) && (!overridden || severity == Block) && !x.exceptionsTo(rule).cover(r.Address)
}

// needs returns what the replaces need of the cluster, which may change between the plan and the apply.
func (x *Inspection) needs() (needs []cluster.Need) {
	for _, r := range x.touched {
		if x.site.URL != "" && destroysFirst(r) && !x.elsewhere(r) {
			needs = append(needs, x.needOf(r))
		}
	}
	return needs
}

func (x *Inspection) needOf(r *plan.Resource) cluster.Need {
	n := cluster.Need{Label: r.Label()}
	node := nodeAfter(r)
	if node != r.GuestAfter().Node().Public() {
		node = ""
	}
	if x.blocks("pve-node-missing", r) {
		n.Node = node
	}
	if vmid := newVMID(r); x.blocks("pve-vmid-taken", r) && !x.managed(vmid) && planned(r).VMID != "" {
		n.FreeVMID = vmid
	}
	if x.blocks("pve-template-missing", r) {
		x.needTemplate(&n, r, node)
	}
	n.DiskNode = node
	public := x.publicDatastores(r)
	if x.blocks("pve-datastore-missing", r) && !x.buildsStorage() {
		n.Datastores = public
	}
	if x.blocks("pve-datastore-space", r) && !r.GuestAfter().Origin().Linked {
		n.Bytes = map[string]int64{}
		for name, bytes := range x.growth(r) {
			if slices.Contains(public, name) {
				n.Bytes[name] = bytes
			}
		}
	}
	x.needRights(&n, r)
	return n
}

func (x *Inspection) needTemplate(n *cluster.Need, r *plan.Resource, node string) {
	origin := r.GuestAfter().Origin()
	if vmid, _ := origin.VMID.Int(); x.makesTemplate(vmid, origin.Name.Text()) {
		return
	}
	n.TemplateVMID, _ = strconv.ParseInt(origin.VMID.Public(), 10, 64) // 0 stands for none
	n.TemplateName, n.TemplateNode = origin.Name.Public(), origin.Node.Public()
	if file := templateVolume(r); file.Node == node && x.Plan.Redact(file.ID) == file.ID && !x.buildsFile() {
		n.TemplateFile = file
	}
}

func (x *Inspection) publicDatastores(r *plan.Resource) []string {
	return slices.DeleteFunc(datastoresUsed(r), func(name string) bool { return x.Plan.Redact(name) != name })
}

// growth returns how many more bytes r's replacement needs on each datastore. Secret sizes do not count.
func (x *Inspection) growth(r *plan.Resource) map[string]int64 {
	bytes := map[string]int64{}
	for _, d := range r.GuestAfter().Disks() {
		if !d.Borrowed {
			bytes[d.Datastore] += d.Bytes
		}
	}
	for name, freed := range sizes(r.GuestBefore()) {
		storage, _ := x.snapshot.Storage(nodeAfter(r), name)
		if _, used := bytes[name]; used && (storage.Shared || r.GuestBefore().Node().Text() == nodeAfter(r)) {
			bytes[name] -= freed
		}
	}
	return bytes
}
