package migrate

import (
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
)

// noteLosses notes what the failed run of a live incident has left missing. Format 1 kept no such
// fact, but its tickets list each later run on their roots, and those tell what is back.
func noteLosses(tx *lifecycle.Tx, t *record.Ticket) {
	failed, since := tx.Run(t.Run), laterRuns(tx, t)
	for _, step := range failed.Steps {
		applied := tx.Records.Plan(step.Plan)
		if step.Phase == record.Queued || applied == nil {
			continue
		}
		for _, later := range since {
			step.Recovered = append(step.Recovered, putRight(later, step.Root)...)
		}
		step.Fingerprint = applied.Review.Fingerprint(step.Root)
		missing.AfterStep(tx, failed, step)
	}
}

// laterRuns returns the other runs that a ticket was told of, each as "run:KEY:PHASE".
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

// putRight lists the addresses in a root that a run has untainted, or has applied a change to in full.
func putRight(run *record.Run, root string) (addresses []string) {
	if repair := run.Repair; repair != nil && repair.Root == root && repair.Untaints() && run.Phase == record.Succeeded {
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
