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
	// windows is empty when any time will do.
	windows []config.Window
	// disruptive is true when the windows are those kept for plans that destroy or reboot.
	disruptive bool
	freezes    []freeze
	// zone is the one in which to name a time that comes with none.
	zone *time.Location
}

// freeze is one of the configuration, or of the store.
type freeze struct {
	config.Freeze
	storeLost bool
}

// scheduleOf keeps a disruptive plan to the windows meant for it, where there are
// any. Other plans are free, unless a window covers all: then any window admits them.
func scheduleOf(repo config.Repo, set []record.Freeze, roots []Root) schedule {
	s := schedule{zone: time.UTC}
	for _, configured := range repo.Freezes {
		s.freezes = append(s.freezes, freeze{Freeze: configured})
	}
	for _, stored := range set {
		// It is in force since it was stored, whatever another replica's clock made of Since.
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

// admits reports whether the windows admit a time, and gives it in the zone of the one that does.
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
	// Asking the wall clock minute by minute leaves daylight saving no special case.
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

// end returns that of a freeze, in its own zone if it has one.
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
