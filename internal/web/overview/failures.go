package overview

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/store"
)

const (
	// failureShownFor is how long a failure that left nothing missing is still shown after its root was released.
	failureShownFor = 7 * 24 * time.Hour
	// historyDepth is how many of a root's runs are looked at for its last apply.
	historyDepth = 20
)

// rootHistory is a root's last apply, and what has happened there since.
type rootHistory struct {
	path string
	lock *record.Lock
	// apply is nil if the root was never applied, or if the run's record has expired.
	apply *record.Run
	// repairs are the repairs and restores after it, the newest first.
	repairs []*record.Run
}

func (l *lookup) rootHistory(repo record.Ref, path string, lock *record.Lock) rootHistory {
	root := rootHistory{path: path, lock: lock}
	span := store.Span{Prefix: record.RootHistoryPrefix(repo, path), Backward: true, Limit: historyDepth}
	keys, err := record.List[string](l.ctx, l.Store, span)
	l.fail(err)
	for _, key := range keys {
		switch run := l.tx.Run(*key.Record); {
		case run.Phase == "":
		case run.Repair != nil || run.Restore != nil:
			root.repairs = append(root.repairs, run)
		default:
			root.apply = run
			return root
		}
	}
	return root
}

// last returns the newest run on the root, or nil.
func (h rootHistory) last() *record.Run {
	if len(h.repairs) > 0 {
		return h.repairs[0]
	}
	return h.apply
}

// failedHere reports whether the last apply went wrong in this root, and not only in another.
func (h rootHistory) failedHere() bool {
	if h.apply == nil || !h.apply.WentWrong() {
		return false
	}
	step := h.apply.Step(h.path)
	return step != nil && step.Phase != record.Succeeded
}

// repaired reports whether an address was untainted or restored since the last apply.
func (h rootHistory) repaired(address string) bool {
	restored := func(g *record.GuestRestore) bool {
		return g.Stage == record.RestoreDone && g.Lost.Root == h.path && g.Lost.Address == address
	}
	return slices.ContainsFunc(h.repairs, func(run *record.Run) bool {
		if run.Restore != nil {
			return slices.ContainsFunc(run.Restore.Guests, restored)
		}
		return run.Phase == record.Succeeded && run.Repair.Untaints() && run.Repair.Subject == address
	})
}

// fixed reports whether everything that the last apply broke in this root was restored, untainted or dismissed.
func (h rootHistory) fixed() bool {
	step := h.apply.Step(h.path)
	hold := h.lock.Hold()
	if len(step.Unfinished) > 0 || hold != nil && (hold.Kind == record.HoldUnknown || hold.Kind == record.HoldUnsaved) {
		return false
	}
	broken := 0
	for _, entry := range step.Ledger.Entries {
		if entry.Status == plan.Done || entry.Status == plan.NotStarted && !step.Hit(entry) {
			continue
		}
		broken++
		if !slices.Contains(step.Recovered, entry.Address) && !h.repaired(entry.Address) {
			return false
		}
	}
	return broken > 0
}

// failures lists the runs that went wrong in a root, and whose damage has not been fixed.
func (l *lookup) failures(root rootHistory) (failed []*record.Run) {
	recent := root.lock.Hold() != nil || l.now.Sub(root.lock.Changed) <= failureShownFor
	if recent && restoreFailedMidway(root.last(), root.path) {
		failed = append(failed, root.last())
	}
	run := root.apply
	if run == nil || !run.WentWrong() {
		return failed
	}
	lostHere := slices.ContainsFunc(root.lock.Missing, func(m record.Missing) bool { return m.RunKey() == run.Key() })
	if lostHere || recent && l.stillFailed(root) {
		failed = append(failed, run)
	}
	return failed
}

// stillFailed reports whether a root's last apply, which went wrong, still needs attention.
func (l *lookup) stillFailed(root rootHistory) bool {
	run := root.apply
	request := l.tx.Request(run.Ref)
	if root.lock.Hold() == nil && request.Facts.Head != run.EndHead {
		return false
	}
	if root.failedHere() {
		planned := request.Root(root.path)
		return !root.fixed() && (planned == nil || planned.State != record.RootFinished)
	}
	// A run that was stopped between two roots has failed in neither.
	ranBadly := func(s *record.Step) bool { return s.Phase != record.Succeeded && s.Phase != record.Queued }
	return request.LastRun == run.ID && !slices.ContainsFunc(run.Steps, ranBadly)
}

// restoreFailedMidway reports whether a run failed to restore a guest that was not missing, and so may have taken it
// down.
func restoreFailedMidway(run *record.Run, path string) bool {
	if run == nil || run.Restore == nil || !run.WentWrong() {
		return false
	}
	return slices.ContainsFunc(run.Restore.Guests, func(g *record.GuestRestore) bool {
		halfway := g.Stage != record.RestoreDone && g.Stage != record.RestoreWaiting
		return halfway && g.Lost.Root == path && g.Lost.Cause == ""
	})
}
