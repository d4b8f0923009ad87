package config

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/rules"
)

// maxAlternatives bounds what a glob stands for, since each {a,b} doubles the work of a match.
const maxAlternatives = 4096

var (
	workspaceName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)
	quotedName    = regexp.MustCompile(`"([^"]*)"`)
)

// ParseProject reads a .planwarden.yaml, whose name goes into the errors. It
// expands no variable, since a merge request can write this file.
func ParseProject(name string, data []byte) (Project, error) {
	return parseProject(name, data, rules.Policy{})
}

// parseProject lets the file name the operator's custom rules.
func parseProject(name string, data []byte, operator rules.Policy) (Project, error) {
	var project Project
	p := newProblems(name)
	decode(data, &project, p, nil)
	for i, root := range project.Roots {
		p.root(item("roots", i), root)
	}
	p.names(project)
	p.samePaths(project)
	p.states(project)
	for i, glob := range project.Ignore {
		p.repoGlob(item("ignore", i), ".", glob)
	}
	bound := project.Rules.Under(operator)
	p.policy("", bound.Validate())
	if err := p.err(); err != nil {
		return Project{}, err
	}
	return project, nil
}

func (p *problems) root(key string, root Root) {
	p.repoGlob(key+".path", ".", root.Path)
	if !filepath.IsLocal(root.Path) {
		root.Path = "." // or each path that starts from it would be reported too
	}
	p.execution(key, root)
	if root.Workspace != "" && !workspaceName.MatchString(root.Workspace) {
		p.add(key+".workspace", "expected letters, digits, dots, dashes and underscores, and no dot or dash first")
	}
	if p.given(key+".parallelism") && root.Parallelism < 1 {
		p.add(key+".parallelism", "must be 1 or more: leave it out for the engine's default")
	}
	for i, file := range root.VarFiles {
		p.repoPath(item(key+".var_files", i), root.Path, file)
	}
	for i, other := range root.DependsOn {
		if at := item(key+".depends_on", i); strings.Contains(other, "*") {
			p.add(at, "takes no glob: list each root")
		} else if p.repoPath(at, ".", other) {
			root.DependsOn[i] = path.Clean(other)
		}
	}
	for i, glob := range root.Watch {
		p.repoGlob(item(key+".watch", i), root.Path, glob)
	}
}

func (p *problems) repoGlob(key, from, glob string) {
	if strings.HasPrefix(glob, "!") {
		p.add(key, "a glob cannot be negated with !: list what it should match")
	} else if p.repoPath(key, from, glob) {
		p.glob(key, glob)
	}
}

func (p *problems) repoPath(key, from, name string) bool {
	switch {
	case strings.TrimSpace(name) == "":
		p.add(key, `is missing or empty: give a path, or "." for the repository's top`)
	case strings.Contains(name, `\`):
		p.add(key, "holds a backslash: separate folders with /")
	case path.IsAbs(name):
		p.add(key, "must be a relative path within the repository: remove the first /")
	case !filepath.IsLocal(path.Join(from, name)) && from == ".":
		p.add(key, "leaves the repository: give the path from the repository's top")
	case !filepath.IsLocal(path.Join(from, name)):
		p.add(key, "leaves the repository: give the path from the root's folder")
	default:
		return true
	}
	return false
}

func (p *problems) glob(key, glob string) {
	alternatives := 1
	for group := range strings.SplitSeq(glob, "{") {
		alternatives = min(alternatives*(1+strings.Count(group, ",")), maxAlternatives+1)
	}
	if !doublestar.ValidatePattern(glob) {
		p.add(key, "is not a valid glob: close each [ and {")
	} else if alternatives > maxAlternatives {
		p.add(key, "has more than %d alternatives: use * in place of some", maxAlternatives)
	}
}

// policy gives lines to the errors of rules.Policy, each of which reads "KEY: message".
// section is the key that holds `rules`.
func (p *problems) policy(section string, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			p.policy(section, each)
		}
		return
	}
	if err == nil {
		return
	}
	key, message, _ := strings.Cut(err.Error(), ": ")
	if !strings.HasPrefix(key, "rules") || message == "" {
		key, message = "rules", err.Error()
	}
	key = child(section, key)
	if name := quotedName.FindStringSubmatch(message); name != nil && p.given(child(key, name[1])) {
		key = child(key, name[1])
	}
	p.add(key, "%s", message)
}
