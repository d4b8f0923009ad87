package roots

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// module is the configuration in one folder, as one engine sees it.
type module struct {
	dir    string
	files  []namedFile
	locals hclsyntax.Attributes
	// variables holds the attributes of each variable block, and calls holds the attributes of each module block.
	variables, calls map[string]hclsyntax.Attributes
	resources        []string
	// backend is the backend or cloud block.
	backend *hclsyntax.Block
}

type namedFile struct {
	name string
	*file
}

type moduleKey struct {
	dir     string
	dialect hclfile.Dialect
}

// localSource finds module calls in a file that does not parse.
var localSource = regexp.MustCompile(`\bsource"?\s*[=:]\s*"(\.\.?/[^"$\n]*)"`)

func (r *repository) module(dir, engine string) *module {
	key := moduleKey{dir, hclfile.DialectOf(engine)}
	if r.modules[key] == nil {
		var files []namedFile
		for _, name := range slices.Concat(hclfile.LoadOrder(r.list(dir), key.dialect)) {
			files = append(files, namedFile{name, r.parse(name)})
		}
		r.modules[key] = newModule(dir, files...)
	}
	return r.modules[key]
}

func newModule(dir string, files ...namedFile) *module {
	m := &module{
		dir: dir, files: files, locals: hclsyntax.Attributes{},
		variables: map[string]hclsyntax.Attributes{}, calls: map[string]hclsyntax.Attributes{},
	}
	for _, f := range files {
		for _, block := range f.body.Blocks {
			m.add(block)
		}
		for _, match := range localSource.FindAllSubmatch(f.source, -1) {
			source := string(match[1])
			m.calls[source] = hclsyntax.Attributes{"source": {Expr: literal(cty.StringVal(source))}}
		}
	}
	return m
}

// add records a top-level block. Its attributes override those of an earlier block with the same name.
func (m *module) add(block *hclsyntax.Block) {
	merge := func(into map[string]hclsyntax.Attributes) {
		name := hclfile.Label(block, 0)
		if into[name] == nil {
			into[name] = hclsyntax.Attributes{}
		}
		maps.Copy(into[name], block.Body.Attributes)
	}
	switch block.Type {
	case "locals":
		maps.Copy(m.locals, block.Body.Attributes)
	case "variable":
		merge(m.variables)
	case "module":
		merge(m.calls)
	case "resource":
		m.resources = append(m.resources, hclfile.Label(block, 0)+"."+hclfile.Label(block, 1))
	case terraform:
		for _, inner := range block.Body.Blocks {
			if hclfile.IsBackend(inner) {
				m.backend = inner
			}
		}
	}
}

// declares reports whether the module has any resource or module call.
func (m *module) declares() bool { return len(m.resources)+len(m.calls) > 0 }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// source returns the path that a module call names, or "" if it is not local.
func (s scope) source(call hclsyntax.Attributes) string {
	source, _ := s.attribute(call, "source").known()
	if dir, isLocal := hclfile.LocalSource(source); isLocal || dir == "." || dir == ".." {
		return dir
	}
	return ""
}

// isRelative reports whether a path starts with "./" or "../".
func isRelative(name string) bool {
	return strings.HasPrefix(name+"/", "./") || strings.HasPrefix(name+"/", "../")
}

// callee returns where a local module source points. Terragrunt copies a unit's files over its source, so a call in
// these files may be relative to either folder.
func (s scope) callee(source string) place {
	if s.module.dir == s.workdir && s.workdir != s.root.Path &&
		!s.repo.exists(path.Join(s.workdir, source)) && s.repo.exists(path.Join(s.root.Path, source)) {
		return place{s.root.Path, source}
	}
	return place{s.module.dir, source}
}

// enter returns the scope of a called module. Its arguments are evaluated when they are needed.
func (s scope) enter(dir string, call hclsyntax.Attributes) scope {
	var caller *scope
	return s.scope(s.repo.module(dir, s.root.binary()), func(name string) (value, bool) {
		if call[name] == nil {
			return null, false
		}
		if caller == nil {
			bound := s.bind(forEach(call, "each", nil))
			caller = &bound
		}
		return caller.attribute(call, name), true
	})
}
