package rules

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

var backupRules = []Rule{
	{
		ID: AlsoLost, Severity: Warn, check: eachLosing((*Inspection).alsoLost),
		Summary: "Destroying a guest removes more than the plan shows",
		Explanation: "Its snapshots and unlisted disks are erased. It also leaves HA, replication and the backup " +
			"jobs that name its VMID. A replacement gets none of these back. Reading backup jobs needs `Sys.Audit` " +
			"on `/`.",
	},
	{
		ID: "pve-no-backup", Severity: Warn, check: eachLosing((*Inspection).noBackup),
		Summary: "A guest or its data will be lost without a backup",
		Explanation: "A backup needs `proxmox.backup_storage` in the server's configuration file, a VMID in the " +
			"plan, and a token that can see the guest. If a required backup cannot be taken, the apply is refused.",
	},
	{
		ID: "pve-backup-excluded", Severity: Warn, check: eachLosing((*Inspection).excluded),
		Summary: "The backup leaves out a disk that will be lost",
		Explanation: "vzdump skips disks with `backup = false`, container mount points without `backup = true`, and " +
			"unused disks. Disks that are not in the code are checked too.",
	},
	{
		ID: "pve-unmanaged-disk", Severity: Warn, check: eachTouched((*Inspection).detached),
		Summary: "A disk that is not in the code is detached",
		Explanation: "bpg/proxmox detaches a disk that was added by hand when any `disk` block changes. The volume " +
			"stays as an unused disk, and the VM is backed up first.",
	},
	{
		ID: "pve-running", Severity: Warn, check: eachLosing((*Inspection).running),
		Summary:     "A guest that will be destroyed is running",
		Explanation: "Something may still depend on it. Data that it writes after its backup is lost.",
	},
	{
		ID: "pve-last-backup", Severity: Info, check: eachLosing((*Inspection).lastBackup),
		Summary: "The age of the last backup of a guest that will be lost",
		Explanation: "This is its newest backup on any storage that the token can list. Backups of another guest " +
			"with that VMID do not count.",
	},
}

func eachLosing(judge func(*Inspection, *plan.Resource) Finding) func(*review) []Finding {
	return inspecting(func(x *Inspection) []Finding { return x.each(x.losing, judge) })
}

// guestOf returns r's guest. If r is a separate resource for a mount point, that is the mount point's container.
func guestOf(r *plan.Resource) plan.Guest {
	if r.Guest != nil {
		return *r.Guest
	}
	g := plan.Guest{Kind: plan.Container}
	if vmid := oldVMID(r); vmid != 0 && r.Before.Get("container").Public() != "" {
		g.VMID = strconv.FormatInt(vmid, 10)
	}
	return g
}

// found returns r's guest as the cluster has it.
func (x *Inspection) found(r *plan.Resource) (cluster.Guest, bool) {
	g, listed := x.snapshot.Guests[oldVMID(r)]
	return g, listed && g.Is(guestOf(r)) &&
		!x.snapshot.Configs[g.VMID].Contradicts(r.GuestBefore().MACs()) && !x.elsewhere(r)
}

func (x *Inspection) noBackup(r *plan.Resource) Finding {
	const byHand = "Back it up by hand before the apply."
	switch {
	case x.site.URL == "":
		return about(r, "is not backed up first: no Proxmox cluster is configured for this repository.").
			fix(byHand, "For automatic backups, add `proxmox` to the server's configuration file.")
	case x.site.BackupStorage == "":
		return about(r, "is not backed up first: the server's `proxmox` has no `backup_storage`.").fix(byHand)
	}
	if obstacle, remedy := x.obstacle(r); obstacle != "" {
		if !x.site.RequireBackup {
			remedy += " Or back it up by hand, and add `--no-backup` to `/apply`."
		}
		return about(r, "cannot be backed up:", obstacle+". The apply will be refused.").fix(remedy)
	}
	return Finding{}
}

// obstacle returns what would prevent a required backup of r, as far as the snapshot shows, and the remedy.
func (x *Inspection) obstacle(r *plan.Resource) (cause, remedy string) {
	const wrongCluster = "Give this repository the `proxmox` section of the cluster that it manages."
	vmid := oldVMID(r)
	other, listed := x.snapshot.Guests[vmid]
	taken, asked := x.snapshot.Taken[vmid]
	g, found := x.found(r)
	storage, enabled := x.snapshot.Storage(g.Node, x.site.BackupStorage)
	switch name := code(x.site.BackupStorage); {
	case vmid == 0:
		return "the plan does not contain its VMID", "Look up its VMID in the cluster."
	case x.elsewhere(r):
		return "it is not in the cluster that planwarden knows",
			"Move it to a repository whose `proxmox` section is for its cluster."
	case listed && !found && other.Is(guestOf(r)):
		return "in planwarden's cluster, the guest with that VMID and name has other MAC addresses", wrongCluster
	case listed && !found:
		return "in planwarden's cluster, its VMID belongs to " + x.describe(other), wrongCluster
	case !listed && taken:
		return "planwarden's token cannot see it", "Grant that token `VM.Audit` and `VM.Backup` on its pool."
	case !listed && asked:
		return "planwarden's cluster has no such guest", wrongCluster
	case found && !enabled && x.snapshot.Visible[x.site.BackupStorage]:
		return "its node has no storage " + name, "Enable that storage on the node, or correct `backup_storage`."
	case enabled && !storage.Active:
		return "the storage " + name + " is not active on its node", "Bring that storage online."
	}
	return "", ""
}

// describe names a guest that the plan does not manage.
func (x *Inspection) describe(g cluster.Guest) string {
	name := "a " + string(g.Kind)
	if g.Name != "" {
		name = "the " + string(g.Kind) + " " + x.quote(g.Name)
	}
	return name + " on " + x.quote(g.Node)
}

func (x *Inspection) cannotBackUp(r *plan.Resource) bool {
	obstacle, _ := x.obstacle(r)
	return obstacle != ""
}

func (x *Inspection) backedUp(r *plan.Resource) bool {
	return x.site.BackupStorage != "" && !x.cannotBackUp(r)
}

func (x *Inspection) running(r *plan.Resource) Finding {
	switch g, found := x.found(r); {
	case r.Guest == nil || !destroys(r) || !found && x.cannotBackUp(r):
	case !found || g.Status != cluster.Running && g.Status != "stopped":
		x.skip("whether a guest to be destroyed is running")
	case g.Status == cluster.Running:
		return about(r, "was running when this was planned.")
	}
	return Finding{}
}

func (x *Inspection) lastBackup(r *plan.Resource) Finding {
	g, found := x.found(r)
	latest, known := x.snapshot.Latest[g.VMID]
	var sentences []string
	if x.backedUp(r) {
		sentences = append(sentences, "will be backed up to "+code(x.site.BackupStorage)+" before the apply.")
	}
	if found && g.Status == "stopped" {
		sentences = append(sentences, "was stopped when this was planned.")
	}
	switch {
	case (!found || !known) && x.cannotBackUp(r):
	case !found || !known:
		x.skip("the age of the last backup")
	case x.snapshot.OthersArchives[g.VMID]:
		sentences = append(sentences, "shares its VMID with an earlier guest, such as one that it replaced. "+
			"The newest backups with that VMID are of that guest, not of this one.")
	case latest.ID == "":
		sentences = append(sentences, "has no earlier backup that planwarden can list.")
	case latest.Made.IsZero():
		sentences = append(sentences, "has a last backup of unknown age.")
	default:
		sentences = append(sentences, fmt.Sprintf("was last backed up %s before this plan, at %s.",
			age(x.snapshot.At.Sub(latest.Made)), latest.Made.Format("2006-01-02 15:04 UTC")))
	}
	if len(sentences) == 0 {
		return Finding{}
	}
	return about(r, strings.Join(sentences, " It "))
}

func age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return "a minute"
	case d < 2*time.Hour:
		return fmt.Sprint(int(d.Minutes()), " minutes")
	case d < 48*time.Hour:
		return fmt.Sprint(int(d.Hours()), " hours")
	}
	return fmt.Sprint(int(d.Hours())/24, " days")
}

func (x *Inspection) losses() (losses []cluster.Loss) {
	for _, r := range x.losing {
		losses = append(losses, x.lossOf(r))
	}
	return losses
}

func (x *Inspection) lossOf(r *plan.Resource) cluster.Loss {
	before := r.GuestBefore()
	pool, _ := before.Pool()
	l := cluster.Loss{
		Address: r.Address, Deposed: r.Deposed, Type: r.Type, Label: r.Label(), Action: r.Action,
		Guest: guestOf(r), MACs: before.MACs(), VMID: oldVMID(r), Elsewhere: x.elsewhere(r), Pool: pool.Public(),
		Alteration: r.Alteration,
	}
	if after, _ := r.GuestAfter().VMID(); r.Action == plan.Replace {
		l.KeepsVMID = after == l.VMID
	}
	if r.Guest == nil {
		l.Action = plan.Update
	}
	if disks := before.Disks(); len(disks) > 0 {
		l.Datastore = disks[0].Datastore
	}
	for _, d := range x.unsaved(r) {
		l.Unsaved = append(l.Unsaved, d.Slot)
	}
	if !l.Whole() {
		l.Disks = x.slotsLost(r)
	}
	if g, found := x.found(r); found {
		l.Seen = true
		l.Pool = cmp.Or(l.Pool, x.Plan.Redact(g.Pool))
		l.Latest = x.snapshot.Latest[l.VMID]
		l.Latest.ID = l.Hide(x.Plan.Redact(l.Latest.ID))
	}
	return l
}

func (x *Inspection) slotsLost(r *plan.Resource) (slots []string) {
	for _, d := range disksAtRisk(r) {
		slots = append(slots, d.Slot)
	}
	for _, d := range x.unmanaged(r) {
		slots = append(slots, d.Slot)
	}
	return slots
}
