package config

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// engineNames are the programs that can run a root.
var engineNames = []string{"tofu", "terraform", "terragrunt"}

// Engine is an installed program that is not on PATH, or does not report its version.
type Engine struct {
	Path string `yaml:"path"`
	// Name is "tofu", "terraform" or "terragrunt". By default it is taken from the file's name.
	Name string `yaml:"name"`
	// Version, unless empty, overrides the version that the program reports.
	Version string `yaml:"version"`
}

// ModuleToken lets init read the git repositories under a URL.
type ModuleToken struct {
	URL   string `yaml:"url"`
	User  string `yaml:"user"`
	Token string `yaml:"token"`
}

// The moments at which a hook runs.
const (
	BeforePlan  = "before_plan"
	BeforeApply = "before_apply"
	AfterApply  = "after_apply"
)

// Hook is a command that a root can pick by its name.
type Hook struct {
	Name string `yaml:"name"`
	// When is before_plan, before_apply or after_apply.
	When string `yaml:"when"`
	// Command is run by /bin/sh in the root's folder.
	Command string `yaml:"command"`
	// Reads has globs for the files that the hook reads, relative to the root or to the top of the repository.
	Reads []string `yaml:"reads"`
	// Env and Files are given to this hook alone. Each file goes to a "~/PATH".
	Env   map[string]string `yaml:"env"`
	Files map[string]string `yaml:"files"`
}

var hookName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

const hookNameRemedy = "expected a hook's name: up to 64 letters, digits, dots, dashes and underscores"

// Hook returns the hook of a name.
func (r Repo) Hook(name string) (Hook, bool) {
	if i := slices.IndexFunc(r.Hooks, func(hook Hook) bool { return hook.Name == name }); i >= 0 {
		return r.Hooks[i], true
	}
	return Hook{}, false
}

func (l loader) engine(key string, e *Engine) {
	e.Path = l.resolve(e.Path)
	if info, err := os.Stat(e.Path); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		l.add(key+".path", "is not an executable file; a relative path starts from %s", l.folder)
	}
	for _, name := range engineNames {
		if strings.HasPrefix(filepath.Base(e.Path), name) {
			e.Name = cmp.Or(e.Name, name)
		}
	}
	l.oneOf(key+".name", e.Name, engineNames...)
	if _, err := version.NewVersion(e.Version); e.Version != "" && err != nil {
		l.add(key+".version", "expected a version, such as 1.9.1")
	}
}

func (l loader) execution(key string, r *Repo) {
	if r.StateReadToken != "" && r.StateToken == "" {
		l.add(key+".state_read_token", "needs state_token too, which applies use to lock and write the state")
	}
	for i := range r.ModuleTokens {
		at, m := item(key+".module_tokens", i), &r.ModuleTokens[i]
		l.require(at+".token", m.Token, "give a token that can only read these repositories")
		m.URL = l.site(at+".url", m.URL)
		m.User = cmp.Or(m.User, "planwarden")
		m.Token = l.token(at+".token", m.Token)
	}
	for i, host := range r.SubmoduleHosts {
		if !strings.Contains(host, "://") {
			host = "https://" + host
		}
		at := item(key+".submodule_hosts", i)
		r.SubmoduleHosts[i] = l.site(at, host)
		if strings.Count(r.SubmoduleHosts[i], "/") > 2 || strings.Contains(host, "*") {
			l.add(at, "expected one host, such as github.com, without a path or a wildcard")
		}
	}
	named := map[string]bool{}
	for i := range r.Hooks {
		at, hook := item(key+".hooks", i), &r.Hooks[i]
		if named[hook.Name] {
			l.add(at+".name", "an earlier hook has this name")
		}
		named[hook.Name] = true
		l.hook(at, hook)
	}
}

func (l loader) hook(key string, hook *Hook) {
	if !hookName.MatchString(hook.Name) {
		l.add(key+".name", hookNameRemedy)
	}
	l.oneOf(key+".when", hook.When, BeforePlan, BeforeApply, AfterApply)
	l.require(key+".command", hook.Command, "give a command for /bin/sh")
	for i, glob := range hook.Reads {
		if at := item(key+".reads", i); glob == "" || strings.ContainsAny(glob[:1], "/!") {
			l.add(at, "expected a path or a glob, from the root's folder or the top of the repository")
		} else {
			l.glob(at, glob)
		}
	}
	l.env(key+".env", hook.Env)
	for target := range hook.Files {
		if !strings.HasPrefix(target, "~/") {
			l.add(child(key+".files", keyName(target)),
				`must be "~/PATH": a hook's files stay out of the checkout, where a plan could read them`)
		}
	}
	hook.Files = l.files(key+".files", hook.Files)
}

// execution checks the settings that say how a root is run.
func (p *problems) execution(key string, root Root) {
	if root.Engine != "" {
		p.oneOf(key+".engine", root.Engine, engineNames...)
	}
	if root.TerragruntEngine != "" {
		p.oneOf(key+".terragrunt_engine", root.TerragruntEngine, "tofu", "terraform")
	}
	if _, err := version.NewConstraint(root.Version); root.Version != "" && err != nil {
		p.add(key+".version", `expected a constraint, such as 1.9.1 or "~> 1.9"`)
	}
	for i, setting := range root.BackendConfig {
		if !strings.Contains(setting, "=") {
			p.repoPath(item(key+".backend_config", i), root.Path, setting)
		}
	}
	for i, name := range root.Hooks {
		if at := item(key+".hooks", i); !hookName.MatchString(name) {
			p.add(at, hookNameRemedy)
		} else if slices.Index(root.Hooks, name) < i {
			p.add(at, "is listed twice")
		}
	}
}

// states checks that each root whose state the Git host keeps has a state_name, and that no two roots share a state.
func (p *problems) states(project Project) {
	owners := map[string]string{}
	for i, entry := range project.Roots {
		key := item("roots", i)
		root := project.Root(entry.Path)
		if entry.Name != "" {
			root = project.named(entry)
		}
		if entry.State != "" {
			p.oneOf(key+".state", entry.State, GitLab, Gitea)
		}
		manyRoots := IsGlob(entry.Path)
		name := entry.StateName
		if root.State == Gitea {
			name = strings.ToLower(name) // Gitea ignores case.
		}
		switch owner := owners[name]; {
		case entry.StateName == "":
			if entry.State != "" && !manyRoots && root.StateName == "" {
				p.add(key+".state_name",
					"is required with `state: %s`, since a wrong guess would plan every resource as new", entry.State)
			}
		case !plainIdentifier.MatchString(entry.StateName):
			p.add(key+".state_name", plainNameRemedy)
		case manyRoots:
			p.add(key+".state_name",
				"would give one state to every root that the glob matches: give each root its own entry and state_name")
		case root.State == "":
			p.add(key+".state_name", "needs `state: gitlab` or `state: gitea` too")
		case owner != "" && owner != cmp.Or(root.Name, root.Path):
			p.add(key+".state_name",
				"is the state of %s too, and each would destroy the other's resources", keyName(owner))
		default:
			owners[name] = cmp.Or(root.Name, root.Path)
		}
	}
}
