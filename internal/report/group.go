package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// object is the identity of a change or of a finding's subject.
type object struct{ address, deposed string }

// findingGroup is one finding, or several that say the same of different objects.
type findingGroup struct {
	// Finding is the first of the findings. Its file and line are kept only if all findings share them.
	rules.Finding
	// subjects is empty unless the message opens with the label of a change.
	subjects []plan.Change
	// predicate is the message after that label.
	predicate string
	// fixVaries is set when each subject's fix names its own address.
	fixVaries bool
	// change is what happens to the first finding's object, or the zero Change.
	change plan.Change
}

// minGroupSize is the size from which findings read better as one.
const minGroupSize = 3

// groupFindings returns a review's findings, worst first.
func groupFindings(r rules.Review) []findingGroup {
	changes := make(map[object]*plan.Change, len(r.Changes))
	for _, list := range [][]plan.Change{r.Drift, r.Changes} {
		for i, c := range list {
			changes[object{c.Address, c.Deposed}] = &list[i]
		}
	}
	findings := withWholeLosses(r.Findings, changes)
	singles := make([]findingGroup, len(findings))
	for i, f := range findings {
		singles[i] = findingGroup{Finding: f}
		if c := changes[object{f.Address, f.Deposed}]; c != nil {
			singles[i].change = *c
			if predicate, labelled := strings.CutPrefix(f.Message, c.Label()+" "); labelled {
				singles[i].subjects = []plan.Change{*c}
				singles[i].predicate = predicate
			}
		}
	}
	grouped := groupBy(singles, findingGroup.groupKey, minGroupSize)
	groups := make([]findingGroup, 0, len(grouped))
	for _, alike := range grouped {
		g := alike[0]
		for _, other := range alike[1:] {
			g.subjects = append(g.subjects, other.change)
			if other.File != g.File || other.Line != g.Line {
				g.File, g.Line = "", 0
			}
			if other.Fix != g.Fix || other.Snippet != g.Snippet || !slices.Equal(other.Steps, g.Steps) {
				g.fixVaries = true
			}
		}
		groups = append(groups, g)
	}
	// Findings about the whole root, which have no address, go before those about its resources.
	slices.SortStableFunc(groups, func(a, b findingGroup) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(min(len(a.Address), 1), min(len(b.Address), 1)))
	})
	return groups
}

// withWholeLosses appends each finding about what else a guest loses to the finding for that guest's destroy or
// replace.
func withWholeLosses(findings []rules.Finding, changes map[object]*plan.Change) []rules.Finding {
	joined := make([]rules.Finding, 0, len(findings))
	losses := map[object]int{}
	for _, f := range findings {
		subject := object{f.Address, f.Deposed}
		i, lost := losses[subject]
		if f.Rule == rules.AlsoLost && lost && f.Severity <= joined[i].Severity && changes[subject] != nil {
			joined[i].Message += " It" + strings.TrimPrefix(f.Message, changes[subject].Label())
			continue
		}
		if f.Rule == "destroy" || f.Rule == "replace" {
			losses[subject] = len(joined)
		}
		joined = append(joined, f)
	}
	return joined
}

// groupKey returns the same key for findings that differ only in their subject.
func (g findingGroup) groupKey() string {
	if len(g.subjects) == 0 {
		return ""
	}
	advice := strings.ReplaceAll(g.Fix+"\x00"+g.Snippet+"\x00"+strings.Join(g.Steps, "\x00"), g.Address, "")
	return strings.Join([]string{g.Rule, g.Severity.String(), kindOf(g.change), g.predicate, advice}, "\x00")
}

// kindOf returns a key that differs for changes that must not be in the same group.
func kindOf(c plan.Change) string {
	kind := c.Type + " " + string(c.Action)
	if c.Destructive {
		kind += " destructive " + string(c.Alteration)
	}
	return kind
}

// groupBy groups items with the same key, if there are at least minSize of them. A group takes the position of its
// first item. Every other item, and every item with an empty key, is a group of its own.
func groupBy[T any](items []T, keyOf func(T) string, minSize int) [][]T {
	keys := make([]string, len(items))
	byKey := map[string][]T{}
	for i, it := range items {
		keys[i] = keyOf(it)
		if keys[i] != "" {
			byKey[keys[i]] = append(byKey[keys[i]], it)
		}
	}
	var groups [][]T
	grouped := map[string]bool{}
	for i, key := range keys {
		switch {
		case len(byKey[key]) < minSize:
			groups = append(groups, items[i:i+1])
		case !grouped[key]:
			grouped[key] = true
			groups = append(groups, byKey[key])
		}
	}
	return groups
}

// briefName returns the name of an object for a long list: "web01 (1201)" or its address.
func briefName(c plan.Change) string {
	name, _ := c.LabelParts()
	if c.Guest != nil && c.Guest.VMID != "" {
		name += " (" + c.Guest.VMID + ")"
	}
	if c.Deposed != "" {
		name += " (deposed " + c.Deposed + ")"
	}
	return name
}
