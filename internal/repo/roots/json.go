package roots

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// labelCounts says how many levels of JSON keys are a block's labels.
var labelCounts = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2,
	"module": 1, "variable": 1, "output": 1, "provider": 1, "check": 1, "backend": 1, "dynamic": 1,
	"provisioner": 1, "dependency": 1, "generate": 1, "extra_arguments": 1,
}

// parseJSON converts a file in the JSON syntax to a native syntax tree, so that the rest of the package handles only
// one syntax.
func parseJSON(source []byte, variables bool) (*hclsyntax.Body, bool) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return &hclsyntax.Body{}, false
	}
	if variables {
		return jsonBody("variable", object), true
	}
	return jsonBody("", object), true
}

// jsonBody converts the body of a block. Without the provider's schema, a map looks like a nested block, so it is
// treated as a block.
func jsonBody(blockType string, object map[string]any) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	flat := slices.Contains([]string{"variable", "locals", "module", "remote_state", "dependency"}, blockType)
	for _, key := range sortedKeys(object) {
		var blocks hclsyntax.Blocks
		if !flat && key != "inputs" && key != "for_each" {
			blocks = jsonBlocks(key, nil, object[key])
		}
		switch {
		case key == "//": // A comment.
		case len(blocks) > 0:
			body.Blocks = append(body.Blocks, blocks...)
		default:
			expr := jsonExpression(object[key], blockType == "variable")
			body.Attributes[key] = &hclsyntax.Attribute{Name: key, Expr: expr}
		}
	}
	return body
}

func jsonBlocks(blockType string, labels []string, value any) (blocks hclsyntax.Blocks) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			blocks = append(blocks, jsonBlocks(blockType, labels, item)...)
		}
	case map[string]any:
		if len(labels) == labelCounts[blockType] {
			return hclsyntax.Blocks{{Type: blockType, Labels: labels, Body: jsonBody(blockType, value)}}
		}
		for _, key := range sortedKeys(value) {
			blocks = append(blocks, jsonBlocks(blockType, append(slices.Clone(labels), key), value[key])...)
		}
	}
	return blocks
}

// jsonExpression reads strings as templates, unless they are verbatim.
func jsonExpression(value any, verbatim bool) hclsyntax.Expression {
	switch value := value.(type) {
	case []any:
		tuple := &hclsyntax.TupleConsExpr{}
		for _, item := range value {
			tuple.Exprs = append(tuple.Exprs, jsonExpression(item, verbatim))
		}
		return tuple
	case map[string]any:
		object := &hclsyntax.ObjectConsExpr{}
		for _, key := range sortedKeys(value) {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr:   jsonExpression(key, verbatim),
				ValueExpr: jsonExpression(value[key], verbatim),
			})
		}
		return object
	case string:
		if !verbatim && strings.Contains(value, "{") {
			if template := parseTemplate([]byte(value)); template != nil {
				return template
			}
		}
		return literal(cty.StringVal(value))
	case json.Number:
		return literal(cty.StringVal(value.String()))
	case bool:
		return literal(cty.BoolVal(value))
	}
	return literal(cty.NullVal(cty.DynamicPseudoType))
}

func literal(value cty.Value) hclsyntax.Expression { return &hclsyntax.LiteralValueExpr{Val: value} }
