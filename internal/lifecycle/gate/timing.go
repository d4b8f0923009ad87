package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Limits are the freezes and windows that limit when an apply can start. They change only when a freeze begins or ends.
type Limits struct {
	Freezes []record.ActiveFreeze
	// Windows are the maintenance windows, as the configuration writes them. Disruptive is true
	// when they are those for plans that destroy or reboot.
	Windows    []string
	Disruptive bool
}

// LimitsOn returns the limits on an apply of some roots.
func LimitsOn(repo config.Repo, freezes []record.Freeze, roots []Root, now time.Time) Limits {
	s := scheduleOf(repo, freezes, roots)
	limits := Limits{Windows: s.hours(), Disruptive: s.disruptive}
	for _, freeze := range s.frozen(now) {
		limits.Freezes = append(limits.Freezes, s.active(freeze))
	}
	return limits
}

// NextFreezeChange returns when a freeze next begins or ends, or the zero time.
func NextFreezeChange(repo config.Repo, freezes []record.Freeze, now time.Time) (next time.Time) {
	for _, freeze := range scheduleOf(repo, freezes, nil).freezes {
		for _, at := range []time.Time{freeze.Start, freeze.End} {
			if at.After(now) && (next.IsZero() || at.Before(next)) {
				next = at
			}
		}
	}
	return next
}

// timing refuses an apply during a freeze, or outside the windows. An emergency apply ignores the
// windows, but not a freeze.
func (f Facts) timing(roots []Root) (refusals []record.Refusal) {
	s := scheduleOf(f.Repo, f.Freezes, roots)
	if f.Run.Emergency != "" {
		s.windows = nil
	}
	for _, freeze := range s.frozen(f.Now) {
		overtaken := !f.Run.Due().IsZero() && f.Run.Due().Before(freeze.Start)
		timing := &record.Timing{Freeze: new(s.active(freeze)), Overtaken: overtaken}
		refusals = append(refusals, record.Refusal{Kind: record.RefuseFrozen, Timing: timing})
	}
	frozen := len(refusals) > 0
	if _, open := s.admits(f.Now); !open {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseOutsideWindow, Timing: f.outside(s, roots)})
	}
	if len(refusals) > 0 {
		refusals[len(refusals)-1].Timing.Next = f.nextStart(s, roots, frozen)
	}
	return refusals
}

func (f Facts) outside(s schedule, roots []Root) *record.Timing {
	_, wasOpen := s.admits(f.Run.Due())
	timing := &record.Timing{Windows: s.hours(), Overtaken: wasOpen && !f.Run.Due().IsZero()}
	if s.disruptive {
		var addresses []string
		for _, root := range roots {
			addresses = append(addresses, root.disruptions()...)
		}
		slices.Sort(addresses)
		timing.Disrupted = slices.Compact(addresses)
	}
	return timing
}

func (f Facts) nextStart(s schedule, roots []Root, frozen bool) *record.NextStart {
	at := s.next(f.Now)
	unfrozen := schedule{windows: s.windows}.next(f.Now)
	next := &record.NextStart{At: record.Local(at), Window: len(s.windows) > 0, SkipsFreeze: !at.Equal(unfrozen)}
	if frozen {
		next.EmergencyRefused = f.Run.Emergency != ""
		return next
	}
	next.EmergencyAllowed = f.Repo.Emergency != nil
	next.HarmlessRoot = slices.ContainsFunc(roots, func(r Root) bool {
		_, open := scheduleOf(f.Repo, nil, []Root{r}).admits(f.Now)
		return open
	})
	return next
}
