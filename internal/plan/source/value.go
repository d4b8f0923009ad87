package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Value is a block, an object or an expression. What is missing reads as the
// zero Value, so lookups chain without checks.
type Value struct {
	module *Module
	node   *node
}

// First returns the first of values, or the zero Value.
func First(values []Value) Value {
	if len(values) == 0 {
		return Value{}
	}
	return values[0]
}

// Exists reports whether the value is written in the source.
func (v Value) Exists() bool { return v.node != nil }

// Name returns the key, block type or label under which the value stands.
func (v Value) Name() string {
	if v.node == nil {
		return ""
	}
	return v.node.name
}

// Place returns where the value begins.
func (v Value) Place() Place {
	if v.node == nil {
		return Place{}
	}
	return v.node.place
}

// Members returns what is written inside a block or an object.
func (v Value) Members() []Value {
	if v.node == nil {
		return nil
	}
	return v.module.values(v.node.members)
}

// Listed reports whether the value is a block or a literal object, so that Members returns all its contents.
func (v Value) Listed() bool { return v.node != nil && v.node.expr == nil }

// All follows keys, and returns every match: blocks repeat, and so does a list for each element.
func (v Value) All(keys ...string) []Value {
	if v.node == nil {
		return nil
	}
	if len(keys) == 0 {
		return []Value{v}
	}
	var found []Value
	for _, member := range v.node.members {
		if member.name == keys[0] {
			found = append(found, Value{v.module, member}.All(keys[1:]...)...)
		}
	}
	return found
}

// Get returns the first of All.
func (v Value) Get(keys ...string) Value { return First(v.All(keys...)) }

// Nearest is Get that stops at the last key that is written.
func (v Value) Nearest(keys ...string) Value {
	for _, key := range keys {
		next := v.Get(key)
		if !next.Exists() {
			break
		}
		v = next
	}
	return v
}

// References returns what the value and its members refer to, without indexes: "var.a.b", "TYPE.NAME.id".
func (v Value) References() []string {
	var references []string
	if v.node != nil && v.node.expr != nil {
		for _, traversal := range v.node.expr.Variables() {
			names := []string{traversal.RootName()}
			for _, step := range traversal[1:] {
				if attribute, ok := step.(hcl.TraverseAttr); ok {
					names = append(names, attribute.Name)
				}
			}
			references = append(references, strings.Join(names, "."))
		}
		return references
	}
	for _, member := range v.Members() {
		references = append(references, member.References()...)
	}
	return references
}

// Path returns an entry of ignore_changes as it is written, and "" for any other value.
func (v Value) Path() string {
	if v.node == nil || v.node.expr == nil {
		return ""
	}
	traversal, diags := hcl.AbsTraversalForExpr(v.node.expr)
	if diags.HasErrors() {
		return ""
	}
	path := traversal.RootName()
	for _, step := range traversal[1:] {
		switch key := keysOf(hcl.Traversal{step}, nil)[0]; step := step.(type) {
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				key = strconv.Quote(key)
			}
			path += "[" + key + "]"
		default:
			path += "." + key
		}
	}
	return path
}

// Written returns a string as it is written, with Gap for each interpolation, and "" for any other value.
func (v Value) Written() string {
	if v.node == nil {
		return ""
	}
	template, ok := v.node.expr.(*hclsyntax.TemplateExpr)
	if !ok {
		return ""
	}
	var text strings.Builder
	for _, part := range template.Parts {
		if literal, ok := hclfile.Literal(part); ok {
			text.WriteString(literal)
		} else {
			text.WriteString(Gap)
		}
	}
	return text.String()
}

// scalar returns a value as text, or Gap if it is unknown or a collection.
func scalar(v cty.Value) string {
	if text, ok := hclfile.Scalar(v); ok {
		return text
	}
	return Gap
}

// keysOf returns the names and indexes of a traversal, followed by more.
func keysOf(traversal hcl.Traversal, more []string) []string {
	var keys []string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			keys = append(keys, step.Name)
		case hcl.TraverseAttr:
			keys = append(keys, step.Name)
		case hcl.TraverseIndex:
			keys = append(keys, scalar(step.Key))
		}
	}
	return slices.Concat(keys, more)
}
