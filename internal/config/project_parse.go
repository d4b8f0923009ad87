package config

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/rules"
)

// maxAlternatives bounds the number of globs that a glob expands to, since each {a,b} doubles the work of a match.
const maxAlternatives = 4096

const plainNameRemedy = "expected letters, digits, dots, dashes and underscores, not starting with a dot or a dash"

var (
	// plainIdentifier also matches the valid names of a state.
	plainIdentifier = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]*$`)
	quotedName      = regexp.MustCompile(`"([^"]*)"`)
)

// ParseProject reads a .planwarden.yaml without knowing the operator's rules. name is the file's name in errors. It
// expands no variable, since a merge request can write this file.
func ParseProject(name string, data []byte) (Project, error) {
	return parseProject(name, data, nil)
}

// parseProject lets the file name the operator's custom rules. operator is nil in a command that does not have the
// server's configuration.
func parseProject(name string, data []byte, operator *rules.Policy) (Project, error) {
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
	limited := project.Rules.Under(*cmp.Or(operator, &rules.Policy{}))
	p.policy("", limited.Validate())
	if operator == nil {
		p.explainUnknownRules(project.Rules)
	}
	if err := p.err(); err != nil {
		return Project{}, err
	}
	return project, nil
}

const operatorRuleHint = ". If this is one of the operator's custom rules: only the server knows those, " +
	"and this command does not. Remove the entry from this file, " +
	"and ask the operator to add it to the server's configuration file"

// explainUnknownRules adds operatorRuleHint to the error of each entry that names an unknown rule.
func (p *problems) explainUnknownRules(policy rules.Policy) {
	ruleByKey := map[string]string{}
	for id := range policy.Severity {
		ruleByKey["rules.severity."+id] = id
	}
	for i, exception := range policy.Exceptions {
		ruleByKey[item("rules.exceptions", i)+".rule"] = exception.Rule
	}
	for _, problem := range p.found {
		id := ruleByKey[problem.Key]
		_, builtIn := rules.Lookup(id)
		own := slices.ContainsFunc(policy.Custom, func(rule rules.CustomRule) bool { return rule.ID == id })
		if id != "" && !builtIn && !own && !p.unreadable[problem.Key] {
			problem.Message += operatorRuleHint
		}
	}
}

func (p *problems) root(key string, root Root) {
	p.repoGlob(key+".path", ".", root.Path)
	if !filepath.IsLocal(root.Path) {
		root.Path = "." // or each path that starts from it would be reported too
	}
	p.execution(key, root)
	if root.Workspace != "" && !plainIdentifier.MatchString(root.Workspace) {
		p.add(key+".workspace", plainNameRemedy)
	}
	if p.given(key+".parallelism") && root.Parallelism < 1 {
		p.add(key+".parallelism", "must be 1 or more: leave it out for the engine's default")
	}
	for i, file := range root.VarFiles {
		p.repoPath(item(key+".var_files", i), root.Path, file)
	}
	for i, other := range root.DependsOn {
		if at := item(key+".depends_on", i); strings.Contains(other, "*") {
			p.add(at, "cannot be a glob: list each root")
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
		p.add(key, `is missing or empty: give a path, or "." for the top of the repository`)
	case strings.Contains(name, `\`):
		p.add(key, "contains a backslash: separate folders with /")
	case path.IsAbs(name):
		p.add(key, "must be a relative path within the repository: remove the first /")
	case !filepath.IsLocal(path.Join(from, name)) && from == ".":
		p.add(key, "leaves the repository: give the path from the top of the repository")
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

// policy records the errors of rules.Policy.Validate with their line numbers. Each error reads "KEY: message". section
// is the key that contains `rules`.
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
		key = "rules"
		message = err.Error()
	}
	key = child(section, key)
	if name := quotedName.FindStringSubmatch(message); name != nil && p.given(child(key, name[1])) {
		key = child(key, name[1])
	}
	p.add(key, "%s", message)
}
