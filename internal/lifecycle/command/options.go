package command

import (
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// rootFor returns the root that a command is about. That is the root that it names, or else the root whose plan
// has a change at its address, or else the only root.
func rootFor(tx *lifecycle.Tx, g Given) (gate.Root, []record.Refusal) {
	roots := plans.Roots(tx)
	named, refusals := gate.Resolve(g.Roots, gate.Paths(roots), record.RefuseUnlistedRoot)
	if len(refusals) > 0 {
		return gate.Root{}, refusals
	}
	if len(roots) == 0 {
		return gate.Root{}, record.Refuse(record.RefuseNoRootPlanned)
	}
	fitting := sets.Filter(roots, func(root gate.Root) bool {
		if len(named) > 0 {
			return root.Path == named[0]
		}
		return len(roots) == 1 || len(changesAt(root, g.Subjects[0])) > 0
	})
	if len(fitting) != 1 {
		return gate.Root{}, []record.Refusal{{Kind: record.RefuseAmbiguousRoot, Roots: gate.Paths(roots)}}
	}
	return fitting[0], nil
}

// changesAt lists the planned changes to what an address names.
func changesAt(root gate.Root, written string) []plan.Change {
	if root.Planned == nil || root.Failed() || root.WasApplied() {
		return nil
	}
	return sets.Filter(root.Planned.Review.Changes, func(c plan.Change) bool {
		return address.Covers(written, c.Address)
	})
}

// rootToReplan returns the root that a /forget or an /import plans again, with a generated block.
func rootToReplan(tx *lifecycle.Tx, g Given) (gate.Root, []record.Refusal) {
	if refusals := specialPlanRefusals(tx.Request()); len(refusals) > 0 {
		return gate.Root{}, refusals
	}
	root, refusals := rootFor(tx, g)
	switch {
	case len(refusals) > 0:
	case root.Destroy:
		refusals = []record.Refusal{{Kind: record.RefuseDestroysRoot, Root: root.Path}}
	case root.Reserved():
		refusals = []record.Refusal{{Kind: record.RefuseRootInUse, Root: root.Path}}
	}
	return root, refusals
}

func handleImport(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	root, refusals := rootToReplan(tx, g)
	if len(refusals) > 0 {
		return refusals
	}
	parsed, ok := address.Parse(g.Subjects[0])
	if !ok {
		return []record.Refusal{{Kind: record.RefuseNotAnAddress, Subject: g.Subjects[0]}}
	}
	root.Import = sets.Filter(root.Import, func(i record.Import) bool { return i.Address != parsed })
	root.Import = append(root.Import, record.Import{Address: parsed, ID: g.Subjects[1]})
	root.Invalidate()
	g.reply(tx, record.Reply{Kind: record.ReplyImporting, Roots: []string{root.Path}, Addresses: g.Subjects[:1]})
	return nil
}

func handleForget(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	root, refusals := rootToReplan(tx, g)
	if len(refusals) == 0 {
		refusals = forgetRefusals(root, g.Subjects)
	}
	if len(refusals) > 0 {
		return refusals
	}
	chosen := func(c plan.Change) bool {
		named := func(written string) bool { return address.Covers(written, c.Address) }
		return isDelete(c) && slices.ContainsFunc(g.Subjects, named)
	}
	for _, forget := range address.Forgets(root.Planned.Review.Changes, chosen) {
		root.Forget = sets.Add(root.Forget, forget)
	}
	root.Invalidate()
	g.reply(tx, record.Reply{Kind: record.ReplyForgetting, Roots: []string{root.Path}, Addresses: g.Subjects})
	return nil
}

func isDelete(c plan.Change) bool { return c.Action == plan.Delete && c.Deposed == "" }

// forgetRefusals lists why some addresses cannot be forgotten.
func forgetRefusals(root gate.Root, addresses []string) (refusals []record.Refusal) {
	if root.Planned == nil || root.Failed() {
		return []record.Refusal{{Kind: record.RefuseNoPlanToForget, Root: root.Path}}
	}
	for _, written := range addresses {
		switch changes := changesAt(root, written); {
		case slices.ContainsFunc(changes, func(c plan.Change) bool { return c.Action == plan.Replace }):
			refusals = append(refusals, record.Refusal{Kind: record.RefuseForgetReplaced, Subject: written})
		case !slices.ContainsFunc(changes, isDelete):
			refusal := record.Refusal{Kind: record.RefuseNotDestroyed, Root: root.Path, Subject: written}
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}
