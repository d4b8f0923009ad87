package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/ticket"
)

// restoreSteps returns the steps that restore the guests that are down and have a backup.
func restoreSteps(hit []lostResource) []ticket.Section {
	chosen := sets.Filter(hit, lostResource.needsRestore)
	if len(chosen) == 0 {
		return nil
	}
	line := restoreDownLine(hit)
	steps := rootRestoreSteps(chosen, line)
	if steps == nil {
		steps = []ticket.Section{ownRestoreStep(chosen, line)}
	}
	text := []string{"planwarden made a backup just before the loss. " + steps[0].Text}
	for _, c := range chosen {
		about := "The backup of " + c.Label + " is " + markdown.Code(c.archive) + "."
		if c.backup != nil && len(c.backup.Unsaved) > 0 {
			about += " It lacks " + strings.Join(c.backup.Unsaved, ", ") + ": that data does not come back."
		}
		text = append(text, about)
	}
	steps[0].Heading = "Bring back " + fewNames(asLosses(chosen))
	steps[0].Text = strings.Join(text, "\n")
	return steps
}

func ownRestoreStep(chosen []lostResource, line string) ticket.Section {
	text := "This command restores it, repairs the state, and starts the guests that were running. " +
		"Its reply shows the progress, and any step that is left to you."
	if slices.ContainsFunc(chosen, lostResource.mayBeInTheWay) {
		text += "\nIf a guest is in the way, the reply names it and asks you to confirm."
	}
	return ticket.Section{Text: text, Items: []string{line}}
}

// plannedRestoreSteps returns the steps that restore the guests that were changed as planned. They have no heading.
func plannedRestoreSteps(planned []lostResource) []ticket.Section {
	const lead = "To go back, first restore the guests that were changed as planned. "
	line := restoreLine(asLosses(planned))
	if steps := rootRestoreSteps(planned, line); steps != nil {
		steps[0].Text = lead + steps[0].Text
		return steps
	}
	text := lead + "A new guest that is in the way is backed up and then erased, after you confirm that."
	return []ticket.Section{{Text: text, Items: []string{line}}}
}

// beforeOverwrite accompanies commands that erase a guest. Only /restore checks which guest that is, and backs it up.
const beforeOverwrite = "The first /restore names the guest that is in the way. Confirm as its reply says, " +
	"and planwarden backs that guest up. Continue only when a reply asks you to run a command as root, " +
	"because --force erases that guest. If that reply has a different command, use the reply's command."

// rootRestoreSteps returns the steps for guests of which some can only be restored by the root user. It returns nil
// if planwarden's token may restore them all. line is the /restore command for all of them.
func rootRestoreSteps(chosen []lostResource, line string) []ticket.Section {
	byRoot := sets.Filter(chosen, func(c lostResource) bool { return c.byRoot != nil })
	if len(byRoot) == 0 {
		return nil
	}
	step := ticket.Section{Items: rootCommands(byRoot, lostResource.inTheWay, line)}
	step.Text = "planwarden's token may not restore " + fewNames(asLosses(byRoot)) + ", so do these steps in order. " +
		"Run each command that has no slash at its start as root, on the node that it names. " +
		"The /restore after that keeps the restored guest as it is, and repairs the state. " +
		"Then do any other steps that its reply lists."
	if slices.ContainsFunc(byRoot, lostResource.inTheWay) {
		step.Text += "\n" + beforeOverwrite
	}
	if strings.Contains(strings.Join(step.Items, " "), redact.Mask) {
		step.Text += "\nPut the real value in place of each " + redact.Mask + "."
	}
	unsure := sets.Filter(byRoot, func(c lostResource) bool { return c.mayBeInTheWay() && !c.inTheWay() })
	if len(unsure) == 0 {
		return []ticket.Section{step}
	}
	return []ticket.Section{step, {
		Text: "Only if Proxmox says that a VMID already exists, do these steps for that guest instead. " +
			beforeOverwrite,
		Items: rootCommands(unsure, lostResource.mayBeInTheWay, line),
	}}
}

// rootCommands returns the commands that restore guests, repair the state, and start the guests that were running.
func rootCommands(guests []lostResource, overwrites func(lostResource) bool, line string) (commands []string) {
	if slices.ContainsFunc(guests, overwrites) {
		commands = append(commands, line)
	}
	var starts []string
	for _, c := range guests {
		g := guestByHand{c.byRoot}
		onNode := " # on " + g.node()
		if overwrites(c) {
			commands = append(commands, g.tool()+" stop "+g.vmid()+onNode, g.ByHand.Command+" --force 1"+onNode)
		} else {
			commands = append(commands, g.ByHand.Command+onNode)
		}
		if g.ByHand.Running {
			starts = append(starts, g.tool()+" start "+g.vmid()+onNode)
		}
	}
	return slices.Concat(commands, []string{line}, starts)
}

// inTheWay reports whether some guest certainly has the lost guest's VMID: the guest itself, if it was only changed,
// or its replacement.
func (c lostResource) inTheWay() bool {
	return c.Action == plan.Update || c.Action == plan.Replace && c.Status == plan.Done && c.byRoot.KeepsVMID
}

// mayBeInTheWay reports whether the run may have left some guest at the lost guest's VMID.
func (c lostResource) mayBeInTheWay() bool { return c.Action != plan.Delete || c.harm == maybeLost }
