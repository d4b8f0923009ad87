package hclfile

import (
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Blocks returns a body's blocks of one type.
func Blocks(body *hclsyntax.Body, blockType string) (blocks []*hclsyntax.Block) {
	for _, block := range body.Blocks {
		if block.Type == blockType && block.Body != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// Label returns one of a block's labels, or "" if it has too few.
func Label(block *hclsyntax.Block, i int) string {
	if i < len(block.Labels) {
		return block.Labels[i]
	}
	return ""
}

// IsBackend reports whether a block inside a terraform block says where the state is kept.
func IsBackend(block *hclsyntax.Block) bool { return block.Type == "backend" || block.Type == "cloud" }

// Argument returns the text of a block's argument if that is a Literal, or else "".
func Argument(block *hclsyntax.Block, name string) string {
	attribute := block.Body.Attributes[name]
	if attribute == nil {
		return ""
	}
	text, _ := Literal(attribute.Expr)
	return text
}

// Key returns the text of an object's key if that is a bare name or a Literal, or else "".
func Key(key hcl.Expression) string {
	if word := hcl.ExprAsKeyword(key); word != "" {
		return word
	}
	if wrapper, ok := key.(*hclsyntax.ObjectConsKeyExpr); ok {
		key = wrapper.Wrapped
	}
	text, _ := Literal(key)
	return text
}

// Literal returns the text of a literal value, or of a string that is made of such values.
// It computes nothing, since a few nested for expressions would take all memory.
func Literal(expr hcl.Expression) (text string, ok bool) {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return Scalar(expr.Val)
	case *hclsyntax.TemplateExpr:
		var whole strings.Builder
		for _, part := range expr.Parts {
			text, ok := Literal(part)
			if !ok {
				return "", false
			}
			whole.WriteString(text)
		}
		return whole.String(), true
	}
	return "", false
}

// Scalar returns a known string, number or boolean as text, and null as "".
func Scalar(v cty.Value) (text string, ok bool) {
	switch {
	case !v.IsKnown():
		return "", false
	case v.IsNull():
		return "", true
	case v.Type() == cty.String:
		return v.AsString(), true
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True()), true
	case v.Type() == cty.Number:
		// Convert to a float64 first, since printing 1e999999999 exactly would take a billion digits.
		number, _ := v.AsBigFloat().Float64()
		return strconv.FormatFloat(number, 'f', -1, 64), true
	}
	return "", false
}
