package roots

import (
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// unitRoot traces a root that Terragrunt runs, and reports whether it has anything to run.
func (t *tracer) unitRoot() (runs bool) {
	name := t.repo.unitFileIn(t.root.Path)
	u := t.evaluation.unit(t.root.Path, name, null)
	t.addFile(place{t.root.Path, unitFile}, "its own configuration")
	t.addFile(place{t.root.Path, valuesFile}, "its values")

	modules := u.rootModules()
	t.noteState(modules[0].scope, u.merged("remote_state"))
	t.unit(u, modules)
	// This must come after t.unit, which loads the files of read_terragrunt_config.
	var unresolved []string
	t.root.DependsOn, t.root.Mocked, unresolved = u.dependencies()
	t.root.MergedMocks = u.mergedMocks()
	for _, name := range unresolved {
		t.cannotResolve("%s: a dependency's path is %s", u.config.path, howFarKnown(name))
	}
	t.declineAbsentDependency(u)
	if len(u.sources()) == 0 {
		t.root.EscapingModules = t.escaping
	}
	runs = name == "" || !u.isParentOnly(modules[0])
	t.traceDoubts(func() {
		again := t.evaluation.unit(t.root.Path, name, null)
		t.unit(again, again.rootModules())
	})
	return runs
}

func (t *tracer) unit(u unit, modules []rootModule) {
	t.addFile(place{".", u.config.path}, "its own configuration")
	for _, source := range u.sources() {
		t.unitSource(u, source)
	}
	for _, m := range modules {
		t.workdir = m.module.dir
		t.reads.workdirs = append(t.reads.workdirs, t.workdir)
		t.module(m.scope, nil)
	}
	arguments := u.arguments()
	t.paths(u.scope, u.fromUnit(arguments.fields["var_files"]), origin{what: "extra_arguments", file: u.config.path})
	t.configs()
	// A path in an input is relative to the engine's working directory. A path in a hook is relative to the unit.
	for _, m := range modules {
		t.workdir = m.module.dir
		for _, s := range []scope{m.scope, u.scope} {
			t.notePossiblePaths(s, "", m.inputs, "named by an input in "+u.config.path)
			t.notePossiblePaths(s, "", arguments.fields["others"], "named by a hook or an argument in "+u.config.path)
		}
	}
}

func (t *tracer) unitSource(u unit, source string) {
	switch local := u.localSource(source); {
	case local == "":
		if strings.HasPrefix(source, holeStart) {
			t.cannotResolve("%s: terraform.source is %s", u.config.path, howFarKnown(source))
			t.noteUnknownSource(t.root.Path, source)
		}
		t.notePublished(source)
		reason := "copied beside a module whose code is not in the repository"
		t.addArea(place{".", path.Dir(u.config.path)}, area{kind: guess, pattern: otherKeys, reason: reason})
		// The module may list these files with fileset(), which does not fail when a file is missing.
		copied := area{dir: path.Dir(u.config.path), kind: allButDocuments, reason: reason}
		t.quietGuesses = append(t.quietGuesses, copied)
	case hasHole(local):
		t.cannotResolve("%s: terraform.source is %s", u.config.path, howFarKnown(local))
		known, _, _ := strings.Cut(local, holeStart)
		for _, at := range u.places(path.Dir(known + "x")) {
			const reason = "may be its terraform.source, which is not known before a plan"
			t.addArea(at, area{kind: allButDocuments, reason: reason})
		}
	default:
		dir := ""
		for _, at := range u.places(local) {
			dir = t.follow(at, "part of the path to its terraform.source")
			if dir != "" {
				t.addModule(dir, "module "+dir+", its terraform.source")
			}
		}
		if dir == "" || !t.repo.exists(dir) {
			t.cannotResolve("%s: terraform.source %s is not in the repository", u.config.path, source)
		}
	}
}

// notePublished records a module that is kept in this repository but fetched by a tag, as in
// git::URL//modules/vm?ref=v1. Its folder is not a root, and a change to it affects no root.
func (t *tracer) notePublished(source string) {
	source, _, _ = strings.Cut(strings.Replace(source, "://", "", 1), "?")
	if _, dir, ok := strings.Cut(source, "//"); ok && dir != "" {
		m := t.repo.module(path.Clean(dir), "")
		if m.backend == nil || m.backend.Body == nil || len(m.backend.Body.Attributes)+len(m.backend.Body.Blocks) == 0 {
			t.published = append(t.published, m.dir)
		}
	}
}

// configs traces the loaded Terragrunt files, and the files that they load.
func (t *tracer) configs() {
	for ; t.traced < len(t.loaded); t.traced++ {
		s := t.loaded[t.traced]
		for _, parent := range s.includes() {
			t.parents = append(t.parents, parent.config.path)
			t.reads.files[parent.config.path] = "included by " + s.config.path
		}
		for _, block := range hclfile.Blocks(s.config.body, "include") {
			name := s.attribute(block.Body.Attributes, "path")
			found := t.paths(s, s.fromUnit(name), origin{what: "an include", file: s.config.path})
			if !slices.ContainsFunc(found, t.repo.exists) && !slices.ContainsFunc(name.strings(), hasHole) {
				t.cannotResolve("%s: a file that it includes is not in the repository", s.config.path)
			}
		}
		if s.config.file != unreadable || t.repo.exists(s.config.path) {
			t.addFile(place{".", s.config.path}, "read by read_terragrunt_config()")
			t.file(s, namedFile{s.config.path, s.config.file})
		}
	}
}
