package report

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

var participles = map[plan.Action]string{
	plan.Create: "added", plan.Update: "changed", plan.Replace: "replaced", plan.Delete: "destroyed",
	plan.Forget: "forgotten", plan.Import: "imported", plan.Move: "moved", plan.Unknown: "changed in an unknown way",
}

// differences describes in Markdown how two plans differ. It returns new losses separately from the other
// differences.
func differences(previous, current rules.Review) (losses, others []string) {
	old := make(map[object]plan.Change, len(previous.Changes))
	for _, c := range previous.Changes {
		old[object{c.Address, c.Deposed}] = c
	}
	for _, c := range current.Changes {
		was, known := old[object{c.Address, c.Deposed}]
		delete(old, object{c.Address, c.Deposed})
		switch {
		case c.Disposable:
		case c.Alteration != "" && c.Alteration != was.Alteration:
			losses = append(losses, shortName(c)+" is now "+lossVerbs[alterations[c.Alteration]].brief)
		case was.Alteration != "" && !c.Destructive:
			others = append(others, shortName(c)+" is no longer "+lossVerbs[alterations[was.Alteration]].brief)
		case c.Destructive && c.Action == plan.Update && !was.Destructive:
			losses = append(losses, shortName(c)+" now loses a disk")
		case c.Destructive && was.Action != c.Action:
			losses = append(losses, shortName(c)+" is now "+participles[c.Action])
		case was.Destructive && !c.Destructive && was.Action == plan.Update:
			others = append(others, shortName(c)+" now keeps its disks")
		case was.Destructive && !c.Destructive:
			others = append(others, shortName(c)+" is no longer "+participles[was.Action])
		case !known || was.Action != c.Action:
			others = append(others, shortName(c)+" is now "+participles[c.Action])
		case c.Destructive && lossKey(was) != lossKey(c):
			losses = append(losses, shortName(c)+" now loses other disks")
		default:
			if words := otherValues(was.Diff, c.Diff); words != "" {
				others = append(others, shortName(c)+" "+words)
			}
		}
	}
	for _, c := range previous.Changes {
		if _, dropped := old[object{c.Address, c.Deposed}]; dropped && !c.Disposable {
			others = append(others, shortName(c)+" is no longer "+participles[c.Action])
		}
	}
	return losses, slices.Concat(others, otherRules(previous, current), otherOutputs(previous.Outputs, current.Outputs))
}

// otherValues names the first attribute in which two diffs of one object differ.
func otherValues(previous, current []plan.Attribute) string {
	old := make(map[string]plan.Attribute, len(previous))
	for _, a := range previous {
		old[a.Path] = a
	}
	var words []string
	for _, a := range current {
		was, known := old[a.Path]
		delete(old, a.Path)
		if !known {
			words = append(words, "now also changes "+shortCode(a.Path))
		} else if was.Before != a.Before || was.After != a.After || !slices.Equal(was.Lines, a.Lines) {
			words = append(words, otherValue(was, a))
		}
	}
	for _, a := range previous {
		if _, dropped := old[a.Path]; dropped {
			words = append(words, "no longer changes "+shortCode(a.Path))
		}
	}
	if len(words) > 1 {
		return words[0] + " (and " + wording.Count(len(words)-1, "more difference") + ")"
	}
	return strings.Join(words, "")
}

// otherValue describes an attribute that both plans change, but in different ways.
func otherValue(was, a plan.Attribute) string {
	const shortValue = 40
	switch {
	case a.Lines != nil || was.Lines != nil:
		return "now has another edit to " + shortCode(a.Path)
	case was.After == a.After:
		return "now starts from another value of " + shortCode(a.Path)
	case a.After == "":
		return "now clears " + shortCode(a.Path)
	case len(a.After) > shortValue:
		return "now sets " + shortCode(a.Path) + " to another value"
	}
	return "now sets " + shortCode(a.Path) + " to " + shortCode(a.After)
}

// otherRules names the rules that have started or stopped reporting a finding. It leaves out the findings for losses.
func otherRules(previous, current rules.Review) (words []string) {
	before, after := rulesBesideLosses(previous), rulesBesideLosses(current)
	for _, id := range after {
		if !slices.Contains(before, id) {
			words = append(words, shortCode(id)+" is new")
		}
	}
	for _, id := range before {
		if !slices.Contains(after, id) && stillChecked(id, previous, current) {
			words = append(words, shortCode(id)+" is resolved")
		}
	}
	return words
}

// stillChecked reports whether the current plan has the same action for every object that a rule reported. Most rules
// skip an object that does not change, so a finding that disappears with its change is not resolved.
func stillChecked(rule string, previous, current rules.Review) bool {
	changes := func(r rules.Review) map[string]plan.Action {
		actions := map[string]plan.Action{}
		for _, c := range r.Changes {
			actions[c.Address] = c.Action
		}
		return actions
	}
	before, after := changes(previous), changes(current)
	return !slices.ContainsFunc(previous.Findings, func(f rules.Finding) bool {
		return f.Rule == rule && before[f.Address] != after[f.Address]
	})
}

func rulesBesideLosses(r rules.Review) (ids []string) {
	lost := map[string]bool{}
	for _, c := range r.Changes {
		lost[c.Address] = lost[c.Address] || c.Destructive
	}
	for _, f := range r.Findings {
		isLoss := f.Severity == rules.Confirm && lost[f.Address]
		if f.Severity > rules.Info && !isLoss && !slices.Contains(ids, f.Rule) {
			ids = append(ids, f.Rule)
		}
	}
	return ids
}

func otherOutputs(previous, current []plan.Output) []string {
	alike := func(a, b plan.Output) bool {
		return a.Name == b.Name && a.Action == b.Action && otherValues(a.Diff, b.Diff) == ""
	}
	if slices.EqualFunc(previous, current, alike) {
		return nil
	}
	return []string{"the outputs differ"}
}

func shortCode(s string) string { return markdown.Code(markdown.Cut(s, maxValueBytes)) }

func shortName(c plan.Change) string {
	name, _ := c.LabelParts()
	if name != c.Address && simpleName.MatchString(name) {
		return markdown.Text(name)
	}
	return shortCode(name)
}
