package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Gap replaces the part of a text that cannot be evaluated.
const Gap = "\uE000"

// These limit one evaluation, because locals can refer to each other in a cycle, or double in size at each step.
const (
	maxSteps = 500
	maxText  = 64 << 10
)

// transparent lists the functions that are treated as if they returned their argument unchanged.
var transparent = []string{"sensitive", "nonsensitive", "tostring", "tobool", "trimspace", "chomp"}

// Known reports whether a text has no Gap.
func Known(text string) bool { return !strings.Contains(text, Gap) }

// Text evaluates the string, number or boolean at keys, through variables,
// locals and module arguments. It is "" when absent or null. It may be a secret.
func (v Value) Text(keys ...string) string {
	r := resolver{steps: maxSteps}
	return r.text(v, keys)
}

// Origins returns the expressions that may give the value: for a variable, its
// default and what each .tfvars file or the module's caller sets; for a choice, both results.
func (v Value) Origins() []Value {
	r := resolver{steps: maxSteps}
	return r.origins(v, nil)
}

type resolver struct{ steps int }

// part returns a part of v's expression as a value at the same place.
func (v Value) part(expr hclsyntax.Expression) Value {
	nodes := fromExpression(v.node.name, v.node.place, expr)
	if len(nodes) != 1 {
		nodes = []*node{{expr: &hclsyntax.ExprSyntaxError{}}}
	}
	return Value{v.module, nodes[0]}
}

func unwrap(expr hclsyntax.Expression) hclsyntax.Expression {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return e.Expression
	case *hclsyntax.TemplateWrapExpr:
		return e.Wrapped
	case *hclsyntax.FunctionCallExpr:
		// try returns a null first argument as it is, so it is never certain that a later argument is used.
		if len(e.Args) == 1 && slices.Contains(transparent, e.Name) || len(e.Args) > 0 && e.Name == "try" {
			return e.Args[0]
		}
	}
	return nil
}

func (r *resolver) text(v Value, keys []string) string {
	r.steps--
	if r.steps < 0 {
		return Gap
	}
	switch {
	case !v.Exists():
		return ""
	case len(keys) > 0 && (v.Listed() || v.Get(keys[0]).Exists()):
		return r.text(v.Get(keys[0]), keys[1:])
	}
	if inner := unwrap(v.node.expr); inner != nil {
		return r.text(v.part(inner), keys)
	}
	switch expr := v.node.expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return scalar(expr.Val)
	case *hclsyntax.TemplateExpr:
		return r.template(v, expr)
	case *hclsyntax.ScopeTraversalExpr:
		return r.reference(v.module, keysOf(expr.Traversal, keys))
	case *hclsyntax.FunctionCallExpr:
		return r.call(v, expr, keys)
	case *hclsyntax.RelativeTraversalExpr:
		return r.text(v.part(expr.Source), keysOf(expr.Traversal, keys))
	case *hclsyntax.IndexExpr:
		return r.element(v.part(expr.Collection), v.part(expr.Key), keys)
	case *hclsyntax.ConditionalExpr:
		switch r.text(v.part(expr.Condition), nil) {
		case "true":
			return r.text(v.part(expr.TrueResult), keys)
		case "false":
			return r.text(v.part(expr.FalseResult), keys)
		}
	case *hclsyntax.UnaryOpExpr:
		if text := r.text(v.part(expr.Val), nil); expr.Op == hclsyntax.OpLogicalNot && Known(text) {
			return strconv.FormatBool(text != "true")
		}
	case *hclsyntax.BinaryOpExpr:
		return compare(expr.Op, r.text(v.part(expr.LHS), nil), r.text(v.part(expr.RHS), nil))
	}
	return Gap
}

func (r *resolver) template(v Value, template *hclsyntax.TemplateExpr) string {
	var text strings.Builder
	for _, part := range template.Parts {
		piece, ok := hclfile.Literal(part)
		if !ok {
			piece = r.text(v.part(part), nil)
		}
		if text.Len()+len(piece) > maxText {
			return text.String() + Gap
		}
		text.WriteString(piece)
	}
	return text.String()
}

func compare(op *hclsyntax.Operation, left, right string) string {
	switch {
	case !Known(left + right):
	case op == hclsyntax.OpEqual:
		return strconv.FormatBool(left == right)
	case op == hclsyntax.OpNotEqual:
		return strconv.FormatBool(left != right)
	case op == hclsyntax.OpLogicalAnd:
		return strconv.FormatBool(left == "true" && right == "true")
	case op == hclsyntax.OpLogicalOr:
		return strconv.FormatBool(left == "true" || right == "true")
	}
	return Gap
}

func (r *resolver) reference(m *Module, keys []string) string {
	if len(keys) < 2 {
		return Gap
	}
	if keys[0] == "var" && m.given != nil {
		if text, ok := m.given(keys[1], keys[2:]); ok {
			return text
		}
	}
	written := m.definitions(keys[0], keys[1])
	if len(written) == 0 || keys[0] == "local" && len(written) > 1 {
		return Gap
	}
	return r.text(written[0], keys[2:])
}

// definitions returns the values that are written for a variable or a local, in order of precedence.
func (m *Module) definitions(kind, name string) (written []Value) {
	switch kind {
	case "local":
		return m.Named("local." + name)
	case "var":
		written = m.call.All(name)
		if !m.call.Exists() {
			for _, file := range m.VariableFiles() {
				written = append(written, file.All(name)...)
			}
		}
		return append(written, First(m.Named("var."+name)).All("default")...)
	}
	return nil
}

func (r *resolver) origins(v Value, keys []string) (found []Value) {
	r.steps--
	if r.steps < 0 || !v.Exists() {
		return nil
	}
	each := func(values []Value, keys []string) []Value {
		for _, value := range values {
			found = append(found, r.origins(value, keys)...)
		}
		return found
	}
	if call, ok := v.node.expr.(*hclsyntax.FunctionCallExpr); ok && slices.Contains(carriers, call.Name) {
		return each(v.parts(call.Args), keys)
	}
	if inner := unwrap(v.node.expr); inner != nil {
		return r.origins(v.part(inner), keys)
	}
	switch expr := v.node.expr.(type) {
	case *hclsyntax.ConditionalExpr:
		return each([]Value{v.part(expr.TrueResult), v.part(expr.FalseResult)}, keys)
	case *hclsyntax.ScopeTraversalExpr:
		keys = keysOf(expr.Traversal, keys)
		if len(keys) < 2 {
			return nil
		}
		return each(v.module.definitions(keys[0], keys[1]), keys[2:])
	}
	if len(keys) > 0 {
		return each(v.All(keys[0]), keys[1:])
	}
	return []Value{v}
}
