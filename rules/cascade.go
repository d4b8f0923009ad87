package rules

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

// massReplace is the number of replaces with the same cause at which they are reported together.
const massReplace = 3

var cascadeRules = []Rule{
	{
		ID: "replace-cascade", Severity: Warn, check: replaceCascade,
		Summary: "One change replaces several other resources",
		Explanation: "When a snippet, an image or a template is replaced, everything that refers to its ID is " +
			"replaced too. The finding lists those resources.",
	},
	{
		ID: "replace-mass", Severity: Warn, check: replaceMass,
		Summary:     "One attribute forces three or more resources to be replaced",
		Explanation: "This is rarely intended. Look for a changed shared variable, module or provider version.",
	},
}

func replaceCascade(rv *review) (findings []Finding) {
	var byOrigin groups[*plan.Resource]
	for _, r := range rv.changed {
		if r.Action != plan.Replace {
			continue
		}
		if chain := rv.causes().chain(r); len(chain) > 0 {
			byOrigin.add(chain[len(chain)-1], r)
		}
	}
	for _, origin := range byOrigin.keys {
		if rebuilt := byOrigin.of[origin]; len(rebuilt) > 1 {
			findings = append(findings, about(origin, actionPhrase(origin)+", and that rebuilds", counted(rebuilt)+":",
				some(rebuilt, label)+".", rv.outsideCause(origin)))
		}
	}
	return findings
}

func replaceMass(rv *review) (findings []Finding) {
	var byAttribute groups[string]
	for _, r := range rv.changed {
		if r.Action == plan.Replace && len(r.ForcedBy) > 0 && len(rv.causes().chain(r)) == 0 {
			byAttribute.add(plan.WithoutKeys(r.ForcedBy[0]), r)
		}
	}
	for _, attribute := range byAttribute.keys {
		all := byAttribute.of[attribute]
		if len(all) < massReplace {
			continue
		}
		f := Finding{
			Message: paragraph(counted(all), "are replaced because of the same attribute,", code(attribute)+":",
				some(all, label)+"."),
			Fix:   "Look for a common cause, such as a variable or a module that they share.",
			Stake: attribute,
		}
		if slices.ContainsFunc(rv.upgrades(), func(u upgrade) bool { return u.name == all[0].Provider }) {
			f.Fix = "This branch also changes their provider's version. " +
				"Read its release notes on that attribute, or go back to the old version."
		}
		findings = append(findings, f)
	}
	return findings
}

// groups collects resources by a key, and keeps the order in which keys first appear.
type groups[K comparable] struct {
	keys []K
	of   map[K][]*plan.Resource
}

func (g *groups[K]) add(key K, r *plan.Resource) {
	if g.of == nil {
		g.of = map[K][]*plan.Resource{}
	}
	if g.of[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.of[key] = append(g.of[key], r)
}

// causes finds, for a change, the other change in the plan that causes it.
type causes struct {
	rv *review
	// byOldID has the replaced objects by the ID that they are about to lose.
	byOldID groups[string]
	// instances has the objects that are built or updated, by ever narrower parts of their addresses.
	instances  groups[instance]
	references map[[2]string][]string
	direct     map[*plan.Resource]*plan.Resource
}

// instance selects instances of a resource. Its module or key is "*" to select any.
type instance struct{ resource, module, key string }

func (rv *review) findCauses() *causes {
	c := &causes{rv: rv, references: map[[2]string][]string{}, direct: map[*plan.Resource]*plan.Resource{}}
	for r := range rv.resources() {
		if id := r.Before.Get("id").Text(); r.Action == plan.Replace && id != "" {
			c.byOldID.add(id, r)
		}
		if creates(r) || r.Action == plan.Update {
			for _, i := range instancesOf(plan.WithoutKeys(r.Address), r) {
				c.instances.add(i, r)
			}
		}
	}
	return c
}

// instancesOf lists where to look for the instance of resource that goes with r, narrowest first.
func instancesOf(resource string, r *plan.Resource) [4]instance {
	key := instanceKey(r)
	anyModuleKey := key
	if i := strings.LastIndexByte(r.Module, '['); key == "" && i >= 0 {
		anyModuleKey = r.Module[i:]
	}
	return [...]instance{
		{resource, r.Module, key},
		{resource, r.Module, "*"},
		{resource, "*", anyModuleKey},
		{resource, "*", "*"},
	}
}

// maxChain bounds a chain of causes, which real plans keep to a few links.
const maxChain = 16

// chain returns the changes that lead to r's change: the direct cause first, and the original cause last.
func (c *causes) chain(r *plan.Resource) (chain []*plan.Resource) {
	for next := c.cause(r); next != nil && next != r; next = c.cause(next) {
		if len(chain) == maxChain || slices.Contains(chain, next) {
			break
		}
		chain = append(chain, next)
	}
	return chain
}

func (c *causes) cause(r *plan.Resource) *plan.Resource {
	cause, found := c.direct[r]
	if !found {
		cause = c.findCause(r)
		c.direct[r] = cause
	}
	return cause
}

func (c *causes) findCause(r *plan.Resource) *plan.Resource {
	if r.Reason == byTriggers {
		return c.referredTo(r, "lifecycle.replace_triggered_by", true)
	}
	for _, a := range r.Diff {
		unknown := a.After == plan.NotKnown
		if !a.Forces && (r.Action != plan.Update || !unknown) {
			continue
		}
		// An ID that becomes unknown reveals the cause even through locals, modules or dynamic blocks.
		sameID := c.byOldID.of[strings.Trim(a.Before, `"`)]
		if unknown && len(sameID) == 1 && sameID[0] != r {
			return sameID[0]
		}
		if cause := c.referredTo(r, a.Path, unknown); cause != nil {
			return cause
		}
		if unknown && len(sameID) > 1 && sameID[0].Type != r.Type {
			return sameID[0]
		}
	}
	return nil
}

// referredTo returns the changing object that r's attribute refers to. Without anyChange, only a replaced object
// counts, because an update may leave the value unchanged.
func (c *causes) referredTo(r *plan.Resource, attribute string, anyChange bool) *plan.Resource {
	key := [2]string{plan.WithoutKeys(r.Address), plan.WithoutKeys(attribute)}
	if _, found := c.references[key]; !found {
		c.references[key] = c.rv.references(r, attribute)
	}
	for _, resource := range c.references[key] {
		for _, i := range instancesOf(resource, r) {
			candidates := c.instances.of[i]
			if len(candidates) == 1 && candidates[0] != r && (anyChange || candidates[0].Action == plan.Replace) {
				return candidates[0]
			}
		}
	}
	return nil
}
