package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/config"
)

const (
	// maxVisits limits how many calls of one module are evaluated with their own arguments. All later calls share one
	// visit in which every argument is unknown.
	maxVisits     = 256
	maxUnresolved = 20
)

// tracer follows a root through its modules and templates, and records the paths that they read.
type tracer struct {
	*evaluation
	reads      *readSet
	passed     config.Passed
	unresolved []string
	// escaping are the module sources that lead out of the root's folder.
	escaping []string
	// parents are the Terragrunt files that the root includes or is generated from.
	parents []string
	// published are the folders of this repository that a remote source seems to name.
	published []string
	// quietGuesses are the guessed files whose absence raises no error. unknownSources are the guessed module sources.
	quietGuesses, unknownSources []area

	areas     map[area]bool
	visits    map[string]int
	templates []string
	// callNames are the names of the module calls that lead to the current module.
	callNames []string
	// traced counts the loaded Terragrunt files that have been traced.
	traced int
}

func (r *repository) newTracer(root Root) *tracer {
	t := &tracer{evaluation: r.newEvaluation(root), areas: map[area]bool{}, visits: map[string]int{}, reads: &readSet{
		root: root.Path, index: r.indexTree(), workdirs: []string{root.Path},
		modules: map[string]string{root.Path: "its own configuration"},
		files:   map[string]string{}, via: map[string]string{},
	}}
	for _, name := range root.Settings.VarFiles {
		if !path.IsAbs(name) {
			t.addFile(place{root.Path, name}, "its var file")
		}
	}
	for _, setting := range root.Settings.BackendConfig {
		if !strings.Contains(setting, "=") {
			t.addFile(place{root.Path, setting}, "its backend's configuration")
		}
	}
	if r.options.Passed != nil {
		t.passed = r.options.Passed(config.RootID{Folder: root.Path, Name: root.Name})
	}
	t.reads.whenModified = root.Settings.WhenModified
	t.watch(root.Settings.Watch, "matches the watch pattern ")
	if r.options.Watch != nil {
		t.watch(r.options.Watch(root.Settings), "read by a hook, through the pattern ")
	}
	return t
}

// watch records globs that are relative to the root or to the top of the repository. A glob may name a folder.
func (t *tracer) watch(globs []string, reason string) {
	for _, glob := range globs {
		for _, dir := range []string{t.root.Path, "."} {
			t.addGlob(dir, glob, reason+glob)
			t.addGlob(dir, glob+"/**", reason+glob)
		}
	}
}

// finish returns the root with everything that was recorded.
func (t *tracer) finish() Root {
	t.followLinks()
	if t.exhausted {
		const reason = "its configuration is too complex to analyze"
		t.reads.areas = append(t.reads.areas, area{dir: ".", kind: allButDocuments, reason: reason})
		t.unresolved = []string{
			"the configuration is too complex to analyze, so every file except documentation affects this root",
		}
	}
	t.declineAbsent()
	root := t.root
	root.Declined = cmp.Or(root.Settings.Declined, root.Declined)
	root.reads = t.reads
	root.Unresolved = t.unresolved
	for _, paths := range []*[]string{&root.Mocked, &root.EscapingModules} {
		slices.Sort(*paths)
		*paths = slices.Compact(*paths)
	}
	return root
}

func (t *tracer) cannotResolve(format string, args ...any) {
	line := strings.ReplaceAll(holes.ReplaceAllString(fmt.Sprintf(format, args...), "*"), checkout+"/", "")
	if len(t.unresolved) < maxUnresolved && !slices.Contains(t.unresolved, line) {
		t.unresolved = append(t.unresolved, line)
	}
}

// module traces a module. trail holds the folders of its callers, starting with the root.
func (t *tracer) module(s scope, trail []string) {
	for _, f := range s.module.files {
		t.file(s, f)
		t.remoteStates(s, f)
	}
	if s.guessed {
		t.guessOutside(s)
	}
	trail = append(slices.Clip(trail), s.module.dir)
	for _, name := range sortedKeys(s.module.calls) {
		if t.spend(4 + len(trail)) {
			t.callNames = append(t.callNames, name)
			t.call(s, name, trail)
			t.callNames = t.callNames[:len(t.callNames)-1]
		}
	}
}

func (t *tracer) file(s scope, f namedFile) {
	if f.broken {
		t.cannotResolve("%s has a syntax error or is too large, so the files that it reads are guessed", f.name)
		reason := "may be read by " + f.name + ", which could not be parsed"
		t.guessFolders(s, area{kind: guess, pattern: otherKeys, reason: reason})
	}
	for _, site := range f.sites {
		if t.spend(1) {
			t.site(s, site, f.name)
		}
	}
}

func (t *tracer) call(s scope, name string, trail []string) {
	call := s.module.calls[name]
	source := t.downloadedSource(s, s.source(call))
	if source == "" {
		t.remoteCall(s, name, call)
		return
	}
	at := s.callee(source)
	if _, stays := inside(t.root.Path, path.Join(at.dir, at.rel)); !stays {
		if _, fromOwn := inside(t.root.Path, at.dir); fromOwn {
			t.escaping = append(t.escaping, source)
		}
	}
	dir := t.follow(at, "part of the path to module "+source)
	if dir == "" || !t.repo.exists(dir) {
		t.cannotResolve("module %q in %s: %s is not in the repository", name, s.module.dir, source)
	}
	if dir == "" || slices.Contains(trail, dir) {
		return
	}
	t.addModule(dir, "module "+dir+calledThrough(trail[1:]))
	t.visits[dir]++
	switch {
	case t.visits[dir] <= maxVisits:
		t.module(s.enter(dir, call), trail)
	case t.visits[dir] == maxVisits+1:
		allUnknown := func(string) (value, bool) { return unknown, true }
		t.module(s.scope(t.repo.module(dir, t.root.binary()), allUnknown), trail)
	}
}

func calledThrough(callers []string) string {
	if len(callers) == 0 {
		return ""
	}
	return ", called through " + strings.Join(callers[:min(len(callers), 8)], ", then ")
}

// remoteCall records the paths that are passed to a module whose code is not available.
func (t *tracer) remoteCall(s scope, name string, call hclsyntax.Attributes) {
	mayBeLocal := func(source string) bool { return strings.HasPrefix(source, holeStart) || isRelative(source) }
	if source := s.attribute(call, "source"); slices.ContainsFunc(source.strings(), mayBeLocal) {
		t.cannotResolve("module %q in %s: its source is not known before a plan", name, s.module.dir)
		for _, possible := range source.strings() {
			t.noteUnknownSource(s.module.dir, possible)
		}
	}
	s = s.bind(forEach(call, "each", nil))
	for _, argument := range sortedKeys(call) {
		if !slices.Contains([]string{"source", "version", "for_each", "depends_on", "providers"}, argument) {
			t.notePossiblePaths(s, argument, s.attribute(call, argument), fmt.Sprintf("passed to module %q", name))
		}
	}
}

func (t *tracer) addModule(dir, reason string) {
	if _, seen := t.reads.modules[dir]; !seen {
		t.reads.modules[dir] = reason
	}
}

// follow resolves a path, and records the links and submodules that decide where it points.
func (t *tracer) follow(at place, reason string) string {
	resolved, via := t.repo.resolve(at)
	t.spend(4 + len(at.rel)/8 + 16*len(via))
	for _, name := range via {
		if t.reads.via[name] == "" {
			t.reads.via[name] = reason
		}
	}
	return resolved
}

// addFile records a file. It returns the file's path in the repository, or "" if the file is outside.
func (t *tracer) addFile(at place, reason string) string {
	resolved := t.follow(at, reason)
	if resolved != "" && t.reads.files[resolved] == "" {
		t.reads.files[resolved] = reason
	}
	return resolved
}

// addArea records an area for the folder at the given place.
func (t *tracer) addArea(at place, a area) {
	a.dir = t.follow(at, a.reason)
	key := area{dir: a.dir, kind: a.kind, pattern: a.pattern}
	if a.dir != "" && !t.areas[key] && t.spend(len(t.areas)) {
		t.areas[key] = true
		t.reads.areas = append(t.reads.areas, a)
	}
}

func (t *tracer) addGlob(dir, glob, reason string) {
	base, glob := doublestar.SplitPattern(path.Clean(glob))
	if !isCheap(glob) {
		glob = "**"
	}
	t.addArea(place{dir, base}, area{kind: byGlob, pattern: glob, reason: reason})
}

// followLinks adds the targets of the links among the files that are read.
func (t *tracer) followLinks() {
	followed := map[string]bool{}
	for again := true; again && !t.exhausted; {
		again = false
		for _, link := range slices.Sorted(t.reads.candidates(&t.reads.index.links)) {
			if followed[link] || !t.spend(1) {
				continue
			}
			reason, isRead := t.reads.opens(link)
			target, via := t.repo.resolve(place{".", link})
			isFolder := len(t.reads.index.files.under(target)) > 0 ||
				slices.ContainsFunc(via, func(name string) bool { return t.reads.index.submodules[name] })
			if !isRead && isFolder {
				reason, isRead = t.mayEnter(link)
			}
			if !isRead {
				continue
			}
			followed[link] = true
			again = true
			reason, _, _ = strings.Cut(reason, throughLink)
			reason += throughLink + link
			if isFolder {
				t.addArea(place{".", link}, area{kind: allButDocuments, reason: reason})
			} else {
				t.addFile(place{".", link}, reason)
			}
		}
	}
}

const throughLink = ", through the link "

// mayEnter reports whether files may be read below a link to a folder.
func (t *tracer) mayEnter(link string) (reason string, ok bool) {
	for _, a := range t.reads.areas {
		if _, ok := inside(a.dir, link); !ok {
			continue
		}
		startsUnknown := a.kind == guess && strings.HasPrefix(a.pattern, otherKeys) && !t.reads.inNestedRoot(link)
		hasSubfolders := a.kind != keyGuess && strings.Contains(a.pattern, "/") || a.pattern == "**"
		if startsUnknown || hasSubfolders {
			return a.reason, true
		}
	}
	return "", false
}
