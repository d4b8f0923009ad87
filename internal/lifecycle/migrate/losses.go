package migrate

import (
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// noteLosses records what the failed run of a live incident has left missing. Format 1 did not store that. But its
// tickets list each later run on their roots, and those runs show which resources exist again.
func noteLosses(tx *lifecycle.Tx, t *record.Ticket) {
	failed := tx.Run(t.Run)
	since := laterRuns(tx, t)
	for _, step := range failed.Steps {
		applied := tx.Records.Plan(step.Plan)
		if step.Phase == record.Queued || applied == nil {
			continue
		}
		for _, later := range since {
			step.Recovered = append(step.Recovered, repairedAddresses(later, step.Root)...)
		}
		step.Fingerprint = applied.Review.Fingerprint(step.Root)
		missing.AfterStep(tx, failed, step)
	}
}

// laterRuns returns the other runs in a ticket's log. Ticket.Told names each as "run:KEY:PHASE".
func laterRuns(tx *lifecycle.Tx, t *record.Ticket) (runs []*record.Run) {
	for _, told := range t.Told {
		if news, isRun := strings.CutPrefix(told, "run:"); isRun {
			key := news[:strings.LastIndex(news, ":")]
			if key != record.RunKey(t.Ref, t.Run) {
				runs = append(runs, tx.Records.Run(key))
			}
		}
	}
	return runs
}

// repairedAddresses lists the addresses in a root that a run has untainted, or has completely applied a change to.
func repairedAddresses(run *record.Run, root string) (addresses []string) {
	repair := run.Repair
	if repair != nil && repair.Root == root && repair.Untaints() && run.Phase == record.Succeeded {
		return []string{repair.Subject}
	}
	if step := run.Step(root); step != nil {
		for _, entry := range step.Ledger.Entries {
			if entry.Status == plan.Done || step.Phase == record.Succeeded {
				addresses = append(addresses, entry.Address)
			}
		}
	}
	return addresses
}
