package roots

import (
	"path"
	"regexp"
	"slices"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// sampleName matches the var files that are there to be copied, such as example.tfvars.
var sampleName = regexp.MustCompile(`(?i)(^|[._-])(example|sample|template|dist)s?[._-]`)

// UnreadVarFiles returns the var files among names that no root's plan reads. It leaves out samples and test files.
func UnreadVarFiles(found []Root, names []string) (unread []string) {
	for _, name := range names {
		isSample := sampleName.MatchString(path.Base(name)) || isExampleOrTest(path.Dir(name))
		if !hclfile.IsVariables(name) || isSample {
			continue
		}
		if !slices.ContainsFunc(found, func(root Root) bool { return root.loads(name) }) {
			unread = append(unread, name)
		}
	}
	return unread
}

// loads reports whether the root loads a var file. Unlike for Reads, it is not enough that the file is in the root's
// folder or matches a guess.
func (r Root) loads(name string) bool {
	s := r.reads
	isAutoLoaded := hclfile.IsAutoLoaded(name) && slices.Contains(s.workdirs, path.Dir(name))
	if s.files[name] != "" || s.via[name] != "" || isAutoLoaded {
		return true
	}
	return slices.ContainsFunc(s.areas, func(a area) bool {
		rel, ok := inside(a.dir, name)
		isNamed := a.kind == byGlob || a.kind == everything || hclfile.IsVariables(a.pattern)
		return ok && isNamed && s.covers(a, name, rel)
	})
}
