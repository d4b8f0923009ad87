package message

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/ticket"
)

// casualty is a guest that a run has harmed, or may have.
type casualty struct {
	*record.Backup
	entry plan.Entry
	// doubtful is set when it may still be as it was.
	doubtful bool
}

func casualties(run *record.Run) (hit []casualty) {
	for _, step := range run.Steps {
		for _, b := range run.Backups.List {
			i := slices.IndexFunc(step.Ledger.Entries, func(e plan.Entry) bool { return e.Address == b.Address && (e.Label == b.Label || b.Overwritten()) })
			if b.Root != step.Root || i < 0 {
				continue
			}
			if e := step.Ledger.Entries[i]; step.Uncertain() || e.Status != plan.NotStarted && !e.Spared {
				hit = append(hit, casualty{Backup: b, entry: e, doubtful: !e.Gone && e.Status != plan.Done})
			}
		}
	}
	return hit
}

// replaced reports whether a new guest, whole or half made, may stand in its place.
func (c casualty) replaced() bool { return c.Action == plan.Replace }

func (c casualty) vmid() string { return cmp.Or(c.Guest.VMID, "VMID") }

func (c casualty) node() string { return cmp.Or(c.Node, c.Guest.Node, "NODE") }

// tool is Proxmox's program for this kind of guest.
func (c casualty) tool() string {
	if c.Guest.Kind == plan.Container {
		return "pct"
	}
	return "qm"
}

// source returns the archive to restore, or "", and says where it comes from.
func (c casualty) source(run *record.Run) (archive, origin string) {
	switch c.State {
	case record.BackupDone:
		return c.Archive, "planwarden backed it up just before the apply."
	case record.BackupSkipped:
		origin = "No backup was taken, since " + run.Actor.Login + " gave --no-backup."
	case record.BackupNeedless:
		origin = "No backup was taken, since it was gone before the apply."
	default:
		origin = "No backup was taken, since the server has no backup_storage for this repository."
	}
	if c.Latest.ID == "" {
		return "", origin + " Look for an older one, and put its name in place of ARCHIVE."
	}
	return c.Latest.ID, origin + " The archive below is the newest that it had when the plan was made."
}

func (c casualty) restore(run *record.Run) ticket.Section {
	archive, origin := c.source(run)
	text := []string{origin}
	if len(c.Unsaved) > 0 {
		text = append(text, "The archive lacks "+strings.Join(c.Unsaved, ", ")+".")
	}
	if c.Guest.VMID == "" {
		text = append(text, "Its VMID is not shown here: put it in the commands.")
	}
	if c.Deposed != "" || c.replaced() && !c.KeepsVMID {
		text = append(text, "Its replacement may run with the same address: stop that before you start this one.")
	}
	var commands []string
	if archive == "" {
		commands = append(commands, "pvesm list STORAGE --content backup --vmid "+c.vmid())
	}
	archive = shell.Quote(cmp.Or(archive, "ARCHIVE"))
	heading, vmid := "Restore "+c.Label, c.vmid()
	switch occupied := c.replaced() && c.KeepsVMID; {
	case !c.Whole():
		heading = "Get back " + strings.Join(c.Disks, ", ") + " of " + c.Label
		text = append(text, "The volume may still be there as an unused disk: if so, attach it again. If not, restore a copy under a free NEWID, "+
			"leave it stopped, and move the disk over. Then put the disk back in the code.")
		commands = append(commands, c.tool()+" config "+vmid, c.restoreLine(archive, "NEWID")+" --unique 1")
	case c.Overwritten() || occupied && c.entry.Status == plan.Done:
		if c.Overwritten() {
			text = append(text, "First take "+c.Address+" out of the state, with tofu state rm, and give it a free VMID in the code.")
		}
		text = append(text, "Its replacement has the VMID now, and is overwritten.")
		commands = append(commands, c.tool()+" stop "+vmid, c.restoreLine(archive, vmid)+" --force 1", c.tool()+" start "+vmid)
	default:
		if c.doubtful {
			text = append(text, "Its destroy did not finish, so look first: if it is still there and whole, start it and restore nothing.")
		}
		if occupied {
			text = append(text, "If a half-made replacement has the VMID, stop that and add --force 1, which overwrites it.")
		} else if c.replaced() {
			text = append(text, "If Proxmox gave its replacement the same VMID, stop that and add --force 1, which overwrites it.")
		}
		if occupied || c.doubtful {
			commands = append(commands, c.tool()+" status "+vmid)
		}
		commands = append(commands, c.restoreLine(archive, vmid)+option("pool", c.Pool), c.tool()+" start "+vmid)
	}
	return ticket.Section{Heading: heading, Text: strings.Join(append(text, "On "+c.node()+":"), " "), Items: commands}
}

// restoreLine names a container's datastore, since pct would choose "local". A VM's disks return to their own.
func (c casualty) restoreLine(archive, vmid string) string {
	if c.Guest.Kind == plan.Container {
		return "pct restore " + vmid + " " + archive + option("storage", c.Datastore)
	}
	return "qmrestore " + archive + " " + vmid
}

func option(name, value string) string {
	if value == "" {
		return ""
	}
	return " --" + name + " " + shell.Quote(value)
}
