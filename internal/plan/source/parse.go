package source

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Place is a line of a file. The zero value stands for an unknown place.
type Place struct {
	// File is a path from the repository's top.
	File string
	Line int
}

func placeOf(r hcl.Range) Place { return Place{r.Filename, r.Start.Line} }

// node is configuration in the shape of the JSON syntax: a block's labels nest,
// blocks and objects are alike, and a list repeats its name for each element.
type node struct {
	name  string
	place Place
	// lastLine is where it ends.
	lastLine int
	// position is the node's position in a list, from 1. It is 0 if the node is not an element of a list.
	position int
	// expr is nil for a block or an object.
	expr    hclsyntax.Expression
	members []*node
}

func (n *node) size() int {
	size := 1
	for _, member := range n.members {
		size += member.size()
	}
	return size
}

// parse returns what can be read of a file, and whether that is all of it.
func parse(name string, text []byte) (nodes []*node, ok bool) {
	if hclfile.IsJSON(name) {
		expr := hclfile.ParseJSON(name, text)
		if expr == nil {
			return nil, false
		}
		for _, top := range fromJSON("", Place{}, expr) {
			nodes = append(nodes, top.members...)
		}
		return nodes, true
	}
	body, err := hclfile.Parse(name, text, hclfile.Thorough)
	return fromBody(body), err == nil
}

func fromBody(body *hclsyntax.Body) (nodes []*node) {
	if body == nil {
		return nil
	}
	for _, attribute := range inOrder(body.Attributes) {
		nodes = append(nodes, fromExpression(attribute.Name, placeOf(attribute.SrcRange), attribute.Expr)...)
	}
	for _, block := range body.Blocks {
		names, members := append([]string{block.Type}, block.Labels...), fromBody(block.Body)
		if block.Type == "dynamic" && len(block.Labels) == 1 {
			names, members = block.Labels, withContent(members)
		}
		for i := len(names) - 1; i >= 0; i-- {
			members = []*node{{
				name: names[i], place: placeOf(block.TypeRange), lastLine: block.Range().End.Line, members: members,
			}}
		}
		nodes = append(nodes, members...)
	}
	return nodes
}

// withContent makes a dynamic block look like the blocks that it stands for.
func withContent(members []*node) (flat []*node) {
	for _, member := range members {
		if member.name == "content" {
			flat = append(flat, member.members...)
		} else {
			flat = append(flat, member)
		}
	}
	return flat
}

func fromExpression(name string, at Place, expr hclsyntax.Expression) (nodes []*node) {
	if expr == nil {
		return nil
	}
	n := &node{name: name, place: at, lastLine: expr.Range().End.Line}
	switch expr := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		for _, element := range expr.Exprs {
			nodes = append(nodes, fromExpression(name, placeOf(element.Range()), element)...)
		}
		return numbered(nodes)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range expr.Items {
			key := hclfile.Key(item.KeyExpr)
			n.members = append(n.members, fromExpression(key, placeOf(item.KeyExpr.Range()), item.ValueExpr)...)
		}
	case *hclsyntax.FunctionCallExpr:
		// Objects that are passed to functions such as merge and yamlencode stay visible as members.
		n.expr = expr
		for _, argument := range expr.Args {
			for _, given := range fromExpression(name, at, argument) {
				n.members = append(n.members, given.members...)
			}
		}
	default:
		n.expr = expr
	}
	return []*node{n}
}

func numbered(elements []*node) []*node {
	for i, element := range elements {
		element.position = i + 1
	}
	return elements
}

func fromJSON(name string, at Place, expr hcl.Expression) (nodes []*node) {
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		for _, element := range elements {
			nodes = append(nodes, fromJSON(name, placeOf(element.Range()), element)...)
		}
		return numbered(nodes)
	}
	n := &node{name: name, place: at, lastLine: expr.Range().End.Line}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		for _, pair := range pairs {
			if key, _ := pair.Key.Value(nil); scalar(key) != "//" {
				n.members = append(n.members, fromJSON(scalar(key), placeOf(pair.Key.Range()), pair.Value)...)
			}
		}
		return []*node{n}
	}
	value, _ := expr.Value(nil)
	n.expr = &hclsyntax.LiteralValueExpr{Val: value, SrcRange: expr.Range()}
	if value.Type() == cty.String {
		template := hclfile.ParseTemplate(at.File, []byte(scalar(value)), expr.Range().Start, hclfile.Thorough)
		if template != nil {
			n.expr = template
		}
	}
	return []*node{n}
}
