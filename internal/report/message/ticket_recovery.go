package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/ticket"
)

// recovery tells whoever is on call what to do, in order.
func recovery(run *record.Run, dialect forge.Dialect, runbook string) []ticket.Section {
	intro := "Restore what is gone by runbook " + runbook + ". Commands that start with a slash are comments on the " + dialect.Noun + "."
	if run.WentWrong() {
		intro += "\nNothing is retried by itself. The " + dialect.Noun + " shows what remains to be applied."
	}
	return append([]ticket.Section{{Heading: "What to do", Text: intro}}, recoverySteps(run)...)
}

// recoverySteps returns numbered sections, whose items are commands.
func recoverySteps(run *record.Run) []ticket.Section {
	hit := casualties(run)
	steps := slices.Concat(unlockSteps(run), pushSteps(run))
	for _, c := range hit {
		steps = append(steps, c.restore(run))
	}
	restored := slices.DeleteFunc(hit, func(c casualty) bool { return !c.Whole() || c.Overwritten() || c.Deposed != "" })
	if len(restored) > 0 {
		steps = append(steps, keepStep(restored))
		steps = append(steps, adoptSteps(restored)...)
	}
	for i := range steps {
		steps[i].Heading = fmt.Sprintf("%d. %s", i+1, steps[i].Heading)
	}
	return steps
}

// foldedRecovery is the ticket's steps for a reply, where they must leave room for the errors.
func foldedRecovery(run *record.Run) string {
	const room = 12000
	blocks, size := []string{"<details><summary>How to recover what is gone, before any new apply</summary>"}, 0
	for _, step := range recoverySteps(run) {
		number, heading, _ := strings.Cut(step.Heading, " ")
		block := "**" + number + " " + markdown.Text(heading) + strings.TrimRight("**\n\n"+markdown.Text(step.Text), "\n")
		for _, item := range step.Items {
			block += "\n- " + markdown.Code(item)
		}
		if size += len(block); size > room {
			blocks = append(blocks, "The ticket has the rest.")
			break
		}
		blocks = append(blocks, block)
	}
	return strings.Join(append(blocks, "</details>"), "\n\n")
}

func unlockSteps(run *record.Run) (steps []ticket.Section) {
	for _, step := range run.Steps {
		section := ticket.Section{Heading: "Free the state lock of " + step.Root, Items: []string{unlockLine(cmp.Or(step.StateLock, "ID"), step.Root)}}
		switch {
		case step.Phase == record.Succeeded || step.Phase == record.Queued:
			continue
		case step.StateLock != "":
			section.Text = "The engine died, and left its state locked."
		case step.Phase == record.Unknown:
			section.Text = "First make sure that the engine has stopped. Then release the root, and free the lock if an apply reports one, with the ID in that error."
			section.Items = append([]string{"/release"}, section.Items...)
		default:
			section.Text = "Only if an apply reports that the state is locked, with the ID in that error."
		}
		steps = append(steps, section)
	}
	return steps
}

func pushSteps(run *record.Run) (steps []ticket.Section) {
	for _, step := range run.Steps {
		if step.ErroredState != "" {
			steps = append(steps, ticket.Section{
				Heading: "Push the state of " + step.Root, Text: "The new state did not reach its backend. The file is on planwarden's host. In that root:",
				Items: []string{"tofu state push " + shell.Quote(step.ErroredState)},
			})
		}
	}
	return steps
}

func keepStep(restored []casualty) ticket.Section {
	step := ticket.Section{
		Heading: "Keep what is restored from being replaced again",
		Text: "Push a commit that has each guest in the code as it was, without the change that destroyed or replaced it. " +
			"An import cannot read what a guest was made from, so a clone also needs ignore_changes = [clone].",
	}
	for _, c := range restored {
		if c.Guest.Node != "" && c.node() != c.Guest.Node {
			step.Text += " Name " + c.node() + " as the node of " + c.Label + ", which had moved there."
		}
		if len(c.Ignore) > 0 {
			step.Items = append(step.Items, fmt.Sprintf("lifecycle { ignore_changes = [%s] } # in %s", strings.Join(c.Ignore, ", "), plan.WithoutKeys(c.Address)))
		}
	}
	step.Items = slices.Compact(step.Items)
	return step
}

// adoptSteps bring the state in line with what was restored.
func adoptSteps(restored []casualty) (steps []ticket.Section) {
	last := ticket.Section{Heading: "Apply", Text: "Read the new plan, which must neither create nor replace a restored guest, and apply it."}
	for _, c := range restored {
		root := " --root " + commandWord(c.Root)
		step := ticket.Section{Heading: "Import " + c.Label, Items: []string{"/import " + c.Address + " " + plan.ImportID(c.Type, c.node(), c.vmid()) + root}}
		remove := "tofu state rm " + shell.Quote(c.Address)
		switch done := c.entry.Status == plan.Done; {
		case c.replaced() && done && c.KeepsVMID:
			last.Text += " The state has the VMID of " + c.Label + " already, so that needs no import."
			continue
		case c.replaced() && done:
			step.Text, step.Items = "The state has the replacement: take it out in that root, and destroy it by hand.", append([]string{remove}, step.Items...)
		case c.replaced() && c.KeepsVMID:
			step.Text = "If the summary shows it as tainted, the state has the half-made replacement: give the second command in place of the first."
			step.Items = append(step.Items, "/untaint "+c.Address+root)
		case c.replaced():
			step.Text = "If the summary shows it as tainted, the state has the half-made replacement: first run " + remove + " in that root, and destroy that guest by hand."
		}
		if c.doubtful {
			step.Text = strings.TrimSpace("If the state still has the guest, it needs no import. " + step.Text)
		}
		steps = append(steps, step)
	}
	return append(steps, last)
}
