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
		until = moment(freeze.Until)
	}
	if freeze.StoreLost {
		// Its reason is ours, and has a command that people copy.
		return "frozen until " + until + ": planwarden's store has lost records, so it may have forgotten holds. " +
			"An operator must check that no apply is running and that no applied request is unmerged, " +
			"then run `planwarden freeze lift '**'`"
	}
	if reason := strings.TrimRight(markdown.Text(markdown.Cut(freeze.Reason, longestFreezeReason)), "."); reason != "" {
		until += ": " + reason
	}
	return "frozen until " + until
}

func timingRefusal(t *record.Timing) (no Refusal) {
	windows := strings.Join(t.Windows, " or ")
	overtaken := " The window was open when this command was given, and closed while it waited or was being prepared."
	switch {
	case t.Freeze != nil:
		no.Reason = "This repository is " + frozen(*t.Freeze) + "."
		overtaken = " The freeze began after this command was given."
	case len(t.Disrupted) > 0:
		no.Reason = fmt.Sprintf("This plan destroys, reboots or stops %s, so it starts only in a maintenance window: %s.",
			markdown.Codes(t.Disrupted), windows)
	default:
		no.Reason = "Applies start only in a maintenance window: " + windows + "."
	}
	if t.Overtaken {
		no.Reason += overtaken
	}
	if t.Next != nil {
		no.Remedy = whenToAsk(t.Next) + sooner(t.Next)
	}
	return no
}

func whenToAsk(next *record.NextStart) string {
	const again = ": comment `/apply` again then."
	const orWait = " Or add `--in-window` now, and it starts by itself."
	switch {
	case next.At.Time.IsZero():
		return "Ask whoever runs planwarden to lift the freeze, which has no end, then comment `/apply` again."
	case !next.Window:
		return "Applies can start again on " + moment(next.At) + again
	case next.SkipsFreeze:
		return "The next window outside a freeze opens on " + moment(next.At) + again + orWait
	}
	return "The next window opens on " + moment(next.At) + again + orWait
}

// sooner names the ways that need no waiting.
func sooner(next *record.NextStart) (ways string) {
	if next.EmergencyRefused {
		ways += " An emergency does not pass a freeze."
	}
	if next.HarmlessRoot {
		ways += " `/apply ROOT` can go ahead now for a root that destroys and reboots nothing."
	}
	if next.EmergencyAllowed {
		ways += " If it cannot wait, someone whom the server names can add `--emergency REASON`."
	}
	return ways
}

// moment rounds up, so that whoever comes at the time shown is not early.
func moment(t record.LocalTime) string {
	return fmt.Sprintf("%s (%s)", t.Time.Add(time.Minute-1).Format("Mon 2 Jan 2006 at 15:04"), t.Zone)
}
