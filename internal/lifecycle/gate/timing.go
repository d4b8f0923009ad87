package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const freezeReasonLimit = 300

// Closed says in Markdown what limits the time of an apply of these roots, such as
// "applies start only in a maintenance window, Sat 22:00–04:00 (UTC)", or returns "".
// The words change only when a freeze begins or ends.
func Closed(repo config.Repo, freezes []record.Freeze, roots []Root, now time.Time) string {
	s := scheduleOf(repo, freezes, roots)
	var limits []string
	for _, freeze := range s.frozen(now) {
		limits = append(limits, "applies are "+s.describe(freeze))
	}
	switch {
	case s.disruptive:
		limits = append(limits, "applies that destroy or reboot start only in a maintenance window, "+s.hours())
	case len(s.windows) > 0:
		limits = append(limits, "applies start only in a maintenance window, "+s.hours())
	}
	return strings.Join(limits, "; ")
}

// timing refuses an apply during a freeze, or outside the windows. An emergency passes only the latter.
func (f Facts) timing(roots []Root) (refusals []record.Refusal) {
	s := scheduleOf(f.Repo, f.Freezes, roots)
	if f.Run.Emergency != "" {
		s.windows = nil
	}
	for _, freeze := range s.frozen(f.Now) {
		reason := "This repository is " + s.describe(freeze) + "."
		if !f.Run.Received.IsZero() && f.Run.Received.Before(freeze.Start) {
			reason += " The freeze began after this command was given."
		}
		refusals = append(refusals, record.Refusal{Reason: reason})
	}
	frozen := len(refusals) > 0
	if _, open := s.within(f.Now); !open {
		refusals = append(refusals, record.Refusal{Reason: f.outside(s, roots)})
	}
	if len(refusals) > 0 {
		refusals[len(refusals)-1].Remedy = s.whenToAsk(f.Now) + f.sooner(roots, frozen)
	}
	return refusals
}

func (s schedule) describe(freeze config.Freeze) string {
	until := "further notice"
	if !freeze.End.IsZero() {
		until = moment(s.end(freeze))
	}
	if reason := strings.TrimRight(markdown.Text(markdown.Cut(freeze.Reason, freezeReasonLimit)), "."); reason != "" {
		until += ": " + reason
	}
	return "frozen until " + until
}

func (f Facts) outside(s schedule, roots []Root) string {
	reason := "Applies start only in a maintenance window: " + s.hours() + "."
	if s.disruptive {
		var addresses []string
		for _, root := range roots {
			addresses = append(addresses, root.disruptions()...)
		}
		slices.Sort(addresses)
		reason = fmt.Sprintf("This plan destroys, reboots or stops %s, so it starts only in a maintenance window: %s.", markdown.Codes(slices.Compact(addresses)), s.hours())
	}
	if _, wasOpen := s.within(f.Run.Received); wasOpen && !f.Run.Received.IsZero() {
		reason += " The window was open when this command was given, and closed while it waited or was being prepared."
	}
	return reason
}

func (s schedule) whenToAsk(now time.Time) string {
	next, ever := s.next(now)
	unfrozen, _ := schedule{windows: s.windows}.next(now)
	switch {
	case !ever:
		return "Ask whoever runs planwarden to lift the freeze, which has no end, then comment `/apply` again."
	case len(s.windows) == 0:
		return "Applies can start again on " + moment(next) + ": comment `/apply` again then."
	case !next.Equal(unfrozen):
		return "The next window outside a freeze opens on " + moment(next) + ": comment `/apply` again then."
	}
	return "The next window opens on " + moment(next) + ": comment `/apply` again then."
}

// sooner names the ways that need no waiting.
func (f Facts) sooner(roots []Root, frozen bool) (ways string) {
	if frozen && f.Run.Emergency != "" {
		return " An emergency does not pass a freeze."
	} else if frozen {
		return ""
	}
	if slices.ContainsFunc(roots, func(r Root) bool { _, open := scheduleOf(f.Repo, nil, []Root{r}).within(f.Now); return open }) {
		ways = " `/apply ROOT` can go ahead now for a root that destroys and reboots nothing."
	}
	if f.Repo.Emergency != nil {
		ways += " If it cannot wait, someone whom the server names can add `--emergency REASON`."
	}
	return ways
}

// moment rounds up, so that whoever comes at the time shown is not early.
func moment(t time.Time) string {
	return fmt.Sprintf("%s (%s)", t.Add(time.Minute-1).Format("Mon 2 Jan 2006 at 15:04"), t.Location())
}
