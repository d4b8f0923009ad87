package roots

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// unit is a folder in which Terragrunt runs an engine. It has the scope of its terragrunt.hcl.
type unit struct{ scope }

// unit loads the file at name as the unit in dir. For a stack's template, the file is outside dir.
func (r *evaluation) unit(dir, name string, values value) unit {
	if own := path.Join(dir, valuesFile); r.repo.exists(own) {
		values = r.readVariables(own)
	} else if values.isNull() {
		values = unknown
	}
	// The first file always loads. When the fuel is used up, it is used in place of a stack's later files.
	s, ok := r.load(terragruntFile{path: name, dir: dir, original: dir, values: values})
	if !ok {
		s = r.loaded[0]
	}
	return unit{s}
}

// sources returns what terraform.source may be, or nothing if it is not set.
func (u unit) sources() []string {
	return sets.Remove(u.merged(terraform).fields["source"].strings(), "")
}

// localSource returns the absolute path that a source names, or "" for a remote one.
func (s scope) localSource(source string) string {
	source, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(source, "file::"), "file://"), "?")
	first, _, _ := strings.Cut(source, "/")
	if isRelative(source) || path.IsAbs(source) || !hasHole(first) && s.repo.exists(path.Join(s.config.dir, first)) {
		return path.Clean(s.abspath(source))
	}
	return ""
}

// rootModules returns the module that the engine runs for each possible source. If the source is remote or unknown, the
// module has only the files that the unit adds.
func (u unit) rootModules() (modules []rootModule) {
	var dirs []string
	for _, source := range u.sources() {
		if local := u.localSource(source); local != "" && !hasHole(local) {
			dirs = append(dirs, cmp.Or(u.locate(local), u.config.dir))
		}
	}
	if len(dirs) == 0 {
		dirs = []string{u.config.dir}
		if copied := u.repo.downloaded[""]; copied != "" && len(u.sources()) > 0 {
			dirs = []string{copied}
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		modules = append(modules, u.rootModuleIn(dir))
	}
	return modules
}

// rootModuleIn builds the module for the source in dir. The unit's files override the source's files, and generated
// files override both.
func (u unit) rootModuleIn(dir string) rootModule {
	files := map[string]namedFile{}
	for _, from := range []string{dir, path.Dir(u.config.path)} {
		for _, f := range u.repo.module(from, u.root.binary()).files {
			files[path.Base(f.name)] = f
		}
	}
	varFiles := u.variableFiles(slices.Compact([]string{dir, u.config.dir})...)
	generate := u.merged("generate")
	for _, label := range generate.keys() {
		block := generate.fields[label]
		name, _ := block.field("path").known()
		name = path.Clean(name)
		_, exists := files[name]
		switch {
		case block.field("disable").is("true"), exists && block.field("if_exists").is("skip"):
		case hclfile.IsConfiguration(name):
			files[name] = namedFile{"the generated " + name, u.generated(name, block.field("contents"))}
		case hclfile.IsVariables(name):
			varFiles = append(varFiles, u.generated(name, block.field("contents")))
		}
	}
	for _, name := range u.arguments().fields["var_files"].texts {
		if found := u.locate(u.abspath(name)); hclfile.IsVariables(found) {
			varFiles = append(varFiles, u.repo.parse(found))
		}
	}
	var loaded []namedFile
	for _, name := range slices.Concat(hclfile.LoadOrder(sortedKeys(files), hclfile.OpenTofu)) {
		loaded = append(loaded, files[name])
		u.spend(len(files[name].body.Blocks))
	}
	u.workdir = dir
	return u.newRootModule(newModule(dir, loaded...), varFiles, u.merged("inputs"))
}

// generated parses the contents of a generate block, which may have holes.
func (u unit) generated(name string, contents value) *file {
	if len(contents.texts) == 0 {
		return &file{body: unreadable.body}
	}
	source := slices.MaxFunc(contents.texts, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	key := fileKey{source, grammarOf(name)}
	if u.repo.generated[key] == nil {
		if !u.spend(len(source) / 2) {
			return &file{body: unreadable.body}
		}
		f := parseSource([]byte(source), key.grammar)
		if f.broken && hasHole(source) { // A hole outside quotes parses as a name.
			f = parseSource([]byte(strings.NewReplacer(holeStart, "_", holeEnd, "").Replace(source)), key.grammar)
		}
		f.broken = false // The file may be valid once its holes are filled.
		u.repo.generated[key] = f
	}
	return u.repo.generated[key]
}

// arguments collects the texts in hooks and extra_arguments, as a map with the keys "var_files" and "others".
func (u unit) arguments() value {
	var varFiles, others []value
	for _, layer := range u.layers() {
		for _, settings := range hclfile.Blocks(layer.config.body, terraform) {
			for _, block := range settings.Body.Blocks {
				layer.body(block.Body).leaves("", func(key, argument string) {
					if file, ok := strings.CutPrefix(strings.TrimLeft(argument, "-"), "var-file="); ok {
						varFiles = append(varFiles, text(file))
					} else if strings.HasSuffix(key, "var_files") {
						varFiles = append(varFiles, text(argument))
					} else {
						others = append(others, text(argument[strings.LastIndex(argument, "=")+1:]))
					}
				})
			}
		}
	}
	return object(map[string]value{"var_files": either(varFiles...), "others": list(others)})
}

// dependencyAt returns the folder of the unit that a config_path names, or "" if the path cannot be resolved.
func (u unit) dependencyAt(name string) (dir string) {
	if at := u.places(name); len(at) > 0 && !hasHole(name) {
		dir, _ = u.repo.resolve(at[0])
	}
	if hasSuffix(dir, ".hcl", ".hcl.json") {
		return path.Dir(dir)
	}
	return dir
}

// dependencies returns the units that this unit depends on, the dependencies that have mock outputs, and the paths that
// could not be resolved.
func (u unit) dependencies() (all, mocked, unresolved []string) {
	add := func(paths value, mocks bool) {
		for _, name := range u.fromUnit(paths).texts {
			dir := u.dependencyAt(name)
			if dir == "" {
				unresolved = append(unresolved, name)
				continue
			}
			all = append(all, dir)
			if mocks {
				mocked = append(mocked, dir)
			}
		}
	}
	blocks := map[string]value{}
	for _, layer := range u.layers() {
		add(either(layer.section("dependencies").field("paths").elements()...), false)
		// A deep merge takes a block's attributes from several files.
		for label, block := range layer.section("dependency").fields {
			blocks[label] = merge(blocks[label], block)
		}
	}
	for _, label := range sortedKeys(blocks) {
		if block := blocks[label]; !block.field("enabled").is("false") {
			add(block.field("config_path"), !block.field("mock_outputs").isNull())
		}
	}
	// The dependency blocks in a file of read_terragrunt_config count too, with their mocks.
	for _, other := range slices.Clone(u.loaded) {
		if !other.config.included && other.frame != u.frame && path.Base(other.config.path) != unitFile {
			for _, block := range other.section("dependency").elements() {
				add(other.fromUnit(block.field("config_path")), !block.field("mock_outputs").isNull())
			}
		}
	}
	return all, mocked, unresolved
}

// isParentOnly reports whether the file has nothing to run, which means that it exists only to be included.
func (u unit) isParentOnly(t rootModule) bool {
	return !u.config.broken && len(hclfile.Blocks(u.config.body, "include")) == 0 && len(u.sources()) == 0 &&
		!t.module.declares() && len(u.repo.module(u.config.dir, "").files) == 0
}

// isTemplate reports whether a Terragrunt file needs the values that a stack gives.
func (r *repository) isTemplate(name string) (found bool) {
	if r.exists(path.Join(path.Dir(name), valuesFile)) {
		return false
	}
	var visit func(body *hclsyntax.Body)
	visit = func(body *hclsyntax.Body) {
		for _, attribute := range body.Attributes {
			for _, traversal := range attribute.Expr.Variables() {
				found = found || traversal.RootName() == "values"
			}
		}
		for _, block := range body.Blocks {
			if block.Body != nil {
				visit(block.Body)
			}
		}
	}
	visit(r.parse(name).body)
	return found
}
