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
	u := t.run.unit(t.root.Path, name, null)
	t.addFile(place{t.root.Path, unitFile}, "its own configuration")
	t.addFile(place{t.root.Path, valuesFile}, "its values")

	tops := u.tops()
	t.noteState(tops[0].scope, u.merged("remote_state"))
	t.unit(u, tops)
	// Only now is every file of read_terragrunt_config loaded.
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
	return name == "" || !u.isParentOnly(tops[0])
}

func (t *tracer) unit(u unit, tops []top) {
	t.addFile(place{".", u.config.path}, "its own configuration")
	for _, source := range u.sources() {
		t.unitSource(u, source)
	}
	for _, top := range tops {
		t.workdir = top.module.dir
		t.reads.workdirs = append(t.reads.workdirs, t.workdir)
		t.module(top.scope, nil)
	}
	arguments := u.arguments()
	t.paths(u.scope, u.fromUnit(arguments.fields["var_files"]), origin{what: "extra_arguments", file: u.config.path})
	t.configs()
	// The engine opens an input from where it runs, and a hook from the unit's folder.
	for _, top := range tops {
		t.workdir = top.module.dir
		for _, s := range []scope{top.scope, u.scope} {
			t.mention(s, "", top.inputs, "named by an input in "+u.config.path)
			t.mention(s, "", arguments.fields["others"], "named by a hook or an argument in "+u.config.path)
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
		// That module may list these files, and would not miss one.
		t.unnoticed = append(t.unnoticed, area{dir: path.Dir(u.config.path), kind: allButDocuments, reason: reason})
	case hasHole(local):
		t.cannotResolve("%s: terraform.source is %s", u.config.path, howFarKnown(local))
		known, _, _ := strings.Cut(local, holeStart)
		for _, at := range u.places(path.Dir(known + "x")) {
			t.addArea(at, area{kind: allButDocuments, reason: "may be its terraform.source, which is not known before a plan"})
		}
	default:
		dir := ""
		for _, at := range u.places(local) {
			if dir = t.follow(at, "on the way to its terraform.source"); dir != "" {
				t.addModule(dir, "module "+dir+", its terraform.source")
			}
		}
		if dir == "" || !t.repo.exists(dir) {
			t.cannotResolve("%s: terraform.source %s is not in the repository", u.config.path, source)
		}
	}
}

// notePublished covers a module that is kept in this repository and fetched by
// a tag, as in git::URL//modules/vm?ref=v1. It is no root, and touches none.
func (t *tracer) notePublished(source string) {
	source, _, _ = strings.Cut(strings.Replace(source, "://", "", 1), "?")
	if _, dir, ok := strings.Cut(source, "//"); ok && dir != "" {
		m := t.repo.module(path.Clean(dir), "")
		if m.backend == nil || m.backend.Body == nil || len(m.backend.Body.Attributes)+len(m.backend.Body.Blocks) == 0 {
			t.published = append(t.published, m.dir)
		}
	}
}

// configs traces the Terragrunt files that are open, and those that they open.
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
