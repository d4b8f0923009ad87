package message

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/ticket"
)

// recovery returns the numbered steps for the person on call. The items of its sections are commands.
func (d ticketWriter) recovery(runs []*record.Run, hit []lostResource) []ticket.Section {
	intro := "Write each command that starts with a slash as a new comment on " + d.Dialect.Noun + " " +
		markdown.Code(d.name()) + ". Nothing is retried automatically."
	if d.Runbook != "" {
		intro += " See also runbook " + d.Runbook + "."
	}
	sections := []ticket.Section{{Heading: "What to do", Text: intro}}
	number := 0
	add := func(steps ...ticket.Section) {
		for _, step := range steps {
			// A section without a heading belongs to the step before it.
			if step.Heading != "" {
				number++
				step.Heading = fmt.Sprintf("%d. %s", number, step.Heading)
			}
			sections = append(sections, step)
		}
	}
	for _, run := range runs {
		if run.ID == d.LastRun {
			add(stateSteps(run)...)
		}
	}
	add(checkSteps(hit)...)
	back := d.back(runs, hit)
	if last := runs[len(runs)-1]; last.WentWrong() {
		add(restoreSteps(hit)...)
		add(ticket.Section{Heading: "Choose one of these two ways"})
		back[0].Heading = "Way B: go back"
		sections = append(sections, d.finish(last, hit))
	} else {
		// A restore may overwrite a guest that works, so the choice comes first.
		add(keepStep(hit))
		add(restoreSteps(hit)...)
		back[0].Heading = "Go back"
		add(back[0])
		back = back[1:]
	}
	sections = append(sections, back...)
	add(stepsByHand(hit)...)
	return sections
}

// stateSteps returns the steps that make a run's states usable again. No other step works before them.
func stateSteps(run *record.Run) (steps []ticket.Section) {
	if run.Phase == record.Unknown {
		steps = append(steps, ticket.Section{
			Heading: "Make sure that the apply has stopped",
			Text: "planwarden lost contact with the host of the apply, and the apply may still be running there. " +
				"If the host comes back, the real outcome appears in this ticket. " +
				"If not, stop OpenTofu or Terraform there, and comment:",
			Items: []string{"/release"},
		})
	}
	for _, step := range run.Steps {
		root := rootName(step.Root, asIs)
		unlock := ticket.Section{
			Heading: "Free the state lock of " + root,
			Items:   []string{unlockLine(cmp.Or(step.StateLock, "ID"), step.Root)},
		}
		switch {
		case step.StateLock != "":
			unlock.Text = "The apply ended abruptly, and left the state locked."
			steps = append(steps, unlock)
		case step.LockUnchecked || step.Phase == record.Unknown:
			unlock.Text = "Do this only if a later step says that the state is locked. Take the ID from that error."
			steps = append(steps, unlock)
		}
		if step.ErroredState != "" {
			steps = append(steps, ticket.Section{
				Heading: "Push the state of " + root,
				Text: "The new state did not reach its backend. The file is on the host that ran the apply. " +
					"Run the first command in that root, then comment the second." + pushPlace(step, markdown.Code),
				Items: []string{pushLine(step), "/plan"},
			})
		}
	}
	return steps
}

// pushLine returns the command that pushes the state that a step could not save.
func pushLine(step *record.Step) string {
	push := "tofu state push -"
	if step.Workspace != "" {
		push = "TF_WORKSPACE=" + shell.Quote(step.Workspace) + " " + push
	}
	return "planwarden unseal " + shell.Quote(step.ErroredState) + " | " + push
}

// pushPlace says where to run the pushLine of a named root, whose folder may have other states too.
func pushPlace(step *record.Step, quote func(string) string) string {
	if step.Folder == "" || step.Folder == step.Root {
		return ""
	}
	return " The root's folder is " + quote(step.Folder) + ": initialize it with the backend settings of " +
		quote(step.Root) + " first."
}

func checkSteps(hit []lostResource) []ticket.Section {
	unsure := sets.Filter(hit, func(c lostResource) bool { return c.harm == maybeLost && c.missing() })
	if len(unsure) == 0 {
		return nil
	}
	step := ticket.Section{
		Heading: "Look for " + fewNames(asLosses(unsure)),
		Text: "A destroy did not finish. " +
			"A resource that is still intact needs no restore: start it if it is stopped. " +
			"It no longer counts as missing once a plan shows it intact.",
	}
	for _, c := range unsure {
		if c.backup != nil {
			g := guestByHand{c.backup}
			step.Items = append(step.Items, g.tool()+" status "+g.vmid()+" # on "+g.node())
		}
	}
	step.Items = append(step.Items, "/plan")
	return []ticket.Section{step}
}

// keepStep offers to keep a change that succeeded.
func keepStep(hit []lostResource) ticket.Section {
	step := ticket.Section{
		Heading: "Decide: go back, or keep the change",
		Text:    "To go back, go on with the next step. To keep the change, skip all later steps.",
	}
	for _, c := range sets.Filter(hit, lostResource.missing) {
		step.Items = append(step.Items, dismissLine(c.Address, c.root))
	}
	if len(step.Items) > 0 {
		step.Text += " Only if you keep it, dismiss the resources that it destroyed, with your reason in place of TEXT:"
	}
	return step
}

// finish returns way A, which completes a change whose last run went wrong.
func (d ticketWriter) finish(last *record.Run, hit []lostResource) ticket.Section {
	text := "Fix the cause of the failure. "
	switch {
	case d.Request.State == forge.Merged:
		text += "If the cause is in the code, open a new " + d.Dialect.Noun + " with the fix. " +
			"If not, comment /plan on this one."
	case rolledBack(last):
		text += d.reopen() + "Comment /rollback again."
	default:
		text += d.reopen() + "If the cause is in the code, push the fix. If not, comment /plan."
	}
	text += " Read the new plan in the summary, and comment the /apply line that it shows."
	if slices.ContainsFunc(hit, func(c lostResource) bool { return c.down() && c.Action == plan.Replace }) {
		text += "\nThat plan creates new and empty resources, so it needs a confirmation."
	}
	if slices.ContainsFunc(hit, lostResource.needsRestore) {
		text += " It also destroys the restored guests again. " +
			"You can skip the restore if you do not need the old data, and can fix the cause at once."
	}
	return ticket.Section{Heading: "Way A: finish the change", Text: text}
}

func rolledBack(run *record.Run) bool {
	return !slices.ContainsFunc(run.Steps, func(s *record.Step) bool { return s.Kind != record.Rollback })
}

func (d ticketWriter) reopen() string {
	if d.Request.State == forge.Closed {
		return "Reopen the " + d.Dialect.Noun + ". "
	}
	return ""
}

// back returns way B, which undoes the change. Its sections have no heading.
func (d ticketWriter) back(runs []*record.Run, hit []lostResource) (sections []ticket.Section) {
	planned := sets.Filter(hit, func(c lostResource) bool { return !c.down() && c.restorable })
	if len(planned) > 0 {
		sections = plannedRestoreSteps(planned)
	}
	code := ticket.Section{Items: []string{"/rollback"}}
	last := runs[len(runs)-1]
	switch {
	case d.Request.State == forge.Merged:
		code.Text = "The command below opens a revert. Read its plan, apply it if it has changes, and merge it. " +
			"Until then, " + d.Request.Target + " still has the change."
	case rolledBack(last) && !last.WentWrong() && !rolledBack(runs[0]):
		// The guests to bring back are those from before the first apply, and they fit the target's code.
		return append(sections, ticket.Section{
			Text: "The change is rolled back already. Do not apply it again. Close the " + d.Dialect.Noun +
				", if it is still open.",
		})
	case rolledBack(last):
		code.Text = d.reopen() + "The command below drops the rollback, and plans the branch's code. " +
			"Read that plan, and apply it."
		code.Items = []string{"/plan"}
	default:
		code.Text = d.reopen() + "The command below plans a rollback to the code of " + d.Request.Target + ". " +
			"Read that plan, and apply it if it has changes. Then close the " + d.Dialect.Noun + "."
	}
	if slices.ContainsFunc(hit, func(c lostResource) bool { return c.restorable }) {
		code.Text += "\nThat plan must not create or replace a guest that you have restored."
	}
	comesBackEmpty := func(c lostResource) bool { return !c.restorable && c.managed() && c.Action != plan.Update }
	if empty := sets.Filter(hit, comesBackEmpty); len(empty) > 0 {
		code.Text += "\nIt creates " + fewNames(asLosses(empty)) + " again empty: /restore has no backup to use."
	}
	if len(stepsByHand(hit)) > 0 {
		code.Text += "\nAfterwards, go on with the next step: it is about the lost data."
	}
	return append(sections, code)
}
