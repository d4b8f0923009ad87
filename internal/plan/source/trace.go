package source

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// maxTraceSteps limits one trace, as maxSteps limits one evaluation.
const maxTraceSteps = 5000

// Span is the lines of a file from First to Last.
type Span struct {
	File        string
	First, Last int
}

// Holds reports whether a line's number is within the span.
func (s Span) Holds(line int) bool { return s.First <= line && line <= s.Last }

// Span returns the lines on which the value is written.
func (v Value) Span() Span {
	if v.node == nil {
		return Span{}
	}
	return Span{v.node.place.File, v.node.place.Line, v.node.lastLine}
}

// Header returns the first line on which the value is written.
func (v Value) Header() Span { return Span{v.Place().File, v.Place().Line, v.Place().Line} }

// Trace is all the code that goes into a value.
type Trace struct {
	// Spans has the value itself first, and then what it refers to.
	Spans []Span
	// Resources are the resources whose computed attributes the value uses, each as TYPE.NAME.
	Resources []string
}

// tracer follows references. Its methods take the keys that lead to the wanted part of a value,
// so that only one guest's setting is traced in a map of all guests. Gap stands for any key.
type tracer struct {
	Trace
	instance Instance
	steps    int
}

// scope is the block that each and count refer to, and the dynamic blocks around an expression.
type scope struct {
	Step
	dynamic []Value
}

func newTracer(in Instance) *tracer { return &tracer{instance: in, steps: maxTraceSteps} }

func (t *tracer) values(s scope, values []Value, keys []string) {
	for _, v := range values {
		t.value(s, v, keys)
	}
}

func (t *tracer) value(s scope, v Value, keys []string) {
	t.steps--
	if t.steps < 0 || !v.Exists() {
		return
	}
	_, isConstant := hclfile.Literal(v.node.expr)
	if v.node.position > 0 && len(keys) > 0 && (isConstant || v.Listed()) {
		if !v.isElement(keys[0]) {
			return
		}
		keys = keys[1:]
	}
	switch {
	case len(keys) == 0:
		t.Spans = append(t.Spans, v.Span())
	case !v.Listed():
		t.Spans = append(t.Spans, v.Header())
	}
	switch {
	case !v.Listed():
		t.expression(s, v, keys)
	case len(keys) == 0:
		t.values(s, v.Members(), nil)
	case keys[0] == Gap:
		t.values(s, v.Members(), keys[1:])
	default:
		t.values(s, v.All(keys[0]), keys[1:])
	}
}

// isElement reports whether a key picks this element of a list: by its index, its text or its name.
func (v Value) isElement(key string) bool {
	says := func(v Value) bool {
		text, ok := hclfile.Literal(v.node.expr)
		return ok && text == key
	}
	return key == Gap || key == strconv.Itoa(v.node.position-1) || says(v) || slices.ContainsFunc(v.Members(), says)
}

func (t *tracer) expression(s scope, v Value, keys []string) {
	part := func(expr hclsyntax.Expression, keys []string) {
		if expr != nil {
			t.values(s, v.module.values(fromExpression(v.node.name, placeOf(expr.Range()), expr)), keys)
		}
	}
	element := func(collection, key hclsyntax.Expression) {
		part(collection, slices.Concat([]string{s.index(v.part(key))}, keys))
		part(key, nil)
	}
	switch expr := v.node.expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		t.reference(s, v.module, keysOf(expr.Traversal, keys))
	case *hclsyntax.RelativeTraversalExpr:
		part(expr.Source, keysOf(expr.Traversal, keys))
	case *hclsyntax.IndexExpr:
		element(expr.Collection, expr.Key)
	case *hclsyntax.ParenthesesExpr:
		part(expr.Expression, keys)
	case *hclsyntax.TemplateWrapExpr:
		part(expr.Wrapped, keys)
	case *hclsyntax.TemplateExpr:
		for _, piece := range expr.Parts {
			part(piece, nil)
		}
	case *hclsyntax.ConditionalExpr:
		part(expr.Condition, nil)
		part(expr.TrueResult, keys)
		part(expr.FalseResult, keys)
	case *hclsyntax.ForExpr:
		part(expr.CondExpr, nil)
		part(expr.CollExpr, keys)
		if len(keys) > 1 {
			part(expr.ValExpr, keys[1:])
		}
	case *hclsyntax.FunctionCallExpr:
		arguments := expr.Args
		switch {
		case (expr.Name == "lookup" || expr.Name == "element") && len(arguments) >= 2:
			element(arguments[0], arguments[1])
			arguments = arguments[2:]
		case (expr.Name == "file" || expr.Name == "templatefile") && len(arguments) > 0 && len(keys) == 0:
			t.file(v.part(arguments[0]))
		}
		for _, argument := range arguments {
			part(argument, keys)
		}
	default:
		for _, traversal := range expr.Variables() {
			t.reference(s, v.module, keysOf(traversal, nil))
		}
	}
}

// index evaluates the key in a pair of brackets.
func (s scope) index(key Value) string {
	if name := key.Path(); name == "each.key" || name == "count.index" {
		return s.Key
	}
	if text := key.Text(); Known(text) && text != "" {
		return text
	}
	return Gap
}

// file adds a file that the code reads, if its name is constant apart from a leading path.module.
func (t *tracer) file(name Value) {
	if written := strings.TrimPrefix(name.Written(), Gap+"/"); written != "" && Known(written) {
		t.Spans = append(t.Spans, Span{path.Join(name.module.dir, written), 1, math.MaxInt})
	}
}

func (t *tracer) reference(s scope, m *Module, keys []string) {
	if len(keys) < 2 {
		return
	}
	kind, name, rest := keys[0], keys[1], keys[2:]
	if i := slices.IndexFunc(s.dynamic, func(block Value) bool { return block.Name() == kind }); i >= 0 {
		t.values(s, s.dynamic[i].All("for_each"), slices.Concat([]string{Gap}, rest))
		return
	}
	switch kind {
	case "each":
		if name == "value" {
			t.values(s, s.Block.All("for_each"), slices.Concat([]string{s.Key}, rest))
		}
	case "local":
		t.values(s, m.Named("local."+name), rest)
	case "var":
		if given := m.call.All(name); len(given) > 0 {
			t.values(t.scopeOf(m.call), given, rest)
		} else {
			t.values(s, m.definitions(kind, name), rest)
		}
	case "module":
		// The name of the output may follow the key of an instance.
		for i, output := range rest[:min(len(rest), 2)] {
			t.values(s, First(m.Child(name).Named("output."+output)).All("value"), rest[i+1:])
		}
	case "data":
		if len(rest) > 0 {
			t.values(s, m.Top().All("data", name, rest[0]), nil)
		}
	default:
		block := First(m.Named(kind + "." + name))
		if len(rest) > 0 && block.Get(rest[0]).Exists() {
			t.attribute(scope{Step: Step{Block: block, Key: s.Key}}, block, rest)
		} else if block.Exists() {
			t.Resources = append(t.Resources, kind+"."+name)
		}
	}
}

// scopeOf returns the scope of a module call's arguments.
func (t *tracer) scopeOf(call Value) scope {
	if i := slices.IndexFunc(t.instance, func(step Step) bool { return step.Block == call }); i >= 0 {
		return scope{Step: t.instance[i]}
	}
	return scope{Step: Step{Block: call, Key: Gap}}
}
