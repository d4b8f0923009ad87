package source

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// ProgramKind says how a root runs a program.
type ProgramKind string

// The kinds of program.
const (
	External       ProgramKind = "external"
	Provisioner    ProgramKind = "provisioner"
	RunCmd         ProgramKind = "run_cmd"
	TerragruntHook ProgramKind = "hook"
)

// Program is a place where a root's code runs a program of its own choice.
type Program struct {
	Kind ProgramKind
	// Name is an address such as "data.external.hash", a provisioner's resource, or a hook's label.
	Name  string
	Place Place
	// Identity is equal for two programs of one folder that are written alike, whatever their lines and comments.
	Identity string
}

// Programs returns the programs of the root module, its local modules and its Terragrunt files, without duplicates.
func (m *Module) Programs() []Program {
	var programs []Program
	seen := map[Place]bool{}
	add := func(kind ProgramKind, name string, place Place, shape string) {
		if !seen[place] {
			seen[place] = true
			identity := fmt.Sprintln(kind, path.Dir(place.File), name, shape)
			programs = append(programs, Program{kind, name, place, identity})
		}
	}
	for _, module := range m.All() {
		top := module.Top()
		for _, scope := range append(membersOf(top.All("check")), top) {
			for _, data := range membersOf(scope.All("data", "external")) {
				add(External, "data.external."+data.Name(), data.Place(), data.node.shape())
			}
		}
		for _, resourceType := range membersOf(top.All("resource")) {
			for _, resource := range resourceType.Members() {
				for _, p := range resource.All("provisioner") {
					add(Provisioner, resourceType.Name()+"."+resource.Name(), p.Place(), p.node.shape())
				}
			}
		}
	}
	files, _ := m.Terragrunt()
	for _, file := range files {
		for _, call := range file.node.calls("run_cmd") {
			add(RunCmd, call.Name, placeOf(call.Range()), shapeOf(call))
		}
		for _, moment := range []string{"before_hook", "after_hook", "error_hook"} {
			for _, hook := range membersOf(file.All("terraform", moment)) {
				add(TerragruntHook, hook.Name(), hook.Place(), hook.node.shape())
			}
		}
	}
	return programs
}

func membersOf(blocks []Value) (members []Value) {
	for _, block := range blocks {
		members = append(members, block.Members()...)
	}
	return members
}

// calls returns the calls of a function within n.
func (n *node) calls(function string) (calls []*hclsyntax.FunctionCallExpr) {
	if n.expr != nil {
		eachPart(n.expr, func(part hclsyntax.Node) {
			if call, ok := part.(*hclsyntax.FunctionCallExpr); ok && call.Name == function {
				calls = append(calls, call)
			}
		})
		return calls
	}
	for _, member := range n.members {
		calls = append(calls, member.calls(function)...)
	}
	return calls
}

// shape returns n as a text that does not depend on its layout or comments.
func (n *node) shape() string {
	if n.expr != nil {
		return n.name + "=" + shapeOf(n.expr)
	}
	var text strings.Builder
	for _, member := range n.members {
		text.WriteString(member.shape() + ";")
	}
	return n.name + "{" + text.String() + "}"
}

func shapeOf(expr hclsyntax.Expression) string {
	var text strings.Builder
	eachPart(expr, func(part hclsyntax.Node) {
		switch part := part.(type) {
		case *hclsyntax.LiteralValueExpr:
			fmt.Fprintf(&text, "%q ", scalar(part.Val))
		case *hclsyntax.ScopeTraversalExpr:
			fmt.Fprintf(&text, "%q ", keysOf(part.Traversal, nil))
		case *hclsyntax.RelativeTraversalExpr:
			fmt.Fprintf(&text, ".%q ", keysOf(part.Traversal, nil))
		case *hclsyntax.FunctionCallExpr:
			fmt.Fprintf(&text, "%s() ", part.Name)
		default:
			fmt.Fprintf(&text, "%T ", part)
		}
	})
	return text.String()
}

func eachPart(expr hclsyntax.Expression, see func(hclsyntax.Node)) {
	_ = hclsyntax.VisitAll(expr, func(part hclsyntax.Node) hcl.Diagnostics { // no visit fails
		see(part)
		return nil
	})
}

// Providers returns the providers that the root module and its local modules require, or use without naming their
// source. The keys are ProviderName values.
func (m *Module) Providers() map[string]Place {
	providers := map[string]Place{}
	for name, versions := range m.Required() {
		providers[name] = versions[0].Place
	}
	required := slices.Collect(maps.Keys(providers))
	for _, module := range m.All() {
		top := module.Top()
		for _, used := range membersOf(slices.Concat(top.All("resource"), top.All("data"), top.All("ephemeral"))) {
			local, _, _ := strings.Cut(used.Name(), "_")
			named := slices.ContainsFunc(required, func(name string) bool { return path.Base(name) == local })
			if _, listed := providers[ProviderName(local)]; !named && !listed && local != "terraform" {
				providers[ProviderName(local)] = used.Place()
			}
		}
	}
	return providers
}
