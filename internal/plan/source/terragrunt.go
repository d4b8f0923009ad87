package source

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

const terragruntFile = "terragrunt.hcl"

// Terragrunt returns the root's terragrunt.hcl and the files that it includes, and whether all of them could be
// read. It returns no files for a root module that does not use Terragrunt.
func (m *Module) Terragrunt() (files []Value, complete bool) {
	if m == nil {
		return nil, true
	}
	unit := m.file(path.Join(m.dir, terragruntFile))
	if unit == nil {
		return nil, true
	}
	files = []Value{unit.Top()}
	complete = unit.complete
	for _, include := range unit.Top().All("include") {
		if !include.Get("path").Exists() {
			include = First(include.Members())
		}
		name := include.Text("path")
		if !path.IsAbs(name) {
			name = path.Join("/", m.dir, name)
		}
		parent := m.file(path.Clean(name)[1:])
		complete = complete && parent != nil && parent.complete
		if parent != nil {
			files = append(files, parent.Top())
		}
	}
	return files, complete
}

// terragruntBackend returns the backend that Terragrunt sets. If it finds no backend, unseen says whether
// Terragrunt may set one in code that cannot be read.
func (m *Module) terragruntBackend() (backend Backend, unseen bool) {
	files, complete := m.Terragrunt()
	unseen = !complete || slices.Contains(strings.Split(m.dir, "/"), ".terragrunt-cache")
	for _, file := range files {
		if state := file.Get("remote_state"); state.Exists() {
			if kind := state.Text("backend"); Known(kind) {
				return Backend{kind, state.Get("config"), state.Place()}, true
			}
			return Backend{}, true
		}
		unseen = unseen || file.Get("terraform", "source").Exists()
		for _, generate := range file.All("generate") {
			contents := First(generate.Members()).Text("contents")
			nodes, ok := parse("", []byte(contents))
			ok = ok && contents != ""
			if backend := declaredBackend(Value{file.module, &node{members: nodes}}); ok && backend.Type != "" {
				backend.Place = generate.Place()
				return backend, true
			}
			unseen = unseen || !ok
		}
	}
	return Backend{}, unseen
}

// terragruntPath evaluates the functions that are used in include paths. In the result, / is the repository's top.
func (m *Module) terragruntPath(call *hclsyntax.FunctionCallExpr) string {
	switch call.Name {
	case "get_repo_root":
		return "/"
	case "get_terragrunt_dir":
		return path.Join("/", m.dir)
	case "find_in_parent_folders":
		name := terragruntFile
		if len(call.Args) > 0 {
			name, _ = hclfile.Literal(call.Args[0])
		}
		for dir := m.dir; name != "" && dir != path.Dir(dir); {
			dir = path.Dir(dir)
			if _, err := fs.Stat(m.repo.fsys, path.Join(dir, name)); err == nil {
				return path.Join("/", dir, name)
			}
		}
	}
	return Gap
}
