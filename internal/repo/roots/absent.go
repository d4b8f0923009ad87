package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/repo/standin"
)

// A checkout lacks the content of submodules, of files in Git LFS and of those that git-crypt encrypts.
// A root that reads such content is declined. Where a path is only guessed at, the root is declined
// if it would take the absence for emptiness. Otherwise it is planned, and the read fails by itself.

// declineAbsent declines a root that reads content which a checkout lacks, and lets that content touch it.
func (t *tracer) declineAbsent() {
	decline := func(name, reason, cause string) {
		t.reads.via[name] = cmp.Or(t.reads.via[name], reason)
		if strings.HasPrefix(reason, "may be ") {
			cause += " If the root does not read it, spell out more of that path in the code."
		}
		t.root.Declined = cmp.Or(t.root.Declined, fmt.Sprintf("This root needs %s (%s). %s", name, reason, cause))
	}
	for _, name := range sortedKeys(t.reads.index.submodules) {
		if reason := t.needsSubmodule(name); reason != "" {
			decline(name, reason, "That is a git submodule, which planwarden does not fetch, "+
				"so it would read as empty. "+
				"Call a module by a `git::` source, or commit the files to this repository.")
		}
	}
	for _, name := range sortedKeys(t.repo.standIns) {
		if reason := t.needsFile(name); reason != "" {
			decline(name, reason, ExplainStandIn(t.repo.standIns[name]))
		}
	}
}

// ExplainStandIn says why a file that a filter keeps cannot be read, and what to do about it.
func ExplainStandIn(filter standin.Filter) string {
	if filter == standin.GitCrypt {
		return "That file is encrypted by git-crypt, and planwarden has no key to it. " +
			"Take it out of the repository, and supply its content by `env` or `files` in the server's configuration."
	}
	return "That file is kept in Git LFS, which planwarden does not fetch, so only its pointer is at hand. " +
		"Commit the file without LFS, or have the provider download it from a URL."
}

// needsSubmodule returns the reason for which the root reads in a submodule, or "".
func (t *tracer) needsSubmodule(name string) string {
	if reason := t.reads.via[name]; reason != "" {
		return reason
	}
	for _, a := range slices.Concat(t.reads.areas, t.unnoticed, t.unknownSources) {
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
		if parts[i] == "**" || !doublestar.ValidatePattern(parts[i]) { // The latter is a {a/b,c} cut in two.
			return true
		}
		if i == len(parts)-1 || !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// needsFile returns the reason for which the root reads a file, or "".
func (t *tracer) needsFile(name string) string {
	if reason := t.reads.files[name]; reason != "" {
		return reason
	}
	dir, base := path.Dir(name), strings.TrimSuffix(path.Base(name), ".json")
	if reason := t.reads.modules[dir]; reason != "" && isConfiguration(name) {
		return reason
	}
	isAutomatic := base == lockFile || base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars")
	if isAutomatic && slices.Contains(t.reads.workdirs, dir) {
		return "loaded by the engine"
	}
	for _, a := range slices.Concat(t.reads.areas, t.unnoticed) {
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

// noteUnnoticed keeps a guess at a path whose absence would raise no error.
// If even its start is not known, it may lie anywhere.
func (t *tracer) noteUnnoticed(s scope, known string, a area) {
	places := []place{{".", "."}}
	if known != "" {
		folder, _ := path.Split(known)
		places = s.places(folder + ".")
	}
	for _, at := range places {
		a.dir, _ = t.repo.resolve(at)
		if a.quiet = true; a.dir != "" && t.spend(len(t.unnoticed)) && !slices.Contains(t.unnoticed, a) {
			t.unnoticed = append(t.unnoticed, a)
		}
	}
}

// noteUnknownSource keeps a guess at a module's source, from dir. At the top of a submodule it would read as empty.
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
	if a.dir, _ = t.repo.resolve(place{dir, folder + "."}); a.dir != "" && !slices.Contains(t.unknownSources, a) {
		t.unknownSources = append(t.unknownSources, a)
	}
}

// declineAbsentDependency declines a unit with a dependency whose folder does not exist. Mock outputs would hide that.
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
		if known && inRepository && !liesIn(name, caches...) && u.locate(absolute(name)) == "" && !t.exhausted {
			t.root.Declined = cmp.Or(t.root.Declined, fmt.Sprintf("This unit depends on %s, which does not exist "+
				"in the repository. Correct the path in its `dependency` or `dependencies` block, or remove it.", name))
		}
	}
}
