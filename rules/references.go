package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/planwarden/planwarden/internal/plan"
)

// references returns the resources, without keys, that an attribute of r refers to: directly, or through variables,
// locals, outputs and data sources.
func (rv *review) references(r *plan.Resource, attribute string) []string {
	calls, _ := splitAddress(r.Address)
	names := attributeNames(attribute)
	block := rv.block(r)
	declared := cmp.Or(rv.declared()[plan.WithoutKeys(r.Address)], &tfjson.ConfigResource{})
	direct := referencesAt(declared.Expressions, names)
	// The plan leaves out dynamic blocks and lifecycle settings.
	if len(direct) == 0 {
		for _, value := range block.All(names...) {
			direct = append(direct, value.References()...)
		}
	}
	t := tracer{rv: rv, seen: map[string]bool{}}
	t.follow(calls, withEach(direct, declared.ForEachExpression))
	return t.resources
}

// withEach adds what for_each refers to, when the references use each.value.
func withEach(references []string, forEach *tfjson.Expression) []string {
	if slices.ContainsFunc(references, func(r string) bool { return within(r, "each.value") }) {
		return slices.Concat(references, referencesOf(forEach, nil))
	}
	return references
}

// referencesAt returns the references of the expression that names lead to, or of all when there are no names.
func referencesAt(expressions map[string]*tfjson.Expression, names []string) (references []string) {
	if len(names) > 0 {
		return referencesOf(expressions[names[0]], names[1:])
	}
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		references = append(references, referencesOf(expressions[name], nil)...)
	}
	return references
}

func referencesOf(e *tfjson.Expression, names []string) []string {
	if e == nil || e.ExpressionData == nil {
		return nil
	}
	references := slices.Clone(e.References)
	for _, block := range e.NestedBlocks {
		references = append(references, referencesAt(block, names)...)
	}
	return references
}

type tracer struct {
	rv        *review
	seen      map[string]bool
	resources []string
}

// follow takes references as they are written in the module that calls lead to.
func (t *tracer) follow(calls, references []string) {
	for _, reference := range references {
		parts := strings.Split(plan.WithoutKeys(reference), ".")
		length := 2
		if parts[0] == "module" || parts[0] == "data" {
			length = 3
		}
		if len(parts) < length {
			continue
		}
		if address := joinAddress(calls, strings.Join(parts[:length], ".")); !t.seen[address] {
			t.seen[address] = true
			t.step(calls, parts, address)
		}
	}
}

func (t *tracer) step(calls, parts []string, address string) {
	switch parts[0] {
	case "var":
		if last := len(calls) - 1; last >= 0 {
			call := cmp.Or(t.rv.configModule(calls[:last]).ModuleCalls[calls[last]], &tfjson.ModuleCall{})
			t.follow(calls[:last], withEach(referencesOf(call.Expressions[parts[1]], nil), call.ForEachExpression))
		}
	case "local":
		for _, value := range t.rv.code.Child(calls...).Named("local." + parts[1]) {
			t.follow(calls, value.References())
		}
	case "module":
		inner := append(slices.Clip(calls), parts[1])
		if output := t.rv.configModule(inner).Outputs[parts[2]]; output != nil {
			t.follow(inner, referencesOf(output.Expression, nil))
		}
	case "data":
		if data := t.rv.declared()[address]; data != nil {
			t.follow(calls, append(referencesAt(data.Expressions, nil), data.DependsOn...))
		}
	case "each", "count", "path", "self", "terraform":
	default:
		t.resources = append(t.resources, address)
	}
}
