package source

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// The parser recurses, and a stack overflow cannot be recovered from.
const (
	maxFileSize = 2 << 20
	maxNesting  = 1000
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
	// position counts from 1 in a list, and is 0 for what is no element of one.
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
	text = textfile.ToUTF8(text)
	if len(text) > maxFileSize || tooDeep(text) {
		return nil, false
	}
	if strings.HasSuffix(name, ".json") {
		expr, diags := hcljson.ParseExpression(text, name)
		if diags.HasErrors() {
			return nil, false
		}
		for _, top := range fromJSON("", Place{}, expr) {
			nodes = append(nodes, top.members...)
		}
		return nodes, true
	}
	file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	return fromBody(body), !diags.HasErrors()
}

// tooDeep overestimates how far the parser would recurse.
func tooDeep(text []byte) bool {
	depth, signs, choices := 0, 0, 0
	for _, c := range text {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(0, depth-1)
		case '!', '-':
			signs++
		case '?':
			choices++
		case ' ', '\t', '\r', '\n':
		default:
			signs = 0
		}
		if depth+signs+choices/10 > maxNesting {
			return true
		}
	}
	return false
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
			n.members = append(n.members, fromExpression(keyOf(item.KeyExpr), placeOf(item.KeyExpr.Range()), item.ValueExpr)...)
		}
	case *hclsyntax.FunctionCallExpr:
		// The objects given to such functions as merge and yamlencode stay in sight.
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

func keyOf(key hclsyntax.Expression) string {
	if word := hcl.ExprAsKeyword(key); word != "" {
		return word
	}
	if wrapper, ok := key.(*hclsyntax.ObjectConsKeyExpr); ok {
		key = wrapper.Wrapped
	}
	text, _ := constant(key)
	return text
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
	if value.Type() == cty.String && !tooDeep([]byte(scalar(value))) {
		if template, diags := hclsyntax.ParseTemplate([]byte(scalar(value)), at.File, expr.Range().Start); !diags.HasErrors() {
			n.expr = template
		}
	}
	return []*node{n}
}
