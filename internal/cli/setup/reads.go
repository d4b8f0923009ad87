package setup

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

var (
	// readers are the HCL functions that fail if their file is missing.
	readers = []string{
		"file", "filebase64", "filemd5", "filesha1", "filesha256", "filesha512",
		"filebase64sha256", "filebase64sha512", "templatefile",
	}
	// guards are the HCL functions that make a file optional.
	guards = []string{"try", "can", "fileexists"}
)

// bodies returns the files of a module.
func (n needs) bodies(module *source.Module) map[string]hcl.Body {
	bodies := map[string]hcl.Body{}
	for _, block := range module.Top().Members() {
		if name := block.Place().File; bodies[name] == nil {
			data, _ := fs.ReadFile(n.tree, name) // The module was read from it.
			bodies[name] = hclfile.Body(name, data)
		}
	}
	return bodies
}

// withDefault returns the root's variables that have a default, even if it is null or empty.
func (n needs) withDefault() map[string]bool {
	optional := map[string]bool{}
	variables := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "variable", LabelNames: []string{"name"}}}}
	defaults := &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "default"}}}
	for _, body := range n.bodies(n.module) {
		content, _, _ := body.PartialContent(variables)
		for _, variable := range content.Blocks {
			if inner, _, _ := variable.Body.PartialContent(defaults); len(inner.Attributes) > 0 {
				optional[variable.Labels[0]] = true
			}
		}
	}
	return optional
}

// assigned returns the variables that a .tfvars file sets.
func assigned(name string, data []byte) hcl.Attributes {
	attributes, _ := hclfile.Body(name, data).JustAttributes()
	return attributes
}

// filesRead lists the files that a root and its local modules must be able to read, where their paths can be worked
// out from the source. A relative path starts from the root.
func (n needs) filesRead() (names []string) {
	for _, module := range n.module.All() {
		for name, body := range n.bodies(module) {
			if native, ok := body.(*hclsyntax.Body); ok {
				dir, _ := filepath.Rel(n.root.Path, path.Dir(name)) // Both start from the top.
				names = append(names, pathReader{n, module, filepath.ToSlash(dir)}.inBody(native)...)
			}
		}
	}
	return names
}

// pathReader works out paths in a module, whose folder is dir as seen from the root.
type pathReader struct {
	needs  needs
	module *source.Module
	dir    string
}

func (r pathReader) inBody(body *hclsyntax.Body) (names []string) {
	for _, attribute := range body.Attributes {
		var found []string
		guarded := false
		_ = hclsyntax.VisitAll(attribute.Expr, func(node hclsyntax.Node) hcl.Diagnostics {
			if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) > 0 {
				guarded = guarded || slices.Contains(guards, call.Name)
				name := r.text(call.Args[0])
				if slices.Contains(readers, call.Name) && name != "" && source.Known(name) {
					found = append(found, name)
				}
			}
			return nil
		})
		if !guarded {
			names = append(names, found...)
		}
	}
	for _, block := range body.Blocks {
		names = append(names, r.inBody(block.Body)...)
	}
	return names
}

// text returns the value of a string expression, with source.Gap for each part that it cannot work out.
func (r pathReader) text(expr hclsyntax.Expression) string {
	switch expr := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return constant(expr)
	case *hclsyntax.TemplateWrapExpr:
		return r.text(expr.Wrapped)
	case *hclsyntax.TemplateExpr:
		var whole strings.Builder
		for _, part := range expr.Parts {
			whole.WriteString(r.text(part))
		}
		return whole.String()
	case *hclsyntax.FunctionCallExpr:
		if len(expr.Args) == 1 && (expr.Name == "pathexpand" || expr.Name == "abspath") {
			return r.text(expr.Args[0])
		}
	case *hclsyntax.ScopeTraversalExpr:
		if member, ok := expr.Traversal[len(expr.Traversal)-1].(hcl.TraverseAttr); ok && len(expr.Traversal) == 2 {
			return r.reference(expr.Traversal.RootName() + "." + member.Name)
		}
	}
	return source.Gap
}

func (r pathReader) reference(name string) string {
	switch name {
	case "path.module":
		return r.dir
	case "path.root", "path.cwd":
		return "."
	}
	written := source.First(r.module.Named(name))
	variable, isVariable := strings.CutPrefix(name, "var.")
	if !isVariable {
		return cmp.Or(written.Text(), source.Gap)
	}
	if r.module != r.needs.module {
		return source.Gap
	}
	text := cmp.Or(r.needs.repo.Env["TF_VAR_"+variable], written.Text("default"))
	for _, file := range r.needs.variableFiles() {
		data, _ := r.needs.read(file)
		if given := assigned(file, data)[variable]; given != nil {
			text = constant(given.Expr)
		}
	}
	return cmp.Or(text, source.Gap)
}

func constant(expr hcl.Expression) string {
	if value, problems := expr.Value(nil); !problems.HasErrors() && value.Type() == cty.String && !value.IsNull() {
		return value.AsString()
	}
	return source.Gap
}
