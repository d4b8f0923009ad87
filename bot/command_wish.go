package bot

import (
	"cmp"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// rootFor returns the root that a command is about: the one that it names, else
// the one whose plan has a change at its address, else the only one.
func (c change) rootFor(o order) (gate.Root, []record.Refusal) {
	roots := c.roots()
	named, mistake := command.Resolve(o.Roots, c.request.Paths())
	if mistake != "" || len(roots) == 0 {
		return gate.Root{}, []record.Refusal{{Reason: cmp.Or(mistake, "No root is planned here."), Remedy: "A root that the summary does not list needs `/plan ROOT` first."}}
	}
	fitting := slices.DeleteFunc(slices.Clone(roots), func(root gate.Root) bool {
		if len(named) > 0 {
			return root.Path != named[0]
		}
		return len(roots) > 1 && len(changesAt(root, o.Subjects[0])) == 0
	})
	if len(fitting) != 1 {
		return gate.Root{}, []record.Refusal{{Reason: "It is not clear which root is meant.", Remedy: "Add `--root ROOT`, with one of " + markdown.Codes(c.request.Paths()) + "."}}
	}
	return fitting[0], nil
}

// changesAt lists the planned changes to what an address names.
func changesAt(root gate.Root, written string) []plan.Change {
	if root.Planned == nil || root.Failed() || root.Applied {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(root.Planned.Review.Changes), func(c plan.Change) bool { return !address.Covers(written, c.Address) })
}

func notAnAddress(text string) []record.Refusal {
	return []record.Refusal{{Reason: markdown.Code(markdown.Cut(text, 200)) + " is not a resource's address.", Remedy: "Copy it from the summary, with its module and index."}}
}

// wishOrder is /forget or /import: it has a root planned again, with a generated block.
func (c change) wishOrder(o order) []record.Refusal {
	if refusals := c.plannable(); len(refusals) > 0 {
		return refusals
	}
	root, refusals := c.rootFor(o)
	switch {
	case len(refusals) > 0:
		return refusals
	case root.Destroy:
		return []record.Refusal{{Reason: "The plan of " + markdown.Code(root.Path) + " destroys the whole root.", Remedy: "Keep the root, take the resources out of its code, and comment `/plan`."}}
	case root.Busy != 0:
		return []record.Refusal{{Reason: "An apply of " + markdown.Code(root.Path) + " may be running.", Remedy: "Wait for its outcome or `/cancel` it, then ask again."}}
	}
	addresses := o.Subjects
	if o.Name == command.Import {
		addresses, refusals = addresses[:1], wishImport(root, o.Subjects[0], o.Subjects[1])
	} else {
		refusals = wishForget(root, addresses)
	}
	if len(refusals) == 0 {
		root.Inputs = ""
		c.reply(o.comment.ID, message.Wished(o.Name, addresses, root.Path))
	}
	return refusals
}

func wishImport(root gate.Root, written, id string) []record.Refusal {
	parsed, ok := address.Parse(written)
	if !ok {
		return notAnAddress(written)
	}
	root.Import = append(slices.DeleteFunc(root.Import, func(i record.Import) bool { return i.Address == parsed }), record.Import{Address: parsed, ID: id})
	return nil
}

func wishForget(root gate.Root, addresses []string) (refusals []record.Refusal) {
	if root.Planned == nil || root.Failed() {
		return []record.Refusal{{Reason: markdown.Code(root.Path) + " has no plan yet whose destroy could become a forget.", Remedy: "Ask again when the summary shows one."}}
	}
	deleted := func(c plan.Change) bool { return c.Action == plan.Delete && c.Deposed == "" }
	for _, address := range addresses {
		switch changes := changesAt(root, address); {
		case slices.ContainsFunc(changes, func(c plan.Change) bool { return c.Action == plan.Replace }):
			refusals = append(refusals, record.Refusal{
				Reason: markdown.Code(address) + " is replaced, and only what has left the code can be forgotten.",
				Remedy: "To keep it managed, follow the way out in the summary. Else take it out of the code or rename it there, push, and ask again.",
			})
		case !slices.ContainsFunc(changes, deleted):
			refusals = append(refusals, record.Refusal{
				Reason: "The plan of " + markdown.Code(root.Path) + " does not destroy " + markdown.Code(markdown.Cut(address, 200)) + ".",
				Remedy: "Copy the address from the summary. What is still in the code has to be taken out first.",
			})
		}
	}
	if len(refusals) > 0 {
		return refusals
	}
	for _, forget := range address.Forgets(root.Planned.Review.Changes, func(c plan.Change) bool {
		return deleted(c) && slices.ContainsFunc(addresses, func(written string) bool { return address.Covers(written, c.Address) })
	}) {
		root.Forget = setMember(root.Forget, forget, true)
	}
	return nil
}
