package message

import (
	"cmp"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/ticket"
)

// stepsByHand returns the manual steps for the resources that are down and that /restore cannot bring back. They come
// after the steps for the code, because a backup that is restored over a guest that the code has created needs no
// import.
func stepsByHand(hit []lostResource) (steps []ticket.Section) {
	for _, c := range hit {
		switch {
		case !c.down() && c.managed() || c.needsRestore():
		case c.harm == stillMissing:
			steps = append(steps, ticket.Section{
				Heading: "Get back the data of " + c.Label,
				Text:    "An earlier apply lost it. Follow that apply's incident, which the summary links.",
			})
		case c.backup == nil:
			steps = append(steps, resourceByHand(c)...)
		case c.down() || c.backup.Overwritten():
			steps = append(steps, guestByHand{c.backup}.step(c))
		}
	}
	return steps
}

func resourceByHand(c lostResource) []ticket.Section {
	const noBackup = "It is not a VM or container, so planwarden has no backup of it. "
	if !c.missing() {
		text := noBackup + "If it has lost data, put that back from your own copy."
		return []ticket.Section{{Heading: "Check " + c.Label, Text: text}}
	}
	return []ticket.Section{{
		Heading: "Put back the data of " + c.Label,
		Text: noBackup + "The apply of the steps above creates it again empty, if the code has it. " +
			"The summary gives the /apply line that confirms this. " +
			"If it held data, then put that back from your own copy.",
	}, {
		Text:  "Only if you do not want it back, dismiss it, with your reason in place of TEXT:",
		Items: []string{dismissLine(c.Address, c.root)},
	}}
}

// guestByHand writes the commands for a guest, to be run as root on its node.
type guestByHand struct{ *record.Backup }

func (g guestByHand) step(c lostResource) ticket.Section {
	archive, origin := g.source(c.run)
	var step ticket.Section
	switch {
	case !c.managed():
		step = g.asCopy(archive)
	case c.onlyDisks():
		step = g.disks(archive)
	default:
		step = g.overwrite(archive)
	}
	if archive == "" {
		step.Items = append([]string{"pvesm list STORAGE --content backup --vmid " + g.vmid()}, step.Items...)
	}
	text := []string{origin}
	if len(g.Unsaved) > 0 {
		text = append(text, "A backup lacks "+strings.Join(g.Unsaved, ", ")+".")
	}
	if g.Guest.VMID == "" {
		text = append(text, "Its VMID is not shown here: put it in place of VMID.")
	}
	step.Text = strings.Join(text, " ") + "\n" + step.Text + " Run the commands as root on " + g.node() + "."
	if c.missing() {
		step.Text += "\nIf the summary still shows it as missing afterwards, or to accept the loss, " +
			"comment the last line."
		step.Items = append(step.Items, dismissLine(c.Address, c.root))
	}
	return step
}

// source returns the archive to restore, or "", and says where it comes from.
func (g guestByHand) source(run *record.Run) (archive, origin string) {
	switch g.State {
	case record.BackupDone:
		return g.Archive, "planwarden backed it up just before the apply."
	case record.BackupSkipped:
		origin = "No backup was taken, since " + run.Actor.Login + " used --no-backup."
	case record.BackupNeedless:
		origin = "No backup was taken, since it was gone before the apply."
	default:
		origin = "No backup was taken, since the server has no backup_storage for this repository."
	}
	if g.Latest.ID == "" {
		return "", origin + " Look for an older one with the first command, and put its name in place of ARCHIVE. " +
			"That list may include backups of an earlier guest with the same VMID."
	}
	return g.Latest.ID, origin + " The archive below is the newest that it had when the plan was made."
}

func (g guestByHand) overwrite(archive string) ticket.Section {
	vmid := g.vmid()
	var text string
	switch {
	case g.Alteration == plan.BecomesTemplate:
		text = "Only a restore turns a template back into a guest. " +
			"If Proxmox does not overwrite the template, delete it first."
	case !g.Whole():
		text = "Only a restore of the whole guest brings its earlier hardware back. " +
			"Data written since the backup is lost."
	default:
		text = "First let a confirmed apply create the guest again, so that the state has it. " +
			"Then restore the archive over that empty guest."
		if !g.KeepsVMID {
			vmid = "NEWID"
			text += " Put the VMID of that new guest in place of NEWID."
		}
	}
	return ticket.Section{
		Heading: "Get back the data of " + g.Label, Text: text,
		Items: []string{
			g.tool() + " stop " + vmid,
			g.restore(archive, vmid) + " --force 1",
			g.tool() + " start " + vmid,
		},
	}
}

func (g guestByHand) disks(archive string) ticket.Section {
	return ticket.Section{
		Heading: "Get back " + strings.Join(g.Disks, ", ") + " of " + g.Label,
		Text: "The volume may still be there as an unused disk: if so, attach it again. " +
			"If not, restore a copy under a free NEWID, leave it stopped, and move the disk over. " +
			"The code must have the disk, or the next apply removes it again.",
		Items: []string{g.tool() + " config " + g.vmid(), g.restore(archive, "NEWID") + " --unique 1"},
	}
}

// asCopy returns the step for a guest that has no address in the state to return to.
func (g guestByHand) asCopy(archive string) ticket.Section {
	return ticket.Section{
		Heading: "Get back " + g.Label + ", if you need it",
		Text: "The code does not manage this guest. Restore it under a free NEWID. " +
			"Before you start it, make sure that no other guest has its IP address.",
		Items: []string{g.restore(archive, "NEWID") + option("pool", g.Pool)},
	}
}

func (g guestByHand) vmid() string { return cmp.Or(g.Guest.VMID, "VMID") }

func (g guestByHand) node() string { return cmp.Or(g.Node, g.Guest.Node, "its node") }

// tool is Proxmox's program for this kind of guest.
func (g guestByHand) tool() string {
	if g.Guest.Kind == plan.Container {
		return "pct"
	}
	return "qm"
}

// restore returns the restore command. It names a container's datastore, because pct would choose "local". A VM's
// disks return to their original datastores.
func (g guestByHand) restore(archive, vmid string) string {
	archive = shell.Quote(cmp.Or(archive, "ARCHIVE"))
	if g.Guest.Kind == plan.Container {
		return "pct restore " + vmid + " " + archive + option("storage", g.Datastore)
	}
	return "qmrestore " + archive + " " + vmid
}

func option(name, value string) string {
	if value == "" {
		return ""
	}
	return " --" + name + " " + shell.Quote(value)
}
