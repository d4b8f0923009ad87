package gate_test

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// underChange is passing, with a change for both roots that is approved from second 100 until second 200.
func underChange() *Facts {
	f := passing()
	f.Now = second(150)
	f.Repo.ITop = &config.ITop{Changes: &config.Changes{For: config.ChangesForAll}}
	f.Change = &record.ChangeTicket{Command: record.TicketCommand{ID: 5}}
	for _, root := range f.Roots {
		root.Planned.Root = root.Path
		f.Change.Plans = append(f.Change.Plans, record.CoveredPlan{Root: root.Path, Digest: root.Planned.Digest})
	}
	f.ChangeRead = gate.ChangeReading{ID: 5, State: record.ChangeState{
		Stage: record.StageApproved, Start: record.Local(second(100)), End: record.Local(second(200)),
	}}
	return f
}

func TestWhatAChangeAllows(t *testing.T) {
	const passes = record.RefusalKind("")
	for _, c := range []struct {
		name   string
		change func(*Facts)
		want   record.RefusalKind
		// waits is true where an /apply --in-window waits in place of that refusal.
		waits bool
	}{
		{"as it starts", func(f *Facts) { f.Now = second(100) }, passes, false},
		{"a second early", func(f *Facts) { f.Now = second(99) }, record.RefuseChangeEarly, true},
		{"as it ends", func(f *Facts) { f.Now = second(200) }, record.RefuseChangeLapsed, false},
		{"none", func(f *Facts) { f.Change = nil }, record.RefuseNoChange, true},
		{"for another plan", func(f *Facts) { f.Change.Plans[1].Digest = "web-0" }, record.RefuseNoChange, true},
		{"for a plan that was applied", func(f *Facts) { f.Change.Plans[1].Applied = true },
			record.RefuseNoChange, true},
		{"the answer is about another", func(f *Facts) { f.ChangeRead.ID = 4 }, record.RefuseChangeUnapproved, true},
		{"no answer", func(f *Facts) { f.ChangeRead.Trouble = "timeout" }, record.RefuseChangeUnread, true},
		{"only the stored answer", func(f *Facts) {
			f.Change.State = f.ChangeRead.State
			f.ChangeRead = gate.ChangeReading{}
		}, record.RefuseChangeUnapproved, true},
		{"rejected", func(f *Facts) { f.ChangeRead.State.Stage = record.StageRejected },
			record.RefuseChangeRejected, false},
		{"none for a harmless plan", func(f *Facts) {
			f.Repo.ITop.Changes.For = config.ChangesForDisruptive
			f.Change = nil
		}, passes, false},
		{"none for a plan that reboots", func(f *Facts) {
			f.Repo.ITop.Changes.For = config.ChangesForDisruptive
			f.Change = nil
			f.web().Planned.Interrupts = []string{"vm.a"}
		}, record.RefuseNoChange, true},
		{"one that was asked for a harmless plan", func(f *Facts) {
			f.Repo.ITop.Changes.For = config.ChangesForDisruptive
			f.ChangeRead.State.Stage = record.StagePending
		}, record.RefuseChangeUnapproved, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := underChange()
			c.change(f)
			got := gate.Apply(f.Facts)
			is := func(r record.Refusal) bool { return r.Kind == c.want }
			if got.Passed() != (c.want == passes) || !got.Passed() && !slices.ContainsFunc(got.Refusals, is) {
				t.Errorf("got %+v, want %q", got, c.want)
			}
			f.Run.Schedule = &record.Schedule{}
			if got := gate.Apply(f.Facts); got.Wait.ForOpening() != c.waits || got.Passed() != (c.want == passes) {
				t.Errorf("with --in-window: got %+v", got)
			}
			f.Run.Schedule.Opened = second(1)
			if got := gate.Apply(f.Facts); got.Wait != nil {
				t.Errorf("once its time had come, it waits again: %+v", got.Wait)
			}
		})
	}
}
