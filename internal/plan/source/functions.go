package source

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// carriers are the functions whose result may be any of their arguments, or an encoding of one.
var carriers = []string{"try", "coalesce", "bcrypt", "base64encode"}

func (v Value) parts(exprs []hclsyntax.Expression) []Value {
	parts := make([]Value, len(exprs))
	for i, expr := range exprs {
		parts[i] = v.part(expr)
	}
	return parts
}

// call reads the few functions that only pick a value or put texts together.
func (r *resolver) call(v Value, call *hclsyntax.FunctionCallExpr, keys []string) string {
	args := v.parts(call.Args)
	switch {
	case call.ExpandFinal:
		return Gap
	case call.Name == "lookup" && len(args) > 1:
		return r.element(args[0], args[1], keys)
	case len(keys) > 0:
		return Gap
	case call.Name == "coalesce":
		for _, arg := range args {
			if text := r.text(arg, nil); text != "" {
				return text
			}
		}
	case call.Name == "format" && len(args) > 0:
		pieces := strings.Split(r.text(args[0], nil), "%s")
		if len(pieces) == len(args) && !strings.Contains(strings.Join(pieces, ""), "%") {
			return r.interleave(pieces, args[1:])
		}
	case call.Name == "join" && len(args) == 2:
		if list, ok := call.Args[1].(*hclsyntax.TupleConsExpr); ok && len(list.Exprs) > 0 {
			between := slices.Repeat([]string{r.text(args[0], nil)}, len(list.Exprs)-1)
			return r.interleave(slices.Concat([]string{""}, between, []string{""}), v.parts(list.Exprs))
		}
	}
	return v.module.terragruntPath(call)
}

func (r *resolver) element(collection, key Value, keys []string) string {
	name := r.text(key, nil)
	if !Known(name) {
		return Gap
	}
	return r.text(collection, append([]string{name}, keys...))
}

// interleave puts each value's text between two pieces. There must be one more piece than there are values.
func (r *resolver) interleave(pieces []string, values []Value) string {
	text := pieces[0]
	for i, value := range values {
		next := r.text(value, nil) + pieces[i+1]
		if len(text)+len(next) > maxText {
			return text + Gap
		}
		text += next
	}
	return text
}
