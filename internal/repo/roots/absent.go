package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// A checkout can lack content: a submodule or an LFS file that cannot be fetched, or a file that git-crypt encrypts. A
// root that reads such content is declined, which means that it is not planned. If a path is only a guess, the root is
// declined only when the engine would treat the missing content as empty. Otherwise the root is planned, and the engine
// reports the failed read.

// notCheckedOut explains an empty folder in a working copy. A commit has no empty folders, so it is likely a submodule.
const notCheckedOut = "That folder is empty. If it is a Git submodule, run `git submodule update --init --recursive`."

// declineAbsent records which missing or on-demand paths the root needs, so that a change to them affects the root. It
// declines the root if one of these paths is missing.
func (t *tracer) declineAbsent() {
	standIns := t.repo.standIns
	for _, name := range slices.Concat(sortedKeys(standIns.Missing), standIns.OnDemand) {
		needs := t.needsFile
		if t.reads.index.submodules[name] {
			needs = t.needsSubmodule
		}
		if reason := needs(name); reason != "" {
			t.reads.via[name] = cmp.Or(t.reads.via[name], reason)
		}
	}
	t.root.Declined = cmp.Or(t.root.Declined, t.reads.lacks(standIns.Missing))
}

// Needs reports whether the root needs a file that is only fetched on demand.
func (r Root) Needs(name string) bool { return r.reads != nil && r.reads.via[name] != "" }

// Lacks returns a message if the root needs one of the missing paths, and otherwise "". missing maps each path to the
// reason why it is missing.
func (r Root) Lacks(missing map[string]string) string {
	if r.reads == nil {
		return ""
	}
	return r.reads.lacks(missing)
}

func (s *readSet) lacks(missing map[string]string) string {
	for _, name := range sortedKeys(missing) {
		reason := s.via[name]
		if reason == "" {
			continue
		}
		text := fmt.Sprintf("This root needs %s (%s). %s", name, reason, missing[name])
		if strings.HasPrefix(reason, "may be ") {
			text += " If the root does not read it, write more of that path as literal text in the code."
		}
		return text
	}
	return ""
}

// submoduleOf returns the innermost submodule that is or contains dir, or "".
func (x *index) submoduleOf(dir string) string {
	for ; dir != "." && dir != "/"; dir = path.Dir(dir) {
		if x.submodules[dir] {
			return dir
		}
	}
	return ""
}

// withoutSubmoduleRoots removes the roots inside submodules, which belong to another repository, unless the project
// lists them. A listed root whose submodule is missing is added as declined, so that it does not count as removed.
func (d *discovery) withoutSubmoduleRoots(found []Root) []Root {
	found = slices.DeleteFunc(found, func(root Root) bool {
		return d.index.submoduleOf(root.Path) != "" && !d.listed(root.Path)
	})
	var unreachable []string
	for _, listed := range d.project.Roots {
		dir := path.Clean(listed.Path)
		isMissing := d.standIns.Missing[d.index.submoduleOf(dir)] != ""
		if isMissing && !strings.ContainsAny(dir, "*?[{") && !slices.Contains(unreachable, dir) {
			unreachable = append(unreachable, dir)
		}
	}
	for _, settings := range d.rootsIn(unreachable) {
		t := d.tracer(settings, "")
		t.follow(place{".", settings.Path}, "it contains the root's folder")
		found = append(found, t.finish())
	}
	return found
}

// needsSubmodule returns the reason why the root reads files in a submodule, or "".
func (t *tracer) needsSubmodule(name string) string {
	if reason := t.reads.via[name]; reason != "" {
		return reason
	}
	for _, a := range slices.Concat(t.reads.areas, t.quietGuesses, t.unknownSources) {
		rel, ok := inside(a.dir, name)
		if !ok {
			continue
		}
		enters := false
		switch a.kind {
		case byGlob:
			enters = globEnters(a.pattern, rel)
		case everything, allButDocuments:
			enters = t.reads.covers(a, name, rel) && !isDocumentation(rel+"/x")
		case guess, keyGuess:
			stem, _, _ := strings.Cut(a.pattern, otherKeys)
			enters = a.quiet && strings.HasPrefix(rel, stem)
		}
		if enters {
			return a.reason
		}
	}
	return ""
}

// globEnters reports whether a glob may match a path below a folder.
func globEnters(glob, dir string) bool {
	parts := strings.Split(glob, "/")
	for i, name := range strings.Split(dir, "/") {
		if parts[i] == "**" || !doublestar.ValidatePattern(parts[i]) { // Splitting {a/b,c} makes it invalid.
			return true
		}
		if i == len(parts)-1 || !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// needsFile returns the reason why the root reads a file, or "".
func (t *tracer) needsFile(name string) string {
	if reason := t.reads.files[name]; reason != "" {
		return reason
	}
	dir, base := path.Dir(name), strings.TrimSuffix(path.Base(name), ".json")
	if reason := t.reads.modules[dir]; reason != "" && hclfile.IsConfiguration(name) {
		return reason
	}
	isAutomatic := base == lockFile || hclfile.IsAutoLoaded(name)
	if isAutomatic && slices.Contains(t.reads.workdirs, dir) {
		return "loaded automatically by OpenTofu or Terraform"
	}
	for _, a := range slices.Concat(t.reads.areas, t.quietGuesses) {
		rel, ok := inside(a.dir, name)
		if !ok {
			continue
		}
		isGuess := a.kind == guess || a.kind == keyGuess
		if !isGuess && t.reads.covers(a, name, rel) || a.quiet && fitsGuess(a.pattern, rel) {
			return a.reason
		}
	}
	return ""
}

// noteQuietGuess records a guessed path whose absence would raise no error. known is the start of the path. If it is
// empty, the path may be anywhere in the repository.
func (t *tracer) noteQuietGuess(s scope, known string, a area) {
	places := []place{{".", "."}}
	if known != "" {
		folder, _ := path.Split(known)
		places = s.places(folder + ".")
	}
	for _, at := range places {
		a.dir, _ = t.repo.resolve(at)
		a.quiet = true
		if a.dir != "" && t.spend(len(t.quietGuesses)) && !slices.Contains(t.quietGuesses, a) {
			t.quietGuesses = append(t.quietGuesses, a)
		}
	}
}

// noteUnknownSource records a guess for a module source that is only partly known, relative to dir. If the source is a
// missing submodule, the engine would load it as an empty module.
func (t *tracer) noteUnknownSource(dir, source string) {
	known, _, _ := strings.Cut(source, holeStart)
	folder, stem := path.Split(known)
	if known == "" {
		dir = "."
	} else if !isRelative(known) {
		return
	}
	a := area{kind: guess, pattern: stem + otherKeys, quiet: true}
	a.reason = "may be a module's source, which is not known before a plan"
	a.dir, _ = t.repo.resolve(place{dir, folder + "."})
	if a.dir != "" && !slices.Contains(t.unknownSources, a) {
		t.unknownSources = append(t.unknownSources, a)
	}
}

// declineAbsentDependency declines a unit if the folder of a dependency does not exist. Mock outputs would hide that
// mistake.
func (t *tracer) declineAbsentDependency(u unit) {
	var required []value
	blocks := map[string]value{}
	for _, layer := range u.layers() {
		if paths := layer.section("dependencies").field("paths"); paths.isComplete() {
			required = append(required, paths.elements()...)
		}
		for label, block := range layer.section("dependency").fields {
			blocks[label] = merge(blocks[label], block)
		}
	}
	for _, label := range sortedKeys(blocks) {
		if enabled := blocks[label].field("enabled"); enabled.isNull() || enabled.is("true") {
			required = append(required, blocks[label].field("config_path"))
		}
	}
	for _, paths := range required {
		name, known := u.fromUnit(paths).known()
		name, inRepository := strings.CutPrefix(name, checkout+"/")
		// A stack's units exist only once they are generated.
		if known && inRepository && !hasFolderNamed(name, caches...) && u.locate(absolute(name)) == "" && !t.exhausted {
			t.root.Declined = cmp.Or(t.root.Declined, fmt.Sprintf("This unit depends on %s, which does not exist "+
				"in the repository. Correct the path in its `dependency` or `dependencies` block, or remove it.", name))
		}
	}
}
