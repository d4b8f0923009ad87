package message

import (
	"fmt"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// longestFreezeReason is how many bytes of a freeze's reason are shown.
const longestFreezeReason = 300

// Limits says in Markdown what limits the time of an apply, such as
// "applies start only in a maintenance window, Sat 22:00–04:00 (UTC)", or returns "".
func Limits(limits gate.Limits) string {
	var clauses []string
	for _, freeze := range limits.Freezes {
		clauses = append(clauses, "applies are "+frozen(freeze))
	}
	windows := strings.Join(limits.Windows, " or ")
	switch {
	case limits.Disruptive:
		clauses = append(clauses, "applies that destroy or reboot start only in a maintenance window, "+windows)
	case windows != "":
		clauses = append(clauses, "applies start only in a maintenance window, "+windows)
	}
	return strings.Join(clauses, "; ")
}

func frozen(freeze record.ActiveFreeze) string {
	until := "further notice"
	if !freeze.Until.Time.IsZero() {
		until = formatTime(freeze.Until)
	}
	if freeze.StoreLost {
		// planwarden sets this freeze itself. The reason is not escaped, because it has a command that people copy.
		return "frozen until " + until + ": planwarden's store has lost records, so it may have forgotten holds. " +
			"An operator must check that no apply is running and that every applied change is merged, " +
			"then run `planwarden freeze lift '**'`"
	}
	if reason := strings.TrimRight(markdown.Text(markdown.Cut(freeze.Reason, longestFreezeReason)), "."); reason != "" {
		until += ": " + reason
	}
	return "frozen until " + until
}

func timingRefusal(t *record.Timing) (text Refusal) {
	windows := strings.Join(t.Windows, " or ")
	overtaken := " The window was open when this command was written, " +
		"and closed while the apply waited or was being prepared."
	switch {
	case t.Freeze != nil:
		text.Reason = "This repository is " + frozen(*t.Freeze) + "."
		overtaken = " The freeze began after this command was written."
	case len(t.Disrupted) > 0:
		text.Reason = fmt.Sprintf(
			"This plan destroys, reboots or stops %s, so it starts only in a maintenance window: %s.",
			markdown.Codes(t.Disrupted), windows)
	default:
		text.Reason = "Applies start only in a maintenance window: " + windows + "."
	}
	if t.Overtaken {
		text.Reason += overtaken
	}
	if t.Next != nil {
		text.Remedy = whenToRetry(t.Next) + alternatives(t.Next)
	}
	return text
}

func whenToRetry(next *record.NextStart) string {
	const again = ": comment `/apply` again then."
	const orWait = " Or add `--in-window` now, and the apply starts automatically."
	switch {
	case next.At.Time.IsZero():
		return "Ask planwarden's operator to lift the freeze, which has no end date, then comment `/apply` again."
	case !next.Window:
		return "Applies can start again on " + formatTime(next.At) + again
	case next.SkipsFreeze:
		return "The next window outside a freeze opens on " + formatTime(next.At) + again + orWait
	}
	return "The next window opens on " + formatTime(next.At) + again + orWait
}

// alternatives returns the alternatives to waiting.
func alternatives(next *record.NextStart) (ways string) {
	if next.EmergencyRefused {
		ways += " `--emergency` does not override a freeze."
	}
	if next.HarmlessRoot {
		ways += " `/apply ROOT` can go ahead now for a root that destroys and reboots nothing."
	}
	if next.EmergencyAllowed {
		ways += " If it cannot wait, a user who is listed under `emergency` can add `--emergency REASON`."
	}
	return ways
}

// formatTime formats a time. It rounds up to the minute, so that a command at the time shown is not too early.
func formatTime(t record.LocalTime) string {
	return fmt.Sprintf("%s (%s)", t.Time.Add(time.Minute-1).Format("Mon 2 Jan 2006 at 15:04"), t.Zone)
}
