package command

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// rootFinding is a finding, and the root whose plan has it.
type rootFinding struct {
	rules.Finding
	root gate.Root
}

func (f rootFinding) waived() bool {
	lifts := func(w record.Waiver) bool { return w.Rule == f.Rule && w.Address == f.Address }
	return slices.ContainsFunc(f.root.Waived, lifts)
}

func handleWaive(tx *lifecycle.Tx, g Given, _ Reading) []record.Refusal {
	if refusals := slices.Concat(g.mayWaive(tx), gate.RequestRefusals(tx.Request())); len(refusals) > 0 {
		return refusals
	}
	found, refusals := findingsToWaive(tx, g)
	if len(refusals) > 0 {
		return refusals
	}

	root := found[0].root
	root.Waivers = slices.Clone(root.Waived) // Its other waivers are for plans that are gone.
	var waiver record.Waiver
	for _, finding := range found {
		waiver = record.Waiver{
			Head: root.Head, Digest: root.Planned.Digest, Finding: gate.FindingID(finding.Finding),
			Rule: finding.Rule, Address: finding.Address, User: g.Comment.Author.Login, Reason: g.Reason,
		}
		root.Waivers = append(root.Waivers, waiver)
	}
	detail := strings.TrimSpace(waiver.Rule+" "+waiver.Address) + " in " + root.Path +
		", at commit " + waiver.Head + ": " + waiver.Reason
	tx.Audit(record.Audit{Actor: waiver.User, Comment: g.Comment.ID, Event: record.EventWaive, Detail: detail})
	g.reply(tx, record.Reply{Kind: record.ReplyWaived, Roots: []string{root.Path}, Waiver: &waiver})
	return nil
}

// mayWaive returns why the commenter may waive nothing in this request.
func (g Given) mayWaive(tx *lifecycle.Tx) []record.Refusal {
	r := tx.Request()
	user := g.Comment.Author
	involved := []forge.User{r.Facts.Author, g.Pusher, *tx.Records.Pusher(tx.Ref, r.Facts.Head), tx.Records.Reverter(r)}
	if tx.Repo.Waivers == nil {
		return record.Refuse(record.RefuseNoWaivers)
	}
	refusal := record.Refusal{User: user.Login, Names: gate.WhoMayWaive(tx.Repo, involved...)}
	switch {
	case !g.MayWaive:
		refusal.Kind = record.RefuseNotForWaivers
	case slices.ContainsFunc(involved, func(u forge.User) bool { return u.ID == user.ID }):
		refusal.Kind = record.RefuseOwnWaiver
	default:
		return nil
	}
	return []record.Refusal{refusal}
}

// findingsToWaive returns what a /waive names: the block findings of one rule, at one address of one root.
func findingsToWaive(tx *lifecycle.Tx, g Given) ([]rootFinding, []record.Refusal) {
	roots := plans.Roots(tx)
	named, refusals := gate.Resolve(g.Roots, gate.Paths(roots), record.RefuseUnlistedRoot)
	if len(refusals) > 0 {
		return nil, refusals
	}
	roots = sets.Filter(roots, func(r gate.Root) bool {
		return !r.WasApplied() && (len(named) == 0 || r.Path == named[0])
	})
	if planning := sets.Filter(roots, gate.Root.AwaitsPlan); len(planning) > 0 {
		return nil, []record.Refusal{{Kind: record.RefuseBlockNotShown, Roots: gate.Paths(planning)}}
	}

	var all []rootFinding
	for _, root := range roots {
		for _, finding := range root.Findings() {
			all = append(all, rootFinding{Finding: finding, root: root})
		}
	}
	meant := sets.Filter(all, g.names)
	blocks := sets.Filter(meant, func(f rootFinding) bool { return f.Severity == rules.Block })
	needsConfirmation := func(f rootFinding) bool { return f.Severity == rules.Confirm }
	refusal := record.Refusal{Subject: strings.Join(g.Subjects, " ")}
	switch {
	case len(blocks) == 0 && slices.ContainsFunc(meant, rootFinding.waived):
		refusal.Kind = record.RefuseAlreadyWaived
	case len(blocks) == 0 && slices.ContainsFunc(meant, needsConfirmation):
		refusal.Kind = record.RefuseWaiveConfirmation
	case len(blocks) == 0:
		refusal.Kind = record.RefuseNoSuchBlock
		refusal.Findings = waivable(all)
	case slices.ContainsFunc(blocks, func(f rootFinding) bool { return !f.Waivable() }):
		refusal.Kind = record.RefuseGuardsState
	case len(waivable(blocks)) > 1:
		refusal.Kind = record.RefuseAmbiguousBlock
		refusal.Findings = waivable(blocks)
	case !gate.BlocksShown(tx.Request(), tx.Records.Plan(blocks[0].root.Plan), g.Comment):
		refusal = record.Refusal{Kind: record.RefuseBlockNotShown, Roots: []string{blocks[0].root.Path}}
	default:
		return blocks, nil
	}
	refusal.OtherRoots = len(tx.Request().Roots) > 1
	return nil, []record.Refusal{refusal}
}

// names reports whether a /waive names a finding.
func (g Given) names(f rootFinding) bool {
	if !strings.EqualFold(f.Rule, g.Subjects[0]) {
		return false
	}
	if len(g.Subjects) == 1 {
		return true
	}
	parsed, _ := address.Parse(g.Subjects[1])
	return f.Address != "" && (f.Address == parsed || f.Address == g.Subjects[1])
}

// waivable returns the distinct names of the findings that could be waived, up to a limit.
func waivable(findings []rootFinding) (names []record.FindingName) {
	const most = 20
	for _, f := range findings {
		if f.Waivable() && len(names) < most {
			names = sets.Add(names, record.FindingName{Root: f.root.Path, Rule: f.Rule, Address: f.Address})
		}
	}
	return names
}
