package roots

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// readers are the functions whose first argument is a path to read.
var readers = []string{
	"file", "filebase64", "fileexists", "filemd5", "filesha1", "filesha256", "filesha512",
	"filebase64sha256", "filebase64sha512", "fileset", "templatefile",
	// These exist only in Terragrunt.
	"find_in_parent_folders", "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file",
	"mark_as_read", "mark_glob_as_read", "run_cmd",
}

// site is an expression that may name a file: a call of one of the readers, or a provider attribute that takes a path.
type site struct {
	kind siteKind
	// name is the name of the function or the attribute.
	name   string
	expr   hclsyntax.Expression
	binder *binder
	// tried is true within try() or can(), which hide a failure to read.
	tried bool
}

type siteKind uint8

const (
	readerCall siteKind = iota
	// inputPath is an attribute whose path is always read. A possiblePath may be remote, or may only be written.
	inputPath
	possiblePath
	// program is the program of an external data source, which may read any file.
	program
	// command is the command of a local-exec provisioner.
	command
)

// binder is a loop around a site: for_each if iterator is set, else a for expression.
type binder struct {
	collection          hclsyntax.Expression
	iterator, key, item string
	outer               *binder
}

// bind returns a scope in which each loop variable has all of its possible values at once.
func (s scope) bind(b *binder) scope {
	if b == nil {
		return s
	}
	if s.names != nil { // A template is traced with many sets of variables.
		return s.bind(b.outer).bindOne(b)
	}
	if s.bound[b] == nil {
		s.bound[b] = s.bind(b.outer).bindOne(b).names
	}
	return scope{s.frame, s.bound[b]}
}

func (s scope) bindOne(b *binder) scope {
	collection := s.eval(b.collection)
	key, item := unknown, unknown // An empty default is often filled by a file that git ignores.
	if keys, items := collection.members(); len(keys) > 0 {
		key, item = either(keys...), either(items...)
	}
	if b.iterator == "" {
		return s.with(b.key, key).with(b.item, item)
	}
	if collection.items != nil { // for_each treats the list as a set.
		key = either(key, value{texts: item.texts})
	}
	return s.with(b.iterator, object(map[string]value{"key": key, "value": item}))
}

// forEach adds the loop of a block that has for_each.
func forEach(attributes hclsyntax.Attributes, iterator string, outer *binder) *binder {
	if attributes["for_each"] == nil {
		return outer
	}
	if named := attributes["iterator"]; named != nil {
		iterator = cmp.Or(hcl.ExprAsKeyword(named.Expr), iterator)
	}
	return &binder{collection: attributes["for_each"].Expr, iterator: iterator, outer: outer}
}

// bodySites returns the sites in the body of block. top is the top-level block that contains it.
func bodySites(top, block *hclsyntax.Block, body *hclsyntax.Body, loops *binder) (sites []site) {
	if body == nil {
		return nil
	}
	if block != nil && block.Type == "dynamic" {
		loops = forEach(body.Attributes, hclfile.Label(block, 0), loops)
	} else if block != nil && block == top {
		loops = forEach(body.Attributes, "each", loops)
	}
	for _, name := range sortedKeys(body.Attributes) {
		expr, around := body.Attributes[name].Expr, loops
		if loops != nil && loops.collection == expr {
			around = loops.outer
		}
		sites = append(sites, expressionSites(expr, around)...)
		if kind, ok := attributeKind(top, block, name); ok {
			sites = append(sites, site{kind: kind, name: name, expr: expr, binder: loops})
		}
	}
	for _, inner := range body.Blocks {
		named := inner
		if block != nil && block.Type == "dynamic" && inner.Type == "content" {
			named = &hclsyntax.Block{Type: hclfile.Label(block, 0)}
		}
		sites = append(sites, bodySites(cmp.Or(top, inner), named, inner.Body, loops)...)
	}
	return sites
}

func attributeKind(top, block *hclsyntax.Block, name string) (siteKind, bool) {
	switch {
	case top == nil || !slices.Contains([]string{"resource", "data", "ephemeral", "provider", "check"}, top.Type):
		return 0, false
	case name == "program" && hclfile.Label(top, 0) == "external":
		return program, true
	case name == "command" && block.Type == "provisioner":
		return command, true
	case name == "source_file", name == "source_dir", name == "path" && block.Type == "source_file",
		name == "filename" && block == top && top.Type == "data":
		return inputPath, true
	}
	return possiblePath, name == "path" || namesFolder(name) ||
		hasSuffix(name, "file", "files", "filename", "_path", "_paths", "script", "scripts", "playbook", "credentials")
}

// namesFolder reports whether a bare word in an attribute of this name may be a local folder.
func namesFolder(attribute string) bool {
	return attribute == "source" || hasSuffix(attribute, "chart", "context", "dir", "directory", "folder")
}

func expressionSites(expr hclsyntax.Expression, loops *binder) []site {
	finder := &siteFinder{loops: loops}
	if expr != nil {
		_ = hclsyntax.Walk(expr, finder)
	}
	return finder.sites
}

// siteFinder is an hclsyntax.Walker that collects sites. A for expression's variables exist only in its child scopes.
type siteFinder struct {
	sites []site
	loops *binder
	open  []*binder
	// tries counts the calls of try() and can() around the node.
	tries int
}

func hidesFailure(call *hclsyntax.FunctionCallExpr) bool {
	name := strings.TrimPrefix(call.Name, "core::")
	return name == "try" || name == "can"
}

func (f *siteFinder) Enter(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.ForExpr:
		f.open = append(f.open, &binder{collection: node.CollExpr, key: node.KeyVar, item: node.ValVar, outer: f.loops})
	case hclsyntax.ChildScope:
		f.loops = f.open[len(f.open)-1]
	case *hclsyntax.FunctionCallExpr:
		if name := strings.TrimPrefix(node.Name, "core::"); slices.Contains(readers, name) {
			f.sites = append(f.sites, site{readerCall, name, node, f.loops, f.tries > 0})
		} else if hidesFailure(node) {
			f.tries++
		}
	}
	return nil
}

func (f *siteFinder) Exit(node hclsyntax.Node) hcl.Diagnostics {
	switch node := node.(type) {
	case *hclsyntax.FunctionCallExpr:
		if hidesFailure(node) {
			f.tries--
		}
	case *hclsyntax.ForExpr:
		f.open = f.open[:len(f.open)-1]
	case hclsyntax.ChildScope:
		f.loops = f.loops.outer
	}
	return nil
}
