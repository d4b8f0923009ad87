package report

import "github.com/planwarden/planwarden/internal/plan"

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

var alterations = map[plan.Alteration]lossKind{plan.BecomesTemplate: madeTemplate, plan.ImportRewires: rewired}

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
