package record

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// stateAfter returns the state that do leaves, or "refused" when its transition is not allowed.
func stateAfter[State ~string](state *State, do func()) (after string) {
	defer func() {
		if recover() != nil {
			after = "refused"
		}
	}()
	do()
	return string(*state)
}

func TestWhatEachEventMakesOfARoot(t *testing.T) {
	states := []RootState{RootStale, RootPlanning, RootPlanned, RootReserved, RootOutdated, RootApplied, RootFinished}
	for _, c := range []struct {
		event string
		do    func(*Root)
		// want has the next state for each of states.
		want string
	}{
		{"AskForPlan", func(r *Root) { r.AskForPlan("1", "inputs", "head", time.Time{}) },
			"planning planning refused refused refused refused refused"},
		{"AdoptPlan", (*Root).AdoptPlan, "refused planned planned planned refused refused refused"},
		{"Invalidate", (*Root).Invalidate, "stale stale stale outdated outdated stale stale"},
		{"KeepPlan", func(r *Root) { r.KeepPlan("head") }, "stale planning planned reserved reserved applied finished"},
		{"Reserve", func(r *Root) { r.Reserve(7) }, "refused refused reserved reserved reserved refused refused"},
		{"Unreserve", (*Root).Unreserve, "refused planned planned planned stale refused refused"},
		{"MarkApplied", func(r *Root) { r.MarkApplied(Settled) },
			"refused refused refused applied stale applied refused"},
		{"Finish", (*Root).Finish, "refused refused finished refused refused finished finished"},
	} {
		for i, from := range states {
			root := &Root{State: from}
			if got, want := stateAfter(&root.State, func() { c.do(root) }), strings.Fields(c.want)[i]; got != want {
				t.Errorf("%s on a root that is %s: got %s, want %s", c.event, from, got, want)
			}
		}
	}
}

func TestTheTransitionsOfRunsAndSteps(t *testing.T) {
	phases := []Phase{Queued, Preparing, Refused, Cancelled, Started, Succeeded, Failed, Interrupted, Unknown}
	for _, c := range []struct {
		from Phase
		// run and step are the other phases that may follow. One that has ended has none.
		run, step string
	}{
		{Queued, "preparing refused cancelled succeeded failed", "started"},
		{Preparing, "started refused cancelled succeeded failed", ""},
		{Started, "queued refused cancelled succeeded failed interrupted unknown",
			"queued succeeded failed interrupted unknown"},
		{Unknown, "succeeded failed interrupted", "succeeded failed interrupted"},
		{Refused, "", ""}, {Cancelled, "", ""}, {Succeeded, "", ""}, {Failed, "", ""}, {Interrupted, "", ""},
	} {
		for _, to := range phases {
			run, step := &Run{Phase: c.from}, &Step{Phase: c.from}
			runMoved := stateAfter(&run.Phase, func() { run.Become(to) }) == string(to) && run.Phase == to
			stepMoved := stateAfter(&step.Phase, func() { step.Become(to) }) == string(to) && step.Phase == to
			if want := to == c.from || slices.Contains(strings.Fields(c.run), string(to)); runMoved != want {
				t.Errorf("a run goes from %s to %s: %t", c.from, to, runMoved)
			}
			if want := to == c.from || slices.Contains(strings.Fields(c.step), string(to)); stepMoved != want {
				t.Errorf("a step goes from %s to %s: %t", c.from, to, stepMoved)
			}
		}
	}
}

func TestTheTransitionsOfALock(t *testing.T) {
	holder, other := Ref{Number: 1}, Ref{Number: 2}
	for _, c := range []struct {
		from, to LockState
		by       Ref
		allowed  bool
	}{
		{LockFree, LockApplying, other, true},
		{LockFree, LockUnknown, other, true},
		{LockFree, LockHeld, other, false},
		{LockApplying, LockHeld, holder, true},
		{LockApplying, LockUnknown, holder, true},
		{LockApplying, LockFree, holder, false},
		{LockHeld, LockApplying, holder, true},
		{LockHeld, LockUnknown, holder, true},
		{LockHeld, LockFree, holder, true},
		{LockHeld, LockApplying, other, false},
		{LockHeld, LockFree, other, false},
		{LockUnknown, LockHeld, holder, true},
		{LockUnknown, LockFree, holder, true},
		{LockUnknown, LockApplying, holder, false},
	} {
		lock := &Lock{State: c.from, Holder: holder}
		if got := stateAfter(&lock.State, func() { lock.Become(c.to, c.by) }); (got == string(c.to)) != c.allowed {
			t.Errorf("from %q to %q by request %d: got %q", c.from, c.to, c.by.Number, got)
		}
	}
}

func TestWhichStoreAReplicaMayUse(t *testing.T) {
	hour := func(n int) time.Time { return time.Unix(int64(n)*3600, 0) }
	mark := Mark{ID: "a", Counter: 5, Began: hour(2)}
	for name, c := range map[string]struct {
		store Generation
		want  bool
	}{
		"the same":                  {Generation{ID: "a", Counter: 5}, true},
		"further on":                {Generation{ID: "a", Counter: 6}, true},
		"an older copy":             {Generation{ID: "a", Counter: 4}, false},
		"emptied":                   {Generation{}, false},
		"begun by a new replica":    {Generation{ID: "b", Began: hour(3)}, false},
		"frozen after the loss":     {Generation{ID: "b", Lost: hour(3)}, true},
		"still recovering":          {Generation{ID: "b", Lost: hour(3), Recovering: true}, false},
		"frozen after a loss since": {Generation{ID: "b", Lost: hour(1)}, false},
		"vouched for later":         {Generation{ID: "b", Began: hour(3), Vouched: true}, true},
		"vouched for earlier":       {Generation{ID: "b", Began: hour(1), Vouched: true}, false},
	} {
		if got := c.store.Continues(mark); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
		if got := c.store.Continues(Mark{}); got == c.store.Recovering {
			t.Errorf("%s, for a replica without a mark: got %t", name, got)
		}
	}
}
