package roots

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// checkout is a placeholder for the absolute path of the repository.
const checkout = "/<checkout>"

// Fuel counts evaluation steps. A root first spends its own allowance, and then draws on a reserve that all roots
// share. So discovery ends quickly even with many costly roots.
const (
	fuelAllowance = 20_000
	fuelPerRoot   = 400_000
	fuelReserve   = 2_000_000
)

// evaluation holds the state of evaluating one root.
type evaluation struct {
	repo *repository
	root Root
	// workdir is the engine's working directory. Terragrunt runs the engine in a copy of it.
	workdir      string
	spent, depth int
	exhausted    bool
	reserve      *int
	// doubts is nil in a root's first trace, which lists the root module's variables that it uses in usedVariables.
	doubts        *doubts
	usedVariables []string
	// mergedUnknown is true once a map with unknown keys was merged over known keys.
	mergedUnknown bool
	// configs holds the loaded Terragrunt files by key, and loaded holds the same files in load order.
	configs map[string]scope
	loaded  []scope
}

func (r *repository) newEvaluation(root Root) *evaluation {
	return &evaluation{repo: r, root: root, workdir: root.Path, reserve: &r.reserve}
}

// spend uses some fuel, and reports whether the evaluation may continue.
func (r *evaluation) spend(fuel int) bool {
	if !r.exhausted && fuel > 0 {
		r.spent += fuel
		if r.spent > fuelAllowance {
			*r.reserve -= fuel
			r.exhausted = *r.reserve < 0 || r.spent > fuelPerRoot
		}
	}
	return !r.exhausted
}

// frame is one call of a module, or one Terragrunt file.
type frame struct {
	*evaluation
	module *module
	// given returns the value that is set for a variable.
	given func(name string) (value, bool)
	// isRoot is true for the module that an engine runs. Only that module has varFiles.
	isRoot   bool
	varFiles []*file
	// config is nil outside Terragrunt's files.
	config *terragruntFile
	memo   map[string]value
	bound  map[*binder]*binding
	// guessed is true once the module is known to read a path that cannot be resolved.
	guessed bool
}

// scope is a frame, and the names that loops and templates add to it.
type scope struct {
	*frame
	names *binding
}

type binding struct {
	name  string
	value value
	outer *binding
}

func (b *binding) find(name string) (value, bool) {
	for ; b != nil; b = b.outer {
		if b.name == name {
			return b.value, true
		}
	}
	return unknown, false
}

func (r *evaluation) scope(m *module, given func(name string) (value, bool)) scope {
	return scope{frame: &frame{
		evaluation: r, module: m, given: given, memo: map[string]value{}, bound: map[*binder]*binding{},
	}}
}

func (s scope) with(name string, v value) scope {
	return scope{s.frame, &binding{name, v, s.names}}
}

// templateVariables is the name under which a template's variables are bound. It cannot collide with an identifier.
const templateVariables = "{}"

// reference looks up the start of a traversal, and returns the steps that remain.
func (s scope) reference(steps hcl.Traversal) (value, hcl.Traversal) {
	name := steps.RootName()
	if v, ok := s.names.find(name); ok {
		return v, steps[1:]
	}
	if variables, ok := s.names.find(templateVariables); ok {
		return variables.field(name), steps[1:]
	}
	if len(steps) == 1 {
		return s.member(name, ""), nil
	}
	member, _ := stepKey(steps[1]).known()
	return s.member(name, member), steps[2:]
}

// member evaluates object.name, and caches the result.
func (s scope) member(object, name string) value {
	key := object + "." + name
	v, ok := s.memo[key]
	if !ok {
		s.memo[key] = unknown // This ends a cycle of references.
		v = scope{frame: s.frame}.lookUp(object, name)
		s.memo[key] = v
	}
	return v
}

func (s scope) lookUp(object, name string) value {
	switch key := object + "." + name; {
	case object == "local" && s.module.locals[name] != nil:
		return s.attribute(s.module.locals, name)
	case s.config != nil:
		return s.terragruntMember(object, name)
	case object == "var":
		return s.variable(name)
	case key == "path.module":
		return text(relative(s.workdir, s.module.dir))
	case key == "path.root":
		return text(".")
	case key == "path.cwd":
		return text(absolute(s.workdir))
	case name == "workspace" && (object == terraform || object == "tofu") && s.root.Settings.Workspace != "":
		return text(s.root.Settings.Workspace)
	default:
		return unknownFrom(key)
	}
}

func (s scope) variable(name string) value {
	declared := s.module.variables[name]
	v, given := s.given(name)
	switch {
	case declared["default"] != nil && (!given || v.absent):
		if fallback := s.attribute(declared, "default"); given {
			v = v.orElse(fallback)
		} else {
			v = fallback
		}
	case !given:
		v = unknownFrom("var." + name)
	}
	if s.isRoot {
		v = s.orPassed(name, v)
	}
	if declared["type"] != nil {
		return s.withDefaults(v, declared["type"].Expr)
	}
	return v
}

// withDefaults fills in the optional attributes that a type constraint has defaults for.
func (s scope) withDefaults(v value, constraint hclsyntax.Expression) value {
	call, ok := constraint.(*hclsyntax.FunctionCallExpr)
	if !ok || len(call.Args) == 0 || !s.spend(1+v.size/4) {
		return v
	}
	if call.Name == "optional" {
		if len(call.Args) > 1 && v.absent {
			v = v.orElse(s.eval(call.Args[1]))
		}
		return s.withDefaults(v, call.Args[0])
	}
	filled := value{texts: v.texts, loose: v.loose, absent: v.absent, open: v.open, items: v.items[:0:0]}
	for _, item := range v.items {
		filled.items = append(filled.items, s.withDefaults(item, call.Args[0]))
	}
	if v.fields != nil {
		filled.fields = map[string]value{}
		if attributes, ok := call.Args[0].(*hclsyntax.ObjectConsExpr); ok {
			for _, item := range attributes.Items {
				name, _ := s.eval(item.KeyExpr).known()
				filled.fields[name] = s.withDefaults(v.field(name), item.ValueExpr)
			}
		} else {
			for _, key := range v.keys() {
				filled.fields[key] = s.withDefaults(v.fields[key], call.Args[0])
			}
		}
	}
	filled = measured(filled)
	if call.Name == "set" {
		return toSet(filled)
	}
	return filled
}

// place is the path rel, relative to the folder dir of the repository.
type place struct{ dir, rel string }

// places returns where a path may point when it is opened in this scope. It returns nothing for an absolute path
// outside the checkout, or a path in a home directory.
func (s scope) places(name string) []place {
	if rest, ok := strings.CutPrefix(name, checkout); ok {
		return []place{{".", "." + rest}}
	}
	if name == "" || path.IsAbs(name) || strings.HasPrefix(name, "~") {
		return nil
	}
	if s.config != nil {
		both := []place{{path.Dir(s.config.path), name}, {s.config.dir, name}}
		for _, at := range both {
			if s.repo.exists(path.Join(at.dir, at.rel)) {
				return []place{at}
			}
		}
		return both
	}
	if s.workdir != s.root.Path && filepath.IsLocal(name) { // Terragrunt copies the unit over its source.
		return []place{{s.root.Path, name}, {s.workdir, name}}
	}
	return []place{{s.workdir, name}}
}

// locate returns the existing path that name points to, relative to the top of the repository, or "".
func (s scope) locate(name string) string {
	for _, at := range s.places(name) {
		s.spend(4 + len(name)/16)
		if resolved, _ := s.repo.resolve(at); s.repo.exists(resolved) {
			return resolved
		}
	}
	return ""
}

func absolute(name string) string { return path.Join(checkout, name) }

func relative(from, to string) string {
	rel, _ := filepath.Rel(absolute(from), absolute(to))
	return cmp.Or(filepath.ToSlash(rel), ".")
}
