package roots

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// readSet describes the paths that a root reads, whether they exist or not, and the reason for each.
type readSet struct {
	root  string
	index *index
	// modules holds the folders whose configuration is loaded. workdirs holds the folders whose lock file and var files
	// are also loaded.
	modules  map[string]string
	workdirs []string
	files    map[string]string
	// ofSiblings holds the var files and backend files of the other roots in the same folder.
	ofSiblings map[string]bool
	// via holds the links and submodules on the way to a known path, and the absent content that the root needs.
	via   map[string]string
	areas []area
	// whenModified matches more files that affect the root, even if it does not read them.
	whenModified whenModified
}

// area selects some of the files below a folder.
type area struct {
	dir  string
	kind areaKind
	// pattern is relative to dir. It is a glob or, for a guess, a path with holes.
	pattern string
	reason  string
	// quiet marks a guessed path whose absence raises no error, as in fileset().
	quiet bool
}

type areaKind uint8

const (
	byGlob areaKind = iota
	everything
	// allButDocuments and the two kinds of guess also leave out the files that match `ignore`.
	allButDocuments
	guess
	// keyGuess is a guess that matches only files named like a key or a certificate.
	keyGuess
)

func (s *readSet) why(name string) (reason string, ok bool) {
	reason, ok = s.opens(name)
	if !ok {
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
	// A guess matches documentation or configuration files only if its pattern ends like such a file.
	pieces := strings.Split(a.pattern, otherKeys)
	end := "x" + pieces[len(pieces)-1]
	if !fitsGuess(a.pattern, rel) ||
		isDocumentation(rel) && !isDocumentation(end) || isCode(name) && !isCode(end) || s.index.ignores(name) {
		return false
	}
	return a.dir != s.root || pieces[0] != "" || !s.inNestedRoot(name)
}

// fitsGuess reports whether a path, relative to the folder of a guess, matches the guess's pattern.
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
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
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

// candidates yields every path of a listing that the root reads. It may yield other paths, and some paths twice.
func (s *readSet) candidates(l *listing) iter.Seq[string] {
	return func(yield func(string) bool) {
		groups := s.whenModified.candidates(l)
		for dir := range s.modules {
			groups = append(groups, l.byDir[dir])
		}
		for _, named := range []map[string]string{s.files, s.via} {
			groups = append(groups, sets.Filter(sortedKeys(named), l.has))
		}
		seen := map[string]bool{}
		for _, a := range s.areas {
			if a.kind == byGlob && !strings.Contains(a.pattern, "/") && !strings.Contains(a.pattern, "**") {
				groups = append(groups, l.byDir[a.dir])
			} else if !seen[a.dir] {
				groups = append(groups, l.under(a.dir))
				seen[a.dir] = true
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
		".gitignore", ".gitattributes", ".editorconfig", ".pre-commit-config.yaml", ".tflint.hcl",
		".terraform-docs.yml", ".gitlab-ci.yml", ".drone.yml", ".woodpecker.yml", "jenkinsfile", "renovate.json",
		".planwarden.yaml", "atlantis.yaml",
	}
)

// isDocumentation reports whether a path is documentation, or configures the repository's own tools, such as CI.
func isDocumentation(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	base := parts[len(parts)-1]
	isDocumentFolder := func(dir string) bool { return slices.Contains(documentFolders, dir) }
	return hasSuffix(base, ".md", ".markdown", ".rst", ".adoc") || slices.Contains(documentNames, base) ||
		slices.ContainsFunc(parts[:len(parts)-1], isDocumentFolder)
}
