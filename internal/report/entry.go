package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

const (
	maxValueBytes = 300
	maxTextLines  = 60
	// namesWidth is where a list of names wraps.
	namesWidth = 96
)

// diffEntry is one change in a diff, or several identical changes. Every line starts with a sign that planwarden
// chose, so that text from a plan is never taken for a removal or a command.
type diffEntry struct {
	title string
	// names follow lines, and list the objects of an entry for several harmless changes.
	lines, names []string
	count        int
}

func single(title string, lines []string) diffEntry {
	return diffEntry{title: markdown.Line(title), lines: lines, count: 1}
}

func diffEntries(r rules.Review) (lost, harmless []diffEntry) {
	for _, alike := range groupBy(r.Changes, changeKey, minGroupSize) {
		if alike[0].Destructive {
			lost = append(lost, changeEntry(alike))
		} else {
			harmless = append(harmless, changeEntry(alike))
		}
	}
	for _, address := range r.Invocations {
		harmless = append(harmless, single("! "+address+"  # provider action, runs during the apply", nil))
	}
	for _, address := range r.Deferred {
		harmless = append(harmless, single("# "+address+"  # deferred: can be planned only after this apply", nil))
	}
	for _, o := range r.Outputs {
		harmless = append(harmless, outputEntry(o))
	}
	return lost, harmless
}

// changeKey returns the same key for changes that differ only in their object.
func changeKey(c plan.Change) string {
	parts := append([]string{kindOf(c)}, changeNotes(c)...)
	for _, a := range c.Diff {
		parts = append(append(parts, a.Path, a.Before, a.After, attributeNote(a)), a.Lines...)
	}
	return strings.Join(parts, "\x00")
}

func changeTitle(c plan.Change) string {
	return markdown.Line(noted(signs[c.Action]+" "+c.Address, append(guestNote(c), changeNotes(c)...)...))
}

func changeEntry(alike []plan.Change) diffEntry {
	c := alike[0]
	e := diffEntry{title: changeTitle(c), lines: attributeLines(c.Diff, c.Action), count: len(alike)}
	switch {
	case len(alike) == 1:
	case c.Destructive:
		// A loss keeps its whole line, and only the attributes are shared.
		var titles []string
		for _, other := range alike[1:] {
			titles = append(titles, changeTitle(other))
		}
		if len(e.lines) > 0 {
			titles = append(titles, fmt.Sprintf("#   In each of these %d:", len(alike)))
		}
		e.lines = append(titles, e.lines...)
	default:
		names := make([]string, len(alike))
		for i, member := range alike {
			names[i] = briefName(member)
		}
		title := fmt.Sprintf("%s %d × %s", signs[c.Action], len(alike), c.Type)
		e.title = markdown.Line(noted(title, changeNotes(c)...))
		e.names = wrapList("#   ", names, namesWidth)
	}
	return e
}

// wrapList writes names with commas between them, on lines that open with prefix.
func wrapList(prefix string, names []string, width int) []string {
	var lines []string
	for i, name := range names {
		name = markdown.Line(name)
		if i < len(names)-1 {
			name += ","
		}
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+name) < width {
			lines[last] += " " + name
		} else {
			lines = append(lines, prefix+name)
		}
	}
	return lines
}

var signs = map[plan.Action]string{
	plan.Create: "+", plan.Update: "!", plan.Replace: "-/+", plan.Delete: "-",
	plan.Forget: "#", plan.Import: "#", plan.Move: "#", plan.Unknown: "!",
}

func noted(line string, notes ...string) string {
	if text := strings.Join(notes, ", "); text != "" {
		return line + "  # " + text
	}
	return line
}

func guestNote(c plan.Change) []string {
	if c.Guest == nil {
		return nil
	}
	c.Deposed = ""
	return []string{strings.TrimPrefix(c.Label(), c.Address+" ")}
}

func changeNotes(c plan.Change) (notes []string) {
	note := func(when bool, text string) {
		if when {
			notes = append(notes, text)
		}
	}
	note(c.Deposed != "", "deposed object "+c.Deposed+" that an earlier replace left behind")
	note(c.MovedFrom != "", "moved from "+c.MovedFrom)
	note(c.Imported, "imported from "+cmp.Or(c.ImportID, "its identity"))
	note(c.Action == plan.Forget, "left running, no longer managed")
	note(c.ForgetsOld, "the old one is left running, no longer managed")
	note(c.CreateFirst, "the new one is created first")
	note(c.Action == plan.Unknown, "unknown action")
	note(c.Disposable && (c.Action == plan.Replace || c.Action == plan.Delete), "disposable")
	return notes
}

var outputNotes = map[plan.Action]string{
	plan.Create: "new output", plan.Update: "changed output", plan.Delete: "output removed",
}

// outputEntry returns the entry for an output. A simple value goes on the title's line.
func outputEntry(o plan.Output) diffEntry {
	title := signs[o.Action] + " output." + o.Name
	if len(o.Diff) == 1 && o.Diff[0].Path == "output."+o.Name && o.Diff[0].Lines == nil {
		_, values := signedValues(o.Diff[0])
		return single(noted(title+": "+values, outputNotes[o.Action]), nil)
	}
	return single(noted(title, outputNotes[o.Action]), attributeLines(o.Diff, o.Action))
}

// driftEntries returns the entries for drift. Every line starts with "#", because the apply does not make these
// changes.
func driftEntries(r rules.Review) []diffEntry {
	var entries []diffEntry
	for _, c := range r.Drift {
		what := "changed outside the code; state → found"
		if c.Action == plan.Delete {
			what = "deleted outside the code"
		}
		e := single(noted("# "+c.Address, append(guestNote(c), what)...), nil)
		for _, line := range attributeLines(c.Diff, c.Action) {
			e.lines = append(e.lines, "# "+strings.Replace(strings.Replace(line, "!", " ", 1), "  ", "", 1))
		}
		entries = append(entries, e)
	}
	return entries
}

func attributeLines(diff []plan.Attribute, action plan.Action) []string {
	var lines []string
	for _, a := range diff {
		sign, values := signedValues(a)
		if action == plan.Create {
			sign = "+"
		}
		line := strings.TrimSuffix(sign+"   "+markdown.Cut(a.Path, maxValueBytes)+": "+values, " ")
		lines = append(append(lines, markdown.Line(noted(line, attributeNote(a)))), textLines(a.Lines)...)
	}
	return lines
}

func signedValues(a plan.Attribute) (sign, values string) {
	before, after := a.Excerpts(maxValueBytes)
	switch {
	case a.Lines != nil:
		return "!", ""
	case before == "":
		return "+", after
	case after == "":
		return "-", before
	}
	return "!", before + " → " + after
}

func attributeNote(a plan.Attribute) string {
	switch {
	case a.Forces && a.Syntax != "":
		return a.Syntax + " by key, forces the replace"
	case a.Forces:
		return "forces the replace"
	case a.Syntax != "":
		return a.Syntax + " by key"
	}
	return ""
}

func textLines(signed []string) []string {
	var lines []string
	shown, omitted := take(signed, maxTextLines)
	for _, line := range shown {
		n := min(1, len(line))
		gutter := "     │ "
		if line[:n] == "#" {
			gutter = "     "
		}
		lines = append(lines, markdown.Line(line[:n]+gutter+markdown.Cut(line[n:], maxValueBytes)))
	}
	if len(omitted) > 0 {
		lines = append(lines, "#     … "+wording.Count(len(omitted), "more line"))
	}
	return lines
}
