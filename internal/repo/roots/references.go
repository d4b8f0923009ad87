package roots

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// origin describes the expression that reads a path. It is used in reasons and in Root.Unresolved.
type origin struct {
	// what is "file()" or an attribute's name.
	what, file string
	expr       hclsyntax.Expression
	// quiet is true if an absent file raises no error.
	quiet bool
	// late is true if an absent file raises an error only during the apply, which may have destroyed something by then.
	late bool
}

func (o origin) reason() string { return "read by " + o.what + " in " + o.file }

// site records the paths that one site in a file reads.
func (t *tracer) site(s scope, at site, file string) {
	s = s.bind(at.binder)
	from := origin{what: at.name, file: file, expr: at.expr}
	from.quiet = at.tried || slices.Contains([]string{"fileset", "fileexists", "source_dir"}, at.name)
	switch at.kind {
	case readerCall:
		from.what += "()"
		t.reader(s, at.name, at.expr.(*hclsyntax.FunctionCallExpr).Args, from)
	case inputPath:
		from.late = true
		for _, name := range t.paths(s, s.eval(at.expr), from) {
			if at.name == "source_dir" {
				t.addArea(place{".", name}, area{kind: everything, reason: from.reason()})
			}
		}
	case program:
		t.cannotResolve("%s: an external program may read any file", file)
		t.notePossiblePaths(s, at.name, s.eval(at.expr), from.reason())
		reason := "may be read by an external program in " + file
		t.guessFolders(s, area{kind: guess, pattern: otherKeys, reason: reason})
		t.scripts(s, s.eval(at.expr), from.reason())
	case command:
		t.scripts(s, s.eval(at.expr), "named by a local-exec command in "+file)
	case possiblePath:
		t.notePossiblePaths(s, at.name, s.eval(at.expr), "named by "+at.name+" in "+file)
	}
}

func (t *tracer) reader(s scope, name string, exprs []hclsyntax.Expression, from origin) {
	if name == "templatefile" && len(exprs) > 1 {
		for _, template := range t.paths(s, s.eval(exprs[0]), from) {
			t.template(s, template, exprs[1])
		}
		return
	}
	switch args := arguments(s.evalAll(exprs)); {
	case name == "fileset":
		t.fileset(s, args.at(0), args.at(1), from)
	case strings.HasPrefix(name, "file"):
		t.paths(s, args.at(0), from)
	case s.config == nil: // The remaining functions exist only in Terragrunt.
	case name == "find_in_parent_folders":
		_, tried := s.findInParents(args)
		for _, name := range tried {
			if !hasHole(name) { // A path with holes is recorded where the result is read.
				t.paths(s, text(name), from)
			}
		}
	case name == "run_cmd":
		t.cannotResolve("%s: run_cmd() may read any file", from.file)
		t.notePossiblePaths(s, name, list(args), "passed to run_cmd() in "+from.file)
	case name == "mark_glob_as_read":
		glob, _ := args.at(0).known()
		for _, at := range s.places(s.abspath(glob)) {
			t.addGlob(at.dir, at.rel, from.reason())
		}
	default:
		t.paths(s, s.fromUnit(args.at(0)), from)
		s.terragruntFunction(name, args) // This loads the file, so that it is traced later.
	}
}

// paths records the files that v may name, and returns the files whose paths are fully known.
func (t *tracer) paths(s scope, v value, from origin) (files []string) {
	for _, name := range v.strings() {
		if hasHole(name) {
			kind := guess
			startsUnknown := strings.HasPrefix(name, holeStart)
			if startsUnknown && holes.ReplaceAllString(path.Base(name), "") == "" && mentionsKey(from.expr) {
				kind = keyGuess
			}
			reason := "may be " + from.reason() + ", whose path is not known before a plan"
			// A provider's path with no known start is commonly a URL.
			quiet := from.quiet || from.late && !startsUnknown
			if t.guess(s, name, area{kind: kind, reason: reason, quiet: quiet}) {
				t.cannotResolve("%s: the path for %s is %s", from.file, from.what, howFarKnown(name))
			}
			continue
		}
		for _, at := range s.places(name) {
			if found := t.addFile(at, from.reason()); found != "" {
				files = append(files, found)
			} else {
				t.cannotResolve("%s: the path for %s, %s, is outside the repository", from.file, from.what, name)
			}
		}
	}
	return files
}

func howFarKnown(name string) string {
	if holes.ReplaceAllString(name, "") == "" {
		return "not known before a plan"
	}
	return "known only as " + name[:min(len(name), 200)]
}

// guess records a path with holes, and reports whether the path may be in the repository.
func (t *tracer) guess(s scope, name string, a area) bool {
	name = strings.ToValidUTF8(holes.ReplaceAllString(name[:min(len(name), maxPathLength)], otherKeys), "")
	known, rest, _ := strings.Cut(name, otherKeys)
	folder, stem := path.Split(known)
	if up := strings.LastIndex(rest, "../"); up >= 0 {
		stem, rest = "", rest[up+len("../"):]
	}
	a.pattern = stem + otherKeys + path.Clean("x" + rest)[1:]
	// A path that is fully unknown and is named like a key is assumed to be in a home directory.
	if a.quiet && a.kind != keyGuess {
		t.noteQuietGuess(s, known, a)
	}
	a.quiet = false
	if known == "" {
		t.guessFolders(s, a)
		return true
	}
	if strings.HasPrefix(known, "~") {
		return false
	}
	s.guessed = s.guessed || stem == ""
	places := s.places(folder + ".")
	for _, at := range places {
		t.addArea(at, a)
	}
	return len(places) > 0
}

// guessFolders records a path whose start is unknown. It is most likely in the root's or the module's folder.
func (t *tracer) guessFolders(s scope, a area) {
	s.guessed = true
	for _, dir := range []string{t.root.Path, t.workdir, s.module.dir} {
		t.addArea(place{dir, "."}, a)
	}
}

// guessOutside records the paths with "../" in a module's variables and locals, since the module may read any of them.
func (t *tracer) guessOutside(s scope) {
	note := func(object, name string) {
		s.member(object, name).leaves("", func(_, text string) {
			if strings.Contains(text, "../") {
				t.notePossiblePath(s, text, true, fmt.Sprintf("named by %s.%s in %s", object, name, s.module.dir))
			}
		})
	}
	for _, name := range sortedKeys(s.module.variables) {
		note("var", name)
	}
	for _, name := range sortedKeys(s.module.locals) {
		note("local", name)
	}
}

// notePossiblePaths records the texts in a value that may be paths. key is the value's name.
func (t *tracer) notePossiblePaths(s scope, key string, v value, reason string) {
	v.leaves(key, func(key, text string) {
		keyNamesPath := namesFolder(key) || hasSuffix(key, "file", "filename", "script", "path")
		if t.spend(1) && (strings.ContainsAny(text, "./") || keyNamesPath) {
			t.notePossiblePath(s, text, namesFolder(key) || isRelative(text) || path.IsAbs(text), reason)
		}
	})
}

// scripts records the files of the repository that the words of a command name.
func (t *tracer) scripts(s scope, command value, reason string) {
	endsWord := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';&|<>()=@`, r) }
	command.leaves("", func(_, text string) {
		for word := range strings.FieldsFuncSeq(text, endsWord) {
			if !t.spend(1) || hasHole(word) || len(word) > maxPathLength {
				continue
			}
			for _, at := range s.places(word) {
				if resolved, _ := t.repo.resolve(at); t.reads.index.files.has(resolved) {
					t.addFile(at, reason)
				}
			}
		}
	})
}

// notePossiblePath records a text that may be the path of a file or a folder. It skips a folder that would include the
// whole root or module.
func (t *tracer) notePossiblePath(s scope, name string, folder bool, reason string) {
	if len(name) > maxPathLength || strings.ContainsAny(name, "\n:") {
		return
	}
	if hasHole(name) {
		known, _, _ := strings.Cut(name, holeStart)
		hasExtension := path.Ext(holes.ReplaceAllString(name, "")) != ""
		if folder && known != "" && (hasExtension || !t.containsRootOrModule(s, known)) {
			t.guess(s, name, area{kind: guess, reason: "may be " + reason})
		}
		return
	}
	for _, at := range s.places(name) {
		found := t.addFile(at, reason)
		if found == "" || t.reads.index.files.has(found) {
			continue
		}
		mayBeFolder := folder || strings.Contains(name, "/") && t.repo.exists(found)
		if mayBeFolder && !t.containsRootOrModule(s, name) {
			t.addArea(at, area{kind: allButDocuments, reason: reason})
		}
	}
}

func (t *tracer) containsRootOrModule(s scope, name string) bool {
	return slices.ContainsFunc(s.places(name), func(at place) bool {
		dir, _ := t.repo.resolve(at)
		_, holdsRoot := inside(dir, t.root.Path)
		return holdsRoot || dir == s.module.dir
	})
}

func (t *tracer) fileset(s scope, dirs, globs value, from origin) {
	for _, dir := range dirs.strings() {
		for _, glob := range globs.strings() {
			if !t.spend(4) {
				return
			}
			if hasHole(dir + glob) {
				t.paths(s, text(dir+"/"+wildcards.ReplaceAllString(glob, otherKeys)), from)
				continue
			}
			for _, at := range s.places(dir + "/.") {
				if resolved := t.follow(at, from.reason()); resolved != "" {
					t.addGlob(resolved, glob, from.reason())
				}
			}
		}
	}
}

var wildcards = regexp.MustCompile(`\*\*/|[*?]|\[[^]]*]|{.*}`)

// template records the files that a template itself reads.
func (t *tracer) template(s scope, name string, variables hclsyntax.Expression) {
	f := t.repo.parseAs(name, templateReads)
	if len(f.sites) == 0 || slices.Contains(t.templates, name) {
		return
	}
	t.templates = append(t.templates, name)
	t.file(scope{frame: s.frame}.with(templateVariables, s.eval(variables)), namedFile{name, f})
	t.templates = t.templates[:len(t.templates)-1]
}

var keyName = regexp.MustCompile(`(?i)ssh|pubkey|(public|private|pub|authorized)_?key|(^|_)cert(ificate)?(_|$)`)

// mentionsKey reports whether expr refers to a name such as var.ssh_key_path.
func mentionsKey(expr hclsyntax.Expression) bool {
	if expr == nil || expr.Range().End.Byte-expr.Range().Start.Byte > maxPathLength {
		return false
	}
	for _, traversal := range expr.Variables() {
		for _, step := range traversal {
			if step, ok := step.(hcl.TraverseAttr); ok && keyName.MatchString(step.Name) {
				return true
			}
		}
	}
	return false
}
