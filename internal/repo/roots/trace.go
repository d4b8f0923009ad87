package roots

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// maxVisits bounds the calls of one module that are evaluated with their own
	// arguments. Later ones share a visit in which all is unknown.
	maxVisits     = 256
	maxUnresolved = 20
)

// tracer follows a root through its modules and templates, and notes what they read.
type tracer struct {
	*run
	reads      *readSet
	unresolved []string
	// escaping are the module sources that lead out of the root's folder.
	escaping []string
	// parents are the Terragrunt files that the root includes or is made from.
	parents []string
	// published are the folders of this repository that a remote source seems to name.
	published []string
	// unnoticed are the quiet guesses at files, and unknownSources those at modules.
	unnoticed, unknownSources []area

	areas     map[area]bool
	visits    map[string]int
	templates []string
	// callNames are those of the module calls that lead to the one being traced.
	callNames []string
	// traced counts the Terragrunt files that were gone through.
	traced int
}

func (r *repository) newTracer(root Root) *tracer {
	t := &tracer{run: r.newRun(root), areas: map[area]bool{}, visits: map[string]int{}, reads: &readSet{
		root: root.Path, index: r.survey(), workdirs: []string{root.Path},
		modules: map[string]string{root.Path: "its own configuration"}, files: map[string]string{}, via: map[string]string{},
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
	t.reads.whenModified = root.Settings.WhenModified
	t.watch(root.Settings.Watch, "watched, as ")
	if r.options.Watch != nil {
		t.watch(r.options.Watch(root.Settings), "read by a hook, as ")
	}
	return t
}

// watch takes globs that may start from the root or from the top, and may name a folder.
func (t *tracer) watch(globs []string, reason string) {
	for _, glob := range globs {
		for _, dir := range []string{t.root.Path, "."} {
			t.addGlob(dir, glob, reason+glob)
			t.addGlob(dir, glob+"/**", reason+glob)
		}
	}
}

// finish returns the root, with all that was noted.
func (t *tracer) finish() Root {
	t.followLinks()
	if t.exhausted {
		t.reads.areas = append(t.reads.areas, area{dir: ".", kind: allButDocuments, reason: "its configuration is too costly to follow"})
		t.unresolved = []string{"the configuration is too costly to follow, so every file but documents counts"}
	}
	t.declineAbsent()
	root := t.root
	root.Declined = cmp.Or(root.Settings.Declined, root.Declined)
	root.reads, root.Unresolved = t.reads, t.unresolved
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

// module traces a module. trail holds the folders of its callers, the root's first.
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
		t.cannotResolve("%s does not parse or is too large, so what it reads is a guess", f.name)
		t.guessFolders(s, area{kind: guess, pattern: otherKeys, reason: "may be read by " + f.name + ", which could not be parsed"})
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
	dir := t.follow(at, "on the way to module "+source)
	if dir == "" || !t.repo.exists(dir) {
		t.cannotResolve("module %q in %s: %s is not in the repository", name, s.module.dir, source)
	}
	if dir == "" || slices.Contains(trail, dir) {
		return
	}
	t.addModule(dir, "module "+dir+calledThrough(trail[1:]))
	switch t.visits[dir]++; {
	case t.visits[dir] <= maxVisits:
		t.module(s.enter(dir, call), trail)
	case t.visits[dir] == maxVisits+1:
		t.module(s.scope(t.repo.module(dir, t.root.binary()), func(string) (value, bool) { return unknown, true }), trail)
	}
}

func calledThrough(callers []string) string {
	if len(callers) == 0 {
		return ""
	}
	return ", called through " + strings.Join(callers[:min(len(callers), 8)], ", then ")
}

// remoteCall notes the paths that are handed to a module whose code we cannot see.
func (t *tracer) remoteCall(s scope, name string, call hclsyntax.Attributes) {
	if source := s.attribute(call, "source"); slices.ContainsFunc(source.strings(), func(source string) bool {
		return strings.HasPrefix(source, holeStart) || isRelative(source)
	}) {
		t.cannotResolve("module %q in %s: its source is not known before a plan", name, s.module.dir)
		for _, possible := range source.strings() {
			t.noteUnknownSource(s.module.dir, possible)
		}
	}
	s = s.bind(forEach(call, "each", nil))
	for _, argument := range sortedKeys(call) {
		if !slices.Contains([]string{"source", "version", "for_each", "depends_on", "providers"}, argument) {
			t.mention(s, argument, s.attribute(call, argument), fmt.Sprintf("handed to module %q", name))
		}
	}
}

func (t *tracer) addModule(dir, reason string) {
	if _, seen := t.reads.modules[dir]; !seen {
		t.reads.modules[dir] = reason
	}
}

// follow resolves a path, and notes the links and submodules that decide where it leads.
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

// addFile returns the file's path from the top, or "".
func (t *tracer) addFile(at place, reason string) string {
	resolved := t.follow(at, reason)
	if resolved != "" && t.reads.files[resolved] == "" {
		t.reads.files[resolved] = reason
	}
	return resolved
}

// addArea notes an area whose folder is at.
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
			followed[link], again = true, true
			reason, _, _ = strings.Cut(reason, throughLink)
			if reason += throughLink + link; isFolder {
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
		if _, ok := inside(a.dir, link); ok && (a.kind == guess && strings.HasPrefix(a.pattern, otherKeys) && !t.reads.inNestedRoot(link) ||
			a.kind != keyGuess && strings.Contains(a.pattern, "/") || a.pattern == "**") {
			return a.reason, true
		}
	}
	return "", false
}
