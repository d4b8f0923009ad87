package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// schedule says when an apply of certain roots may start.
type schedule struct {
	// windows is empty when an apply may start at any time.
	windows []config.Window
	// disruptive is true when the windows are those for plans that destroy or reboot.
	disruptive bool
	freezes    []freeze
	// zone is used to show a time that has no zone of its own.
	zone *time.Location
}

// freeze is a freeze from the configuration or from the store.
type freeze struct {
	config.Freeze
	storeLost bool
}

// scheduleOf returns the schedule of some roots. A disruptive plan is limited to the windows for
// disruptive plans, if there are any. Other plans have no limit, unless a window covers all plans: then
// they may start in any window.
func scheduleOf(repo config.Repo, set []record.Freeze, roots []Root) schedule {
	s := schedule{zone: time.UTC}
	for _, configured := range repo.Freezes {
		s.freezes = append(s.freezes, freeze{Freeze: configured})
	}
	for _, stored := range set {
		// A stored freeze is already in force, even if another replica's clock put Since in the future.
		s.freezes = append(s.freezes, freeze{config.Freeze{Reason: stored.Reason, End: stored.Until}, stored.StoreLost})
	}
	if len(repo.Windows) > 0 {
		s.zone = repo.Windows[0].Zone.Location()
	}
	special := sets.Filter(repo.Windows, func(w config.Window) bool { return w.Covers == config.CoversDisruptive })
	if len(special) > 0 && slices.ContainsFunc(roots, Root.Disruptive) {
		s.windows = special
		s.disruptive = true
	} else if len(special) < len(repo.Windows) {
		s.windows = repo.Windows
	}
	return s
}

func (s schedule) frozen(at time.Time) []freeze {
	return sets.Filter(s.freezes, func(f freeze) bool { return f.Contains(at) })
}

// admits reports whether a time is allowed by the windows. It returns the time in the zone of the matching window.
func (s schedule) admits(at time.Time) (time.Time, bool) {
	for _, window := range s.windows {
		if window.Contains(at) {
			return at.In(window.Zone.Location()), true
		}
	}
	return at, len(s.windows) == 0
}

// next returns the first time, from now on, that is in a window and in no
// freeze. It is zero when a freeze without an end comes first.
func (s schedule) next(now time.Time) time.Time {
	// Checking the wall clock minute by minute needs no special case for daylight saving time.
	for at := now; ; {
		if i := slices.IndexFunc(s.freezes, func(f freeze) bool { return f.Contains(at) }); i >= 0 {
			at = s.end(s.freezes[i])
			if at.IsZero() {
				return at
			}
		} else if local, open := s.admits(at); open {
			return local
		} else {
			at = at.Truncate(time.Minute).Add(time.Minute)
		}
	}
}

// end returns the end of a freeze, in the freeze's own zone if it has one.
func (s schedule) end(f freeze) time.Time {
	if f.Zone != (config.Zone{}) {
		return f.End.In(f.Zone.Location())
	}
	return f.End.In(s.zone)
}

func (s schedule) active(f freeze) record.ActiveFreeze {
	return record.ActiveFreeze{Reason: f.Reason, Until: record.Local(s.end(f)), StoreLost: f.storeLost}
}

func (s schedule) hours() (windows []string) {
	for _, window := range s.windows {
		windows = append(windows, window.String())
	}
	return windows
}
