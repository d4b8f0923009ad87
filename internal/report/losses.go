package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// lossKind is what a destructive change does to its object. The worst comes first.
type lossKind int

const (
	destroyed lossKind = iota
	rebuilt
	losesDisk
	madeTemplate
	rewired
	unknownLoss
)

var alterations = map[plan.Alteration]lossKind{plan.BecomesTemplate: madeTemplate, plan.ImportChangesHardware: rewired}

func lossKindOf(c plan.Change) lossKind {
	switch {
	case c.Action == plan.Delete:
		return destroyed
	case c.Action == plan.Replace:
		return rebuilt
	case c.Action != plan.Update:
		return unknownLoss
	case c.Alteration != "" && len(c.DisksLost) == 0:
		return alterations[c.Alteration]
	}
	return losesDisk
}

var lossVerbs = map[lossKind]struct{ present, past, brief string }{
	destroyed:    {"is destroyed", "was destroyed", "destroyed"},
	rebuilt:      {"is replaced", "was replaced", "replaced"},
	losesDisk:    {"loses a disk", "lost a disk", "loses a disk"},
	madeTemplate: {"is turned into a template", "was turned into a template", "made a template"},
	rewired:      {"is imported with other hardware", "was imported with other hardware", "given other hardware"},
	unknownLoss:  {"has an unknown action", "had an unknown action", "unknown action"},
}

// mostListed is how many losses fit under the headline on a phone.
const mostListed = 5

// listedStates has the states of the roots whose losses are listed, in the headline's order.
var listedStates = [][]RootState{{ApplyFailed}, {Planned, Stale}, {Applying}, {Applied}}

// Losses returns the short list that stands under the headline, as lines of Markdown without bullets.
// Outright destroys come first, and guests before other resources. Past five, a last line counts the rest.
func (s Summary) Losses() []string {
	type loss struct {
		root   *Root
		change plan.Change
	}
	isOther := func(l loss) int {
		if l.change.Guest == nil {
			return 1
		}
		return 0
	}
	var all []loss
	for _, states := range listedStates {
		var losses []loss
		for _, root := range s.in(states...) {
			for _, c := range root.review().Destructive() {
				losses = append(losses, loss{&root, c})
			}
		}
		slices.SortStableFunc(losses, func(a, b loss) int {
			return cmp.Or(cmp.Compare(lossKindOf(a.change), lossKindOf(b.change)), cmp.Compare(isOther(a), isOther(b)))
		})
		all = append(all, losses...)
	}
	shown, omitted := take(all, mostListed)
	var lines []string
	for _, l := range shown {
		line := listedName(l.change)
		if len(s.Roots) > 1 {
			line += " in " + shortCode(l.root.Path)
		}
		lines = append(lines, line+": "+listedOutcome(l.change, l.root.State))
	}
	if len(omitted) > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", len(omitted)))
	}
	return lines
}

// listedName is boldLabel without the node.
func listedName(c plan.Change) string {
	if c.Guest != nil {
		guest := *c.Guest
		guest.Node = ""
		c.Guest = &guest
	}
	return boldLabel(c)
}

func listedOutcome(c plan.Change, state RootState) string {
	kind := lossKindOf(c)
	switch {
	case state == ApplyFailed && kind <= rebuilt:
		return "may have been destroyed"
	case state == ApplyFailed:
		return "may have been changed"
	case state == Applied:
		return lossVerbs[kind].past
	case kind == losesDisk && len(c.DisksLost) == 1:
		return "loses disk " + markdown.Code(c.DisksLost[0].Slot)
	case kind == losesDisk:
		return "loses " + wording.Count(len(c.DisksLost), "disk")
	}
	return lossVerbs[kind].brief
}
