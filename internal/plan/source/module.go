// Package source reads a root's configuration for what a plan leaves out:
// lines, locals, lifecycle settings, the backend and the lock file.
//
// It follows references and evaluates little else, so that a merge request cannot cause much work. A value that
// cannot be read or evaluated is returned as absent or as Gap.
package source

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

// maxRepeated limits the total nodes of the modules that a walk visits more than once. If each module calls the
// next one twice, the work doubles at every level.
const maxRepeated = 20_000

// Given returns the text of a root variable, or of a member of it, as the plan has it.
type Given func(name string, keys []string) (text string, ok bool)

// Module is a root, or one call of a local module. A nil Module has nothing in it.
type Module struct {
	*folder
	repo  *repository
	given Given
	// call is the module block that leads here, and absent in the root.
	call     Value
	children map[string]*Module
}

// folder is the parsed configuration that all calls of a module share.
type folder struct {
	dir string
	top *node
	// named has the blocks and locals by how they are referred to: "var.x", "local.x", "module.x", "TYPE.NAME".
	named map[string][]*node
	// variableFiles are the .tfvars files, each named by its path.
	variableFiles []*node
	// complete is set when there is configuration, and all of it could be parsed.
	complete bool
}

type repository struct {
	fsys    fs.FS
	dialect hclfile.Dialect
	folders map[string]*folder
}

// Load reads the files that an engine loads for the root module in dir. An empty engine means OpenTofu.
// It returns nil when fsys is nil; given may be nil.
func Load(fsys fs.FS, dir, engine string, given Given) *Module {
	if fsys == nil {
		return nil
	}
	repo := &repository{fsys: fsys, dialect: hclfile.DialectOf(engine), folders: map[string]*folder{}}
	return &Module{folder: repo.folder(path.Clean(dir)), repo: repo, given: given}
}

func (r *repository) read(name string) ([]byte, bool) {
	return hclfile.Read(r.fsys, name, hclfile.MaxSize)
}

func (r *repository) parse(name string) ([]*node, bool) {
	text, ok := r.read(name)
	if !ok {
		return nil, false
	}
	return parse(name, text)
}

func (r *repository) folder(dir string) *folder {
	if r.folders[dir] != nil {
		return r.folders[dir]
	}
	files := hclfile.List(r.fsys, dir)
	primary, overrides := hclfile.LoadOrder(files, r.dialect)
	// The first setting that is found counts, so the file with the highest precedence goes first.
	slices.Reverse(overrides)
	names := slices.Concat(overrides, primary)
	complete := len(names) > 0
	var nodes []*node
	for _, name := range names {
		parsed, ok := r.parse(name)
		nodes = append(nodes, parsed...)
		complete = complete && ok
	}
	f := newFolder(dir, nodes, complete)
	f.variableFiles = r.variableFiles(files)
	entries, _ := fs.ReadDir(r.fsys, dir) // a missing folder is an empty one
	// A folder such as env/ holds the root's values, unless it has code of its own.
	for _, entry := range entries {
		if entry.IsDir() && !notValues.MatchString(entry.Name()) {
			below := hclfile.List(r.fsys, path.Join(dir, entry.Name()))
			if !slices.ContainsFunc(below, hclfile.IsConfiguration) {
				f.variableFiles = append(f.variableFiles, r.variableFiles(below)...)
			}
		}
	}
	r.folders[dir] = f
	return f
}

var notValues = regexp.MustCompile(`(?i)^(\.|(example|sample|test|doc)s?$)`)

// variableFiles parses the .tfvars files among names. It also reads UTF-16, which engines refuse, because a secret
// in such a file is still committed.
func (r *repository) variableFiles(names []string) (files []*node) {
	for _, name := range names {
		if hclfile.IsVariables(name) {
			text, _ := r.read(name)
			parsed, _ := parse(name, textfile.ToUTF8(text))
			files = append(files, &node{name: name, members: parsed})
		}
	}
	return files
}

func newFolder(dir string, nodes []*node, complete bool) *folder {
	f := &folder{dir: dir, top: &node{members: nodes}, named: map[string][]*node{}, complete: complete}
	add := func(prefix string, parent *node) {
		for _, n := range parent.members {
			f.named[prefix+"."+n.name] = append(f.named[prefix+"."+n.name], n)
		}
	}
	prefixes := map[string]string{"variable": "var", "locals": "local", "module": "module", "output": "output"}
	for _, block := range nodes {
		if prefix, ok := prefixes[block.name]; ok {
			add(prefix, block)
		} else if block.name == "resource" {
			for _, resourceType := range block.members {
				add(resourceType.name, resourceType)
			}
		}
	}
	return f
}

// Top returns the module's blocks as the members of one value.
func (m *Module) Top() Value {
	if m == nil {
		return Value{}
	}
	return Value{m, m.top}
}

// Named returns a resource ("TYPE.NAME"), "var.NAME", "local.NAME", "module.NAME" or "output.NAME".
// A local that is a list has a value for each element.
func (m *Module) Named(name string) []Value {
	if m == nil {
		return nil
	}
	return m.values(m.named[name])
}

func (m *Module) values(nodes []*node) []Value {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		values[i] = Value{m, n}
	}
	return values
}

// Child follows module calls by their names. It returns nil for a module from outside the repository.
func (m *Module) Child(calls ...string) *Module {
	for _, name := range calls {
		if m == nil {
			break
		}
		if _, loaded := m.children[name]; !loaded {
			if m.children == nil {
				m.children = map[string]*Module{}
			}
			m.children[name] = m.load(First(m.Named("module." + name)))
		}
		m = m.children[name]
	}
	return m
}

func (m *Module) load(call Value) *Module {
	from, isLocal := hclfile.LocalSource(call.Get("source").Text())
	if !isLocal {
		return nil
	}
	return &Module{folder: m.repo.folder(path.Join(m.dir, from)), repo: m.repo, call: call}
}

// All returns the module and every local module below it: each at least once,
// and once for each call as far as maxRepeated allows.
func (m *Module) All() []*Module {
	if m == nil {
		return nil
	}
	all := []*Module{m}
	seen := map[*folder]bool{m.folder: true}
	repeated := 0
	for i := 0; i < len(all); i++ {
		for _, calls := range all[i].Top().All("module") {
			for _, call := range calls.Members() {
				child := all[i].Child(call.Name())
				if child == nil || seen[child.folder] && repeated > maxRepeated {
					continue
				}
				if seen[child.folder] {
					repeated += child.top.size()
				}
				all = append(all, child)
				seen[child.folder] = true
			}
		}
	}
	return all
}

// VariableFiles returns the .tfvars files beside the module or one folder below it, each named by its path.
func (m *Module) VariableFiles() []Value {
	if m == nil {
		return nil
	}
	return m.values(m.variableFiles)
}

// file reads a single file, such as a lock file, as a module. It returns nil if the file cannot be read.
func (m *Module) file(name string) *Module {
	if m == nil {
		return nil
	}
	nodes, ok := m.repo.parse(name)
	if !ok && nodes == nil {
		return nil
	}
	return &Module{folder: newFolder(m.dir, nodes, ok), repo: m.repo}
}

func inOrder(attributes hclsyntax.Attributes) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
}
