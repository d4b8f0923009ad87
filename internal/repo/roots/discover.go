package roots

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Options are the optional inputs of discovery. The zero value is valid.
type Options struct {
	// Watch returns more globs whose files affect a root, such as the files that its hooks read. Like the globs of the
	// `watch` setting, they are relative to the root or to the top of the repository.
	Watch func(settings config.Root) []string
	// Repository is the repository's path on the Git host. It identifies the states that the Git host stores for it.
	Repository string
	// Environment, unless nil, returns the same key for roots that get the same environment variables.
	Environment func(root Root) string
	// Passed, unless nil, returns what the environment passes to a root's engine.
	Passed func(id config.RootID) config.Passed
	// PlacedVariables maps each var file that is added to a checkout to the names of the variables that it sets.
	PlacedVariables map[string][]string
	// Cache keeps parsed files by blob ID. Blobs maps each path in the tree to its blob ID.
	Cache *Cache
	Blobs map[string]string
}

// Discover returns the root modules, sorted by path and name. They are Terragrunt's units and stacks, and the folders
// of configuration that nothing calls as a module. Files that cannot be read or parsed are skipped, since the engine
// will report them.
func Discover(fsys fs.FS, project config.Project) []Root { return Options{}.Discover(fsys, project) }

// Discover is the package's Discover, with options.
func (o Options) Discover(fsys fs.FS, project config.Project) []Root {
	d := &discovery{
		repository: newRepository(fsys, o), project: project,
		used: map[string]bool{}, copied: map[string]bool{},
	}
	d.indexTree().ignores = config.Project{Ignore: project.Ignore}.Ignores
	// Terragrunt's roots come first, because they show which folders are only its modules.
	found := d.withoutSubmoduleRoots(slices.Concat(d.terragruntRoots(), d.plainRoots(), d.withoutCode()))
	slices.SortFunc(found, func(a, b Root) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name))
	})
	found = slices.DeleteFunc(found, func(root Root) bool {
		return project.Ignores(root.Path) || project.LeavesOut(root.Path)
	})
	nameDependencies(found)
	order := newGraph(found)
	o.orderByRemoteState(order)
	orderByGroup(order)
	return found
}

// discovery decides which folders of configuration are roots.
type discovery struct {
	*repository
	project config.Project
	// used holds the folders that Terragrunt's roots use as a module, a parent or a template.
	used map[string]bool
	// copied holds the files that other folders link to, or generate their own files from.
	copied map[string]bool
	// hasUnits is true if the repository has at least one Terragrunt root.
	hasUnits bool
}

// listed reports whether the project lists the folder by its exact path. A glob does not count.
func (d *discovery) listed(dir string) bool {
	return slices.ContainsFunc(d.project.Roots, func(root config.Root) bool {
		return !root.Implied && path.Clean(root.Path) == dir
	})
}

// dirsWith returns, in order, the folders that hold a file which matches.
func (d *discovery) dirsWith(matches func(name string) bool) (dirs []string) {
	for dir, names := range d.index.files.byDir {
		if slices.ContainsFunc(names, matches) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// rootsIn returns the settings of each root in the given folders.
func (d *discovery) rootsIn(dirs []string) (all []config.Root) {
	for _, dir := range dirs {
		all = append(all, d.project.RootsIn(dir)...)
	}
	return all
}

func (d *discovery) tracer(settings config.Root, engine string) *tracer {
	dir := settings.Path
	root := Root{Name: cmp.Or(settings.Name, dir), Path: dir, Settings: settings}
	root.Engine = engine
	d.choosePrograms(&root)
	t := d.newTracer(root)
	t.reads.ofSiblings = map[string]bool{}
	for _, sibling := range d.project.RootsIn(dir) {
		if sibling.Name != settings.Name {
			for _, name := range slices.Concat(sibling.VarFiles, sibling.BackendConfig) {
				t.reads.ofSiblings[path.Join(dir, name)] = true
			}
		}
	}
	return t
}

// lockedEngine returns the engine whose registry the lock file in dir names, or "".
func (r *repository) lockedEngine(dir string) string {
	engine := ""
	for _, block := range r.parse(path.Join(dir, lockFile)).body.Blocks {
		switch host, _, _ := strings.Cut(hclfile.Label(block, 0), "/"); host {
		case "registry.opentofu.org":
			return "tofu"
		case "registry.terraform.io":
			engine = terraform
		}
	}
	return engine
}

func (d *discovery) terragruntRoots() (found []Root) {
	stacks := d.dirsWith(func(name string) bool { return path.Base(name) == stackFile })
	dirs := d.dirsWith(func(name string) bool {
		return path.Base(name) == stackFile || strings.TrimSuffix(path.Base(name), ".json") == unitFile
	})
	parents := map[string]bool{}
	for _, settings := range d.rootsIn(dirs) {
		dir, engine := settings.Path, settings.Engine
		if engine != "" && engine != terragrunt && slices.ContainsFunc(d.list(dir), hclfile.IsConfiguration) {
			continue // The settings say to run it without Terragrunt.
		}
		t := d.tracer(settings, terragrunt)
		name := d.unitFileIn(dir)
		runs := true
		if _, isStack := slices.BinarySearch(stacks, dir); isStack {
			name = path.Join(dir, stackFile)
			t.stackRoot()
		} else {
			runs = t.unitRoot()
		}
		root := t.finish()
		for _, parent := range t.parents {
			if isCode(strings.TrimSuffix(parent, ".json")) && parent != name {
				parents[path.Dir(parent)] = true
			}
		}
		for module := range root.reads.modules {
			d.used[module] = true
			parents[module] = parents[module] || module != dir && isLibrary(module)
		}
		for _, module := range t.published {
			d.used[module] = true
		}
		for file := range root.reads.files {
			d.copied[file] = true
		}
		inCatalog := len(stacks) > 0 && hasFolderNamed(dir, "catalog", "units")
		isTemplate := d.isTemplate(name) || inCatalog && !d.exists(path.Join(dir, valuesFile))
		if runs && !isTemplate || d.listed(dir) {
			found = append(found, root)
		}
	}
	found = slices.DeleteFunc(found, func(root Root) bool { return parents[root.Path] && !d.listed(root.Path) })
	for _, root := range found {
		d.index.roots[root.Path] = true
		d.hasUnits = true
	}
	return found
}

func (d *discovery) plainRoots() (found []Root) {
	for _, link := range d.index.links.all {
		if target, _ := d.resolve(place{".", link}); path.Dir(target) != path.Dir(link) {
			d.copied[target] = true
		}
	}
	projects := d.terraspaceProjects()
	dirs := d.dirsWith(hclfile.IsConfiguration)
	called := d.calledModules(dirs)
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		if project, stack := terraspacePart(projects, dir); project != "" {
			return !stack
		}
		return d.index.roots[dir] || (called[dir] || d.used[dir] || d.isSupport(dir)) && !d.listed(dir)
	})
	for _, dir := range dirs {
		d.index.roots[dir] = true
	}
	for _, settings := range d.rootsIn(dirs) {
		t := d.tracer(settings, "")
		if project, _ := terraspacePart(projects, settings.Path); project != "" {
			t.terraspaceRoot(project)
		} else if t.root.Engine == terragrunt {
			t.unitRoot()
		} else {
			t.plainRoot()
		}
		found = append(found, t.finish())
	}
	return found
}

func (t *tracer) plainRoot() {
	m := t.plain()
	t.noteState(m.scope, null)
	t.module(m.scope, nil)
	t.traceDoubts(func() { t.module(t.plain().scope, nil) })
}

// calledModules returns the folders that the given folders call as modules. It leaves out a cycle of calls that no
// other folder leads to, so that those folders are planned and the engine reports the cycle.
func (d *discovery) calledModules(dirs []string) map[string]bool {
	calls, called := map[string][]string{}, map[string]bool{}
	for _, dir := range dirs {
		for _, callee := range d.callees(dir) {
			// A folder with its own backend stays a root when only an example, a test or an ignored folder calls it.
			if !d.project.Ignores(dir) && !isExampleOrTest(dir) || d.module(callee, "").backend == nil {
				calls[dir] = append(calls[dir], callee)
				called[callee] = true
			}
		}
	}
	reached := map[string]bool{}
	pending := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return called[dir] })
	for ; len(pending) > 0; pending = pending[1:] {
		for _, callee := range calls[pending[0]] {
			if !reached[callee] {
				reached[callee] = true
				pending = append(pending, callee)
			}
		}
	}
	return reached
}

// callees returns the other folders that dir calls as modules, under either engine.
func (r *repository) callees(dir string) (callees []string) {
	for _, engine := range []string{"", terraform} {
		m := r.newEvaluation(Root{Path: dir, Engine: engine}).plain()
		for _, name := range sortedKeys(m.module.calls) {
			if source := m.source(m.module.calls[name]); source != "" {
				if callee, _ := r.resolve(place{dir, source}); callee != "" && callee != dir {
					callees = append(callees, callee)
				}
			}
		}
		if !slices.ContainsFunc(r.list(dir), hclfile.IsTofu) {
			break
		}
	}
	return callees
}

func isExampleOrTest(dir string) bool { return hasFolderNamed(dir, "examples", "test", "tests") }

func isLibrary(dir string) bool {
	return hasFolderNamed(dir,
		"modules", "_modules", "tf-modules", "tf_modules", "terraform-modules", "terraform_modules")
}

// isSupport reports whether a folder is not a root, although nothing calls it. It may be an unused module, a helper for
// tests, or a folder of shared files.
func (d *discovery) isSupport(dir string) bool {
	m := d.module(dir, "")
	if isLibrary(dir) {
		// Terragrunt's modules commonly hold a backend block, for a unit to fill.
		return m.backend == nil || d.hasUnits
	}
	isTest := func(name string) bool { return hasSuffix(name, ".tftest.hcl", ".tofutest.hcl") }
	for above := path.Dir(dir); m.backend == nil && above != "."; above = path.Dir(above) {
		names := d.list(above)
		if slices.ContainsFunc(names, isTest) && !slices.ContainsFunc(names, hclfile.IsConfiguration) {
			return true
		}
	}
	hasOwn := func(is func(name string) bool) bool {
		return slices.ContainsFunc(d.list(dir), func(name string) bool { return is(name) && !d.copied[name] })
	}
	isRun := m.backend != nil && hasOwn(hclfile.IsVariables) || hasOwn(func(name string) bool {
		return path.Base(name) == lockFile || path.Base(name) == "terraform.tfvars"
	})
	return !hasOwn(hclfile.IsConfiguration) && (!m.declares() || !isRun)
}
