package config

import (
	"cmp"
	"path"
	"slices"

	"github.com/planwarden/planwarden/rules"
)

// ProjectFile is the name of a repository's own configuration.
const ProjectFile = ".planwarden.yaml"

// Project is a repository's .planwarden.yaml. The zero value stands for a missing file.
type Project struct {
	Roots []Root `yaml:"roots"`
	// Ignore holds globs for the paths that are left alone, from the repository's top.
	Ignore []string     `yaml:"ignore"`
	Rules  rules.Policy `yaml:"rules"`
}

// Root adjusts the roots whose folder matches Path.
type Root struct {
	// Path is a glob from the repository's top, which is ".".
	Path string `yaml:"path"`
	// Engine is "tofu", "terraform", "terragrunt", or empty to find out.
	Engine string `yaml:"engine"`
	// Version is a constraint on Engine's version.
	Version string `yaml:"version"`
	// TerragruntEngine is what Terragrunt runs: "tofu", "terraform", or empty to find out.
	TerragruntEngine string `yaml:"terragrunt_engine"`
	Workspace        string `yaml:"workspace"`
	// Lock names a group of roots that are applied one at a time.
	Lock string `yaml:"lock"`
	// VarFiles are relative to the root.
	VarFiles []string `yaml:"var_files"`
	// DependsOn are roots, from the repository's top.
	DependsOn []string `yaml:"depends_on"`
	// Watch are globs for further files that the root reads, from the root or from the top.
	Watch []string `yaml:"watch"`
	// BackendConfig holds "KEY=VALUE" settings, and files relative to the root.
	BackendConfig []string `yaml:"backend_config"`
	// State is "gitlab" for the GitLab-managed state called StateName.
	State     string `yaml:"state"`
	StateName string `yaml:"state_name"`
	// Hooks are names from the server's configuration, in the order in which they run.
	Hooks []string `yaml:"hooks"`
}

// Root returns the settings of the root in dir, with dir as its Path. Of the
// entries that match, a later one wins for each key that it sets.
func (p Project) Root(dir string) Root {
	root := Root{Path: path.Clean(dir)}
	for _, entry := range p.Roots {
		if !matchesFolder(entry.Path, root.Path) {
			continue
		}
		root.Engine = cmp.Or(entry.Engine, root.Engine)
		root.Workspace = cmp.Or(entry.Workspace, root.Workspace)
		root.Lock = cmp.Or(entry.Lock, root.Lock)
		root.VarFiles = listOr(entry.VarFiles, root.VarFiles)
		root.DependsOn = listOr(entry.DependsOn, root.DependsOn)
		root.Watch = listOr(entry.Watch, root.Watch)
		root.Version = cmp.Or(entry.Version, root.Version)
		root.TerragruntEngine = cmp.Or(entry.TerragruntEngine, root.TerragruntEngine)
		root.BackendConfig = listOr(entry.BackendConfig, root.BackendConfig)
		root.State = cmp.Or(entry.State, root.State)
		root.StateName = cmp.Or(entry.StateName, root.StateName)
		root.Hooks = listOr(entry.Hooks, root.Hooks)
	}
	return root
}

// Ignores reports whether a path, or a folder that it lies in, is under `ignore`.
func (p Project) Ignores(name string) bool {
	for name = path.Clean(name); ; name = path.Dir(name) {
		if slices.ContainsFunc(p.Ignore, func(glob string) bool { return matchesFolder(glob, name) }) {
			return true
		}
		if parent := path.Dir(name); parent == "." || parent == name {
			return false
		}
	}
}

// matchesFolder keeps "*" and ".*" from matching the repository's top by its name ".".
func matchesFolder(glob, name string) bool {
	glob = path.Clean(glob)
	if name == "." {
		return glob == "." || glob == "**"
	}
	return matches(glob, name)
}

func listOr(list, otherwise []string) []string {
	if list == nil {
		return otherwise
	}
	return slices.Clone(list)
}
