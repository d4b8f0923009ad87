package missing

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/memory"
	"github.com/planwarden/planwarden/rules"
)

// Someone may comment /release while the engine of an unknown apply still runs.
func TestAResourceThatWasSeenIntactIsMissingIfTheEngineDestroysItLater(t *testing.T) {
	ref := record.Ref{Forge: "f", Repo: "r", Number: 1}
	replace := plan.Change{Address: "vm.a", Action: plan.Replace, Destructive: true}
	applied := &record.Plan{
		ID: "1", Locks: []string{record.StateLock("web")}, Review: &rules.Review{Changes: []plan.Change{replace}},
	}
	entry := plan.Entry{Address: "vm.a", Label: replace.Label(), Action: plan.Replace, Destructive: true}
	step := &record.Step{Root: "web", Plan: "1", Phase: record.Unknown}
	step.Ledger.Entries = []plan.Entry{entry}

	scope := &lifecycle.Scope{Service: lifecycle.Offline(memory.New(), &config.Server{}, time.Now), Ref: ref}
	err := scope.Commit(t.Context(), func(tx *lifecycle.Tx) error {
		wantMissing := func(count int) {
			t.Helper()
			if got := tx.Records.MissingUnder(applied.Locks); len(got) != count {
				t.Errorf("missing: %+v", got)
			}
		}
		tx.Records.AddPlan(applied, nil)
		run := tx.Run(1)
		*run = record.Run{Ref: ref, ID: 1, Steps: []*record.Step{step}}
		AfterStep(tx, run, step)
		wantMissing(1)

		later := record.PlanJob{Asked: tx.Now().Add(time.Minute)}
		AfterPlan(tx, later, &record.Plan{Locks: applied.Locks, Intact: []string{"vm.a"}})
		wantMissing(0)

		step.Phase = record.Failed
		step.Ledger.Entries[0].Status = plan.Failed
		step.Ledger.Entries[0].Gone = true
		AfterStep(tx, run, step)
		wantMissing(1)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyARestoreToTheSameVMIDSupersedesAnother(t *testing.T) {
	loss := func(run int64, vmid string) record.Missing {
		return record.Missing{Run: run, Address: "vm.a", Guest: &plan.Guest{VMID: vmid}, Locks: []string{"state:web"}}
	}
	err := lifecycle.Offline(memory.New(), &config.Server{}, time.Now).Update(t.Context(), func(tx *record.Tx) error {
		tx.NoteRestore(loss(1, "100"), time.Now())
		for _, c := range []struct {
			lost record.Missing
			want bool
		}{{loss(1, "100"), false}, {loss(2, "100"), true}, {loss(2, "101"), false}, {loss(2, ""), true}} {
			if got := !tx.Superseded(c.lost).IsZero(); got != c.want {
				t.Errorf("run %d, VMID %q: superseded is %t", c.lost.Run, c.lost.Guest.VMID, got)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
