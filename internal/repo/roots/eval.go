package roots

import (
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxDepth limits the recursion for a chain of references.
const maxDepth = 500

// eval returns all values that expr may have. It never fails, and it always ends: when the root's fuel is used up,
// every expression except a literal is unknown.
func (s scope) eval(expr hclsyntax.Expression) value {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
		expr = template.Parts[0]
	}
	if literal, ok := expr.(*hclsyntax.LiteralValueExpr); ok {
		v := primitive(literal.Val)
		s.spend(1 + v.size/4)
		return v
	}
	if s.depth >= maxDepth || !s.spend(1) {
		return unknown
	}
	s.depth++
	v := s.compute(expr)
	s.depth--
	s.spend(v.size / 4)
	return v
}

// attribute evaluates an attribute, which is null if it is not set.
func (s scope) attribute(attributes hclsyntax.Attributes, name string) value {
	if attributes[name] == nil {
		return null
	}
	return s.eval(attributes[name].Expr)
}

func (s scope) evalAll(exprs []hclsyntax.Expression) []value {
	values := make([]value, len(exprs))
	for i, expr := range exprs {
		values[i] = s.eval(expr)
	}
	return values
}

func (s scope) compute(expr hclsyntax.Expression) value {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return concat(s.evalAll(e.Parts))
	case *hclsyntax.TemplateJoinExpr:
		return join(text(""), s.eval(e.Tuple))
	case *hclsyntax.ScopeTraversalExpr:
		return s.traverse(s.reference(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return s.traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.eval(e.Collection).index(s.eval(e.Key))
	case *hclsyntax.TupleConsExpr:
		return list(s.evalAll(e.Exprs))
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return text(name)
		}
		return s.eval(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		return s.conditional(e)
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.SplatExpr:
		return s.splat(e)
	case *hclsyntax.AnonSymbolExpr:
		item, _ := s.names.find(splatItem)
		return item
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	case *hclsyntax.UnaryOpExpr:
		return operate(e.Op, s.eval(e.Val))
	case *hclsyntax.BinaryOpExpr:
		return operate(e.Op, s.eval(e.LHS), s.eval(e.RHS))
	}
	return unknown
}

func primitive(v cty.Value) value {
	switch {
	case v.IsNull():
		return null
	case !v.IsKnown():
	case v.Type() == cty.String:
		return text(v.AsString())
	case v.Type() == cty.Bool:
		return boolean(v.True())
	case v.Type() == cty.Number:
		// Printing 1e999999999 would take hours.
		n := v.AsBigFloat()
		if whole, accuracy := n.Int64(); accuracy == 0 {
			return text(strconv.FormatInt(whole, 10))
		} else if exponent := n.MantExp(nil); -256 < exponent && exponent < 256 && !n.IsInf() {
			return text(n.Text('g', 78))
		}
	}
	return unknown
}

func (s scope) traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps {
		if v.loose {
			s.spend(v.size / 4)
		}
		v = v.index(stepKey(step))
	}
	return v
}

func stepKey(step hcl.Traverser) value {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return text(step.Name)
	case hcl.TraverseIndex:
		return primitive(step.Key)
	}
	return unknown
}

func (s scope) object(e *hclsyntax.ObjectConsExpr) value {
	fields := make(map[string]value, len(e.Items))
	for _, item := range e.Items {
		key, ok := s.eval(item.KeyExpr).known()
		if !ok {
			key = otherKeys
		}
		fields[key] = s.eval(item.ValueExpr)
	}
	return object(fields)
}

func (s scope) conditional(e *hclsyntax.ConditionalExpr) value {
	switch condition := s.eval(e.Condition); {
	case condition.is("true"):
		return s.eval(e.TrueResult)
	case condition.is("false"):
		return s.eval(e.FalseResult)
	}
	return either(s.eval(e.TrueResult), s.eval(e.FalseResult))
}

func (s scope) loop(e *hclsyntax.ForExpr) value {
	collection := s.eval(e.CollExpr)
	loose := !collection.isComplete()
	keys, values := collection.members()
	groups := map[string][]value{}
	for i := range keys {
		if !s.spend(1) {
			return unknown
		}
		inner := s.with(e.KeyVar, keys[i]).with(e.ValVar, values[i])
		if e.CondExpr != nil {
			condition := inner.eval(e.CondExpr)
			if condition.is("false") {
				continue
			}
			loose = loose || !condition.is("true")
		}
		names, item := []string{""}, inner.eval(e.ValExpr)
		if e.KeyExpr != nil {
			names = inner.eval(e.KeyExpr).strings()
		}
		s.spend((len(names) - 1) * item.size / 4)
		for _, name := range names {
			if hasHole(name) {
				name = otherKeys
			}
			groups[name] = append(groups[name], item)
		}
	}
	if e.KeyExpr == nil {
		return measured(value{items: append([]value{}, groups[""]...), loose: loose})
	}
	fields := make(map[string]value, len(groups))
	for name, group := range groups {
		if e.Group {
			fields[name] = list(group)
		} else {
			fields[name] = either(group...)
		}
	}
	return measured(value{fields: fields, loose: loose})
}

// splatItem is the name under which a splat's current item is bound. It cannot collide with an identifier.
const splatItem = "*"

func (s scope) splat(e *hclsyntax.SplatExpr) value {
	source := s.eval(e.Source)
	if source.items == nil {
		return unknownFrom(splatItem, source)
	}
	items := source.elements()
	for i, item := range items {
		items[i] = s.with(splatItem, item).eval(e.Each)
	}
	return measured(value{items: append([]value{}, items...), loose: !source.isComplete()})
}

// operate applies an operator, if its operands are known.
func operate(op *hclsyntax.Operation, operands ...value) value {
	if op == hclsyntax.OpEqual || op == hclsyntax.OpNotEqual {
		if same, sure := equal(operands[0], operands[1]); sure {
			return boolean(same == (op == hclsyntax.OpEqual))
		}
		return unknownFrom("==", operands...)
	}
	var args []cty.Value
	for _, operand := range operands {
		if n, ok := operand.integer(); ok {
			args = append(args, cty.NumberIntVal(int64(n)))
		} else if operand.is("true") || operand.is("false") {
			args = append(args, cty.BoolVal(operand.is("true")))
		}
	}
	if len(args) == len(operands) {
		if result, err := op.Impl.Call(args); err == nil {
			return primitive(result)
		}
	}
	return unknownFrom(fmt.Sprint(len(operands)), operands...)
}

func equal(a, b value) (same, sure bool) {
	present := func(v value) bool { return !v.absent && v.open == "" && !v.isNull() }
	left, leftKnown := a.known()
	right, rightKnown := b.known()
	if leftKnown && rightKnown {
		return left == right, true
	}
	return a.isNull() && b.isNull(), a.isNull() && (b.isNull() || present(b)) || b.isNull() && present(a)
}
