package record

import (
	"time"
)

// RootHistoryPrefix returns the prefix of the index of the runs that started on a root. The index is in
// the order of their commands.
func RootHistoryPrefix(repo Ref, root string) string {
	return rootHistoryPrefix + RootKey(repo, root) + "\n"
}

func (r *Run) inHistory() string { return sortable(r.Received) + "-" + r.Key() }

func sortable(at time.Time) string { return at.UTC().Format("20060102T150405.000000000") }

// NoteRun enters a new run in the history.
func (tx *Tx) NoteRun(run *Run) { put(tx, HistoryPrefix+run.inHistory(), new(run.Key())) }

// NoteRoot enters a run in the history of a root that it changes.
func (tx *Tx) NoteRoot(run *Run, root string) {
	put(tx, RootHistoryPrefix(run.Ref, root)+run.inHistory(), new(run.Key()))
}

// historyRoots lists the roots in whose histories the run may have been entered.
func (r *Run) historyRoots() (roots []string) {
	for _, step := range r.Steps {
		roots = append(roots, step.Root)
	}
	if r.Repair != nil {
		roots = append(roots, r.Repair.Root)
	}
	if r.Restore != nil {
		roots = append(roots, r.Restore.Roots()...)
	}
	return roots
}
