package admin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/web/api"
)

// StatusText formats a status for a terminal, with what needs attention first.
func StatusText(s api.Status) string {
	var held, drift [][]string
	for _, h := range s.Held {
		for _, root := range h.Roots {
			hold := h.Hold
			hold.Unsaved = slices.Contains(h.UnsavedRoots, root)
			held = append(held, []string{h.Request.Name, root, describeHold(hold)})
		}
	}
	for _, repo := range s.Drift {
		if repo.Trouble != "" {
			drift = append(drift, []string{repo.Repo, "", "could not be checked: " + repo.Trouble})
		}
		for _, root := range repo.Roots {
			what := root.Counts.String()
			if root.Failed {
				what = "the plan failed"
			}
			drift = append(drift, []string{repo.Repo, root.Path, what, "since " + formatTime(root.Since)})
		}
	}
	sections := []string{
		damageSection("Missing", s.Missing),
		damageSection("Tainted", s.Tainted),
		brokenSection(s.BrokenFiles),
		section("Offline agents", rows(s.OfflineAgents, agentRow)),
		section("Failed applies", rows(s.Failed, runRow)),
		section("Open tickets", rows(s.Tickets, ticketRow)),
		section("Running", rows(s.Running, runRow)),
		section("Waiting", rows(s.Waiting, runRow)),
		section("Held roots", held),
		section("Drift", drift),
		section("Freezes", rows(s.Freezes, freezeRow)),
		section("Tokens that expire", rows(s.Tokens, tokenRow)),
	}
	text := strings.TrimPrefix(strings.Join(sections, ""), "\n")
	return cmp.Or(text, "Nothing needs attention, and nothing is running.\n")
}

// brokenSection counts the files, and has a row for each mistake. Each row starts with its file's name.
func brokenSection(files []api.BrokenFile) string {
	if len(files) == 0 {
		return ""
	}
	var lines [][]string
	for _, file := range files {
		for mistake := range strings.SplitSeq(file.Reason, "\n") {
			lines = append(lines, []string{mistake})
		}
	}
	return fmt.Sprintf("\nStopped customers (%d)\n%s", len(files), table("  ", lines))
}

// LocksText formats locks for a terminal.
func LocksText(locks []api.Lock) string {
	if len(locks) == 0 {
		return "Nothing is held or waited for.\n"
	}
	header := [][]string{{"KIND", "NAME", "HELD BY", "IN LINE"}}
	return table("", append(header, rows(locks, lockRow)...))
}

func lockRow(l api.Lock) []string {
	holder := "-"
	if l.Hold != nil {
		holder = strings.TrimSpace(l.Hold.Request.Name + " " + describeHold(*l.Hold))
	}
	return []string{l.Kind, l.Name, holder, cmp.Or(strings.Join(l.Line, ", "), "-")}
}

// damageSection gives each resource a second line, for the command that repairs it.
func damageSection(title string, damage []api.Damage) string {
	if len(damage) == 0 {
		return ""
	}
	text := fmt.Sprintf("\n%s (%d)\n", title, len(damage))
	for _, d := range damage {
		next := "planwarden cannot restore it: follow its ticket"
		if d.Command != "" {
			next = "comment on " + d.Request.Name + ": " + d.Command
		}
		row := []string{d.Label, d.Root, d.Cause, "since " + formatTime(d.Since), d.TicketName, d.TicketURL}
		text += table("  ", [][]string{row})
		text += table("    ", [][]string{{next}})
	}
	return text
}

func agentRow(a api.OfflineAgent) []string {
	return []string{a.Name, "since " + formatTime(a.Since), "on its host, run: planwarden doctor --agent"}
}

func tokenRow(t api.Token) []string {
	return []string{strings.TrimSpace(t.Setting + " " + t.Match), formatTime(t.Expires)}
}

func ticketRow(t api.Ticket) []string { return []string{t.Name, t.Title, t.URL} }

// FreezesText formats freezes for a terminal.
func FreezesText(freezes []api.Freeze) string {
	return cmp.Or(table("", rows(freezes, freezeRow)), "No freeze is in force.\n")
}

// link matches a Markdown link, and captures its label.
var link = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)

func runRow(r api.Run) []string {
	phase := r.Phase
	if r.DestructiveFailure {
		phase += " after a destructive step began"
	} else if r.WaitsFor != "" {
		phase = "waits for " + strings.ReplaceAll(link.ReplaceAllString(r.WaitsFor, "$1"), `\`, "")
	}
	if r.Rollback {
		phase = "rollback: " + phase
	} else if r.Command != "apply" {
		phase = r.Command + ": " + phase
	}
	at := cmp.Or(r.Ended, r.Started, r.Received)
	return []string{r.Request.Name, rootsOf(r), "by " + r.Actor, formatTime(at), phase}
}

// rootsOf lists a run's roots. It adds each root's phase if the phases differ.
func rootsOf(r api.Run) string {
	if !slices.ContainsFunc(r.Results, func(result api.Result) bool { return result.Phase != r.Results[0].Phase }) {
		return strings.Join(r.Roots, ", ")
	}
	var roots []string
	for _, result := range r.Results {
		roots = append(roots, result.Root+" ("+result.Phase+")")
	}
	return strings.Join(roots, ", ")
}

func describeHold(h api.Hold) string {
	switch {
	case h.Unknown:
		return "(its apply may still be running)"
	case h.Unsaved:
		return "(its state is not saved: push errored.tfstate, then comment /plan)"
	case h.Since.IsZero():
		return ""
	}
	return "since " + formatTime(h.Since)
}

func freezeRow(f api.Freeze) []string {
	scope, until := f.Repo, "until lifted"
	if f.Forge != "" {
		scope += " on " + f.Forge
	}
	if !f.Until.IsZero() {
		until = "until " + formatTime(f.Until)
	}
	if f.Configured {
		return []string{scope, until, "in the configuration", f.Reason}
	}
	return []string{scope, until, "by " + f.By, f.Reason}
}

func formatTime(at time.Time) string { return at.Local().Format("2006-01-02 15:04 MST") }

func rows[T any](items []T, row func(T) []string) (all [][]string) {
	for _, item := range items {
		all = append(all, row(item))
	}
	return all
}

func section(title string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	return fmt.Sprintf("\n%s (%d)\n%s", title, len(rows), table("  ", rows))
}

// table aligns rows in columns. It keeps each cell on one line, and removes terminal escape sequences.
func table(margin string, rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = markdown.Line(row[i])
		}
		line := strings.TrimRight(strings.Join(row, "\t"), "\t")
		_, _ = fmt.Fprintln(w, margin+line) // Writing to a Builder cannot fail.
	}
	_ = w.Flush()
	return out.String()
}
