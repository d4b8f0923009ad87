package sim

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// restoreLine finds the command that the refusal to overwrite a guest offers.
var restoreLine = regexp.MustCompile("/restore[^`\n]* --confirm [0-9a-f]{12}")

// restore gives a /restore. If that is refused with a fingerprint, one or two people confirm it.
func (w *world) restore(r *request) {
	line := "/restore"
	if !w.hasMissing() || w.chance(0.2) {
		line += " " + addressOf(w.rng.IntN(2)) + pick(w, []string{"", "", " --confirm " + wrongFingerprint})
	}
	id := w.say(r, operator, line)
	w.runFor(time.Duration(w.rng.IntN(1000)) * time.Millisecond)
	for _, by := range []forge.User{operator, reviewer} {
		if confirmed := restoreLine.FindString(r.text(record.ReplyEffect(id))); confirmed != "" && w.chance(0.8) {
			w.say(r, by, confirmed)
		}
	}
}

// hasDestroyed reports whether a request has destroyed a guest.
func (w *world) hasDestroyed(r *request) bool {
	destroyed := func(e *engine) bool { return e.request == r && e.destroyed }
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return slices.ContainsFunc(h.engines, destroyed) })
}

// excuse records the commands that may dismiss a missing guest.
func (w *world) excuse(by forge.User, body string) {
	words := strings.Fields(body)
	if by == stranger || words[0] != "/dismiss" && words[0] != "/untaint" {
		return
	}
	for name, root := range w.cluster.roots {
		if !slices.Contains(words, "--root") || slices.Contains(words, name) {
			root.excused[slotOf(words[1])] = true
		}
	}
}

// owed reports whether a guest is missing, and no command can have dismissed it. A command can be read
// long after it was written.
func (r *rootTruth) owed(slot int) bool {
	return r.missing[slot] != nil && r.missing[slot].ended && !r.excused[slot]
}

func (w *world) hasMissing() bool {
	return slices.ContainsFunc(rootNames,
		func(name string) bool { return w.cluster.roots[name].missing != [2]*engine{} })
}

// createsMissing reports whether a plan makes a missing guest again, empty.
func (w *world) createsMissing(p *savedPlan) bool {
	return slices.ContainsFunc(p.Review.Changes, func(c plan.Change) bool {
		return c.Action == plan.Create && w.cluster.roots[p.Root].owed(slotOf(c.Address))
	})
}

func (r *runFiles) Snapshot(ctx context.Context, _ executor.Step, _ []*record.Backup) ([]byte, error) {
	return askMachine(ctx, r.link, "a snapshot", func() ([]byte, error) { return []byte("state"), nil })
}

// Examine treats a guest that equals its backup as restored.
func (r *runFiles) Examine(
	ctx context.Context, wanted executor.Restoration,
) (*record.RestoreSite, *record.RestoreFault, error) {
	site, err := askMachine(ctx, r.link, "examining", func() (*record.RestoreSite, error) {
		lost := wanted.Lost
		live := r.cluster.roots[lost.Root].live[slotOf(lost.Address)]
		site := &record.RestoreSite{}
		if live != (guest{}) && live != r.cluster.archives[lost.Archive] {
			site.Displaced = &record.Displaced{
				Loss: cluster.Loss{Address: lost.Address, Label: lost.Label}, Identity: fmt.Sprint(live),
			}
		}
		return site, nil
	})
	return site, nil, err
}

func (r *runFiles) Restore(ctx context.Context, wanted executor.Restoration, report func(
	record.RestoreProgress,
)) (record.RestoreProgress, error) {
	lost := wanted.Lost
	root, slot, original := r.cluster.roots[lost.Root], slotOf(lost.Address), r.cluster.archives[lost.Archive]
	root.restoring = r.process
	defer func() {
		if root.restoring == r.process {
			root.restoring = nil
		}
	}()
	err := r.call(ctx, "a restore", func() error {
		r.note("  %s restores %s in %s for #%d", r.machine.name, lost.Address, lost.Root, r.ref.Number)
		r.checkRestore(r.forge.requests[r.ref.Number-1].command(r.id), lost, original)
		root.live[slot] = original
		root.backedUp[slot] = false
		return nil
	})
	if err != nil {
		return record.RestoreProgress{}, err
	}
	report(record.RestoreProgress{Stage: record.RestoringState})
	return askMachine(ctx, r.link, "pushing a state", func() (record.RestoreProgress, error) {
		r.happened["a guest is restored"] = true
		r.checkAlone(lost.Root, "a restore")
		root.missing[slot] = nil
		root.state[slot] = original
		root.serial++
		return record.RestoreProgress{Stage: record.RestoreDone, RestoredBy: time.Now()}, nil
	})
}

// checkRestore checks the first three invariants for a restore that is about to begin.
func (w *world) checkRestore(asked *comment, lost record.Missing, original guest) {
	root, slot := w.cluster.roots[lost.Root], slotOf(lost.Address)
	w.checkAlone(lost.Root, "a restore")
	overwrites := root.live[slot] != guest{} && root.live[slot] != original
	w.happened["a guest is overwritten"] = w.happened["a guest is overwritten"] || overwrites
	switch {
	case asked.Author == stranger:
		w.violate("1: %s is restored, though no writer asked for it", lost.Address)
	case overwrites && !asked.confirms():
		w.violate("1: %s is overwritten, though nobody confirmed that", lost.Address)
	case root.unsaved != nil:
		w.violate("2: %s is restored into a state that was not saved", lost.Address)
	case overwrites && !root.backedUp[slot]:
		w.violate("3: %s is overwritten without a backup", lost.Address)
	}
}

// checkMissing is the part of invariant 5 that is about a root's missing guests.
func (w *world) checkMissing(tx *record.Tx, name string) {
	root := w.cluster.roots[name]
	for slot := range root.missing {
		for _, lock := range []string{record.StateLock(name), record.RootLock(refOf(0), name)} {
			known := sets.Filter(tx.Lock(lock).Missing,
				func(m record.Missing) bool { return m.Address == addressOf(slot) })
			switch {
			case len(known) == 0 && root.owed(slot):
				w.violate("5: %s is missing from %s, and nothing says so", addressOf(slot), name)
			case len(known) > 0 && known[0].Cause == record.NotReplaced && root.missing[slot] == nil &&
				root.live[slot] != guest{}:
				// An engine that died may have replaced it after the last line of its log.
				if !w.happened["an engine dies"] {
					w.violate("5: %s in %s is called missing, and is not", addressOf(slot), name)
				}
			}
		}
	}
}

// unsaidLoss describes how an open request wrongly shows that all is well while a guest of one of its roots is missing.
func (w *world) unsaidLoss(r *request) string {
	if r.State != forge.Open {
		return ""
	}
	heading, _, _ := strings.Cut(r.text(record.SummaryEffect), "\n")
	for _, name := range w.touched(r) {
		for slot, loser := range w.cluster.roots[name].missing {
			switch {
			case !w.cluster.roots[name].owed(slot):
			case strings.Contains(heading, "✅"):
				return fmt.Sprintf("its summary says %q, while %s is missing from %s", heading, addressOf(slot), name)
			case loser.request == r && w.status(r).State == forge.Success:
				return fmt.Sprintf("it is green, though it has lost %s in %s", addressOf(slot), name)
			}
		}
	}
	return ""
}
