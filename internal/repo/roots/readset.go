package roots

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// readSet describes the paths that a root reads, present or not, each with the reason.
type readSet struct {
	root  string
	index *index
	// modules are the folders whose configuration is loaded, and workdirs those
	// whose lock file and var files are too.
	modules  map[string]string
	workdirs []string
	files    map[string]string
	// ofSiblings are the var files and backend files that the folder's other roots name.
	ofSiblings map[string]bool
	// via are the links and submodules that a known path leads through, and the absent content that is needed.
	via   map[string]string
	areas []area
	// whenModified are further files that touch the root, although it need not read them.
	whenModified whenModified
}

// area is a choice among the files below a folder.
type area struct {
	dir  string
	kind areaKind
	// pattern is from dir: a glob, or for a guess a path with holes.
	pattern string
	reason  string
	// quiet marks a guess at something whose absence raises no error, as in fileset().
	quiet bool
}

type areaKind uint8

const (
	byGlob areaKind = iota
	everything
	// allButDocuments, and the guesses below, also leave out what is ignored.
	allButDocuments
	guess
	// keyGuess is a guess at a key or a certificate.
	keyGuess
)

func (s *readSet) why(name string) (reason string, ok bool) {
	if reason, ok = s.opens(name); !ok {
		reason, ok = s.via[name]
	}
	if !ok && s.whenModified.match(name) {
		return "matches its when_modified", true
	}
	return reason, ok
}

func (s *readSet) opens(name string) (reason string, ok bool) {
	dir := path.Dir(name)
	if reason, ok := s.modules[dir]; ok && hclfile.IsConfiguration(name) {
		return reason, true
	}
	if slices.Contains(s.workdirs, dir) {
		switch {
		case hclfile.IsAutoLoaded(name):
			return "its var file", true
		case hclfile.IsVariables(name) && !s.ofSiblings[name]:
			return cmp.Or(s.files[name], "a var file in its folder"), true
		case path.Base(name) == lockFile:
			return "its lock file", true
		}
	}
	if reason, ok := s.files[name]; ok {
		return reason, true
	}
	for _, a := range s.areas {
		if rel, ok := inside(a.dir, name); ok && s.covers(a, name, rel) {
			return a.reason, true
		}
	}
	return "", false
}

func (s *readSet) covers(a area, name, rel string) bool {
	switch a.kind {
	case byGlob:
		return doublestar.MatchUnvalidated(a.pattern, rel)
	case everything:
		return true
	case allButDocuments:
		return !isDocumentation(rel) && !s.index.ignores(name)
	case keyGuess:
		if !looksLikeKey(rel) {
			return false
		}
	}
	// Documents and configuration are guessed at only by a path that says so.
	pieces := strings.Split(a.pattern, otherKeys)
	end := "x" + pieces[len(pieces)-1]
	if !fitsGuess(a.pattern, rel) ||
		isDocumentation(rel) && !isDocumentation(end) || isCode(name) && !isCode(end) || s.index.ignores(name) {
		return false
	}
	return a.dir != s.root || pieces[0] != "" || !s.inNestedRoot(name)
}

// fitsGuess reports whether a path from a guess's folder fits its pattern.
func fitsGuess(pattern, rel string) bool {
	pieces := strings.Split(pattern, otherKeys)
	return fits(pieces, rel) || pieces[0] == "" && fits(pieces, "/"+rel)
}

// fits reports whether name is made of pieces, with anything between them.
func fits(pieces []string, name string) bool {
	rest, ok := strings.CutPrefix(name, pieces[0])
	if len(pieces) == 1 || !ok {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, rest, ok = strings.Cut(rest, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[len(pieces)-1])
}

func (s *readSet) inNestedRoot(name string) bool {
	for dir := path.Dir(name); dir != s.root && dir != path.Dir(dir); dir = path.Dir(dir) {
		if s.index.roots[dir] {
			return true
		}
	}
	return false
}

// candidates yields at least the paths of a listing that are read, some of them twice.
func (s *readSet) candidates(l *listing) iter.Seq[string] {
	return func(yield func(string) bool) {
		groups := s.whenModified.candidates(l)
		for dir := range s.modules {
			groups = append(groups, l.byDir[dir])
		}
		for _, named := range []map[string]string{s.files, s.via} {
			groups = append(groups, slices.DeleteFunc(sortedKeys(named), func(name string) bool { return !l.has(name) }))
		}
		seen := map[string]bool{}
		for _, a := range s.areas {
			if a.kind == byGlob && !strings.Contains(a.pattern, "/") && !strings.Contains(a.pattern, "**") {
				groups = append(groups, l.byDir[a.dir])
			} else if !seen[a.dir] {
				groups, seen[a.dir] = append(groups, l.under(a.dir)), true
			}
			if l.has(a.dir) {
				groups = append(groups, []string{a.dir})
			}
		}
		for _, group := range groups {
			for _, name := range group {
				if !yield(name) {
					return
				}
			}
		}
	}
}

func isCode(name string) bool {
	return hclfile.IsConfiguration(name) || slices.Contains([]string{unitFile, stackFile, lockFile}, path.Base(name))
}

func looksLikeKey(name string) bool {
	name = strings.ToLower(name)
	return hasSuffix(name, ".pub", ".pem", ".crt", ".cer") || strings.HasPrefix(path.Base(name), "id_") ||
		strings.Contains(name, "key") || strings.Contains(name, "ssh")
}

var (
	documentFolders = []string{"doc", "docs", ".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".woodpecker"}
	documentNames   = []string{
		"readme", "readme.txt", "license", "license.txt", "licence", "notice", "changelog", "codeowners",
		".gitignore", ".gitattributes", ".editorconfig", ".pre-commit-config.yaml", ".tflint.hcl", ".terraform-docs.yml",
		".gitlab-ci.yml", ".drone.yml", ".woodpecker.yml", "jenkinsfile", "renovate.json", ".planwarden.yaml",
		"atlantis.yaml",
	}
)

// isDocumentation reports whether a path is for people, or for the repository's own tooling.
func isDocumentation(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	base := parts[len(parts)-1]
	return hasSuffix(base, ".md", ".markdown", ".rst", ".adoc") || slices.Contains(documentNames, base) ||
		slices.ContainsFunc(parts[:len(parts)-1], func(dir string) bool { return slices.Contains(documentFolders, dir) })
}
