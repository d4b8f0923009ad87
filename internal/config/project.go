package config

import (
	"cmp"
	"path"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/planwarden/planwarden/rules"
)

// ProjectFile is the name of a repository's own configuration.
const ProjectFile = ".planwarden.yaml"

// Project is a repository's .planwarden.yaml. The zero value stands for a missing file.
type Project struct {
	Roots []Root `yaml:"roots"`
	// Ignore holds globs for the paths that planwarden ignores, relative to the top of the repository.
	Ignore []string     `yaml:"ignore"`
	Rules  rules.Policy `yaml:"rules"`

	// FromAtlantis is true for a project that was read from an atlantis.yaml.
	FromAtlantis bool `yaml:"-"`
	// Undiscovered holds globs for the folders that are roots only if an entry lists them.
	Undiscovered []string `yaml:"-"`
}

// Root adjusts the roots whose folder matches Path.
type Root struct {
	// Name makes the entry a separate root module, so that one folder can be several roots.
	Name string `yaml:"name"`
	// Path is a glob, relative to the top of the repository. The top itself is ".".
	Path string `yaml:"path"`
	// Engine is "tofu", "terraform", "terragrunt", or empty to detect it.
	Engine string `yaml:"engine"`
	// Version is a constraint on Engine's version.
	Version string `yaml:"version"`
	// TerragruntEngine is what Terragrunt runs: "tofu", "terraform", or empty to detect it.
	TerragruntEngine string `yaml:"terragrunt_engine"`
	Workspace        string `yaml:"workspace"`
	// Lock names a group of roots that are applied one at a time.
	Lock string `yaml:"lock"`
	// VarFiles are relative to the root.
	VarFiles []string `yaml:"var_files"`
	// DependsOn are the names of roots, or folders from the repository's top.
	DependsOn []string `yaml:"depends_on"`
	// Watch has globs for other files that the root reads, relative to the root or to the top of the repository.
	Watch []string `yaml:"watch"`
	// BackendConfig holds "KEY=VALUE" settings, and files relative to the root.
	BackendConfig []string `yaml:"backend_config"`
	// State is "gitlab" or "gitea" for the state called StateName, which that forge keeps.
	State     string `yaml:"state"`
	StateName string `yaml:"state_name"`
	// Hooks are names from the server's configuration, in the order in which they run.
	Hooks []string `yaml:"hooks"`
	// Parallelism limits how many resources the engine works on at once. Zero leaves that to the engine.
	Parallelism int `yaml:"parallelism"`
	// Autoplan is false for a root that is planned only when someone asks.
	Autoplan *bool `yaml:"autoplan"`

	// The rest comes only from an atlantis.yaml.

	Vars []Var `yaml:"-"`
	// WhenModified, unless nil, has globs for the files whose change triggers a plan of the root. They are relative to
	// the top of the repository, and "!" negates a glob.
	WhenModified []string `yaml:"-"`
	// OrderGroup orders applies: roots with a lower number are applied first.
	OrderGroup int `yaml:"-"`
	// Declined, unless empty, says why the root cannot be planned.
	Declined string `yaml:"-"`
	// Implied is true for an entry that planwarden added itself. It does not turn a child module's folder into a root.
	Implied bool `yaml:"-"`
}

// Var is a -var argument.
type Var struct {
	Name, Value string
	// After is how many of the root's var files come before this argument. The last value of a variable wins.
	After int
}

// Root returns the settings of the unnamed root in dir, with dir as its Path. Of the
// unnamed entries that match, a later one wins for each key that it sets.
func (p Project) Root(dir string) Root {
	root := Root{Path: path.Clean(dir)}
	for _, entry := range p.Roots {
		if entry.Name == "" && (entry.Path == root.Path || matchesFolder(entry.Path, root.Path)) {
			root.override(entry)
		}
	}
	return root
}

// RootsIn returns the settings of each root in dir, and never an empty list. A folder with named entries also has an
// unnamed root only if an unnamed entry has exactly its path.
func (p Project) RootsIn(dir string) []Root {
	dir = path.Clean(dir)
	var found []Root
	hasUnnamed := false
	for _, entry := range p.Roots {
		switch {
		case path.Clean(entry.Path) != dir:
		case entry.Name == "":
			hasUnnamed = true
		default:
			found = append(found, p.named(entry))
		}
	}
	if hasUnnamed || len(found) == 0 {
		return append([]Root{p.Root(dir)}, found...)
	}
	return found
}

// named returns the settings of a named entry. Its own settings override those of the globs that match its folder.
func (p Project) named(entry Root) Root {
	root := Root{Name: entry.Name, Path: path.Clean(entry.Path)}
	for _, other := range p.Roots {
		if other.Name == "" && IsGlob(other.Path) && matchesFolder(other.Path, root.Path) {
			root.override(other)
		}
	}
	root.override(entry)
	return root
}

// override takes each setting that entry gives.
func (r *Root) override(entry Root) {
	r.Engine = cmp.Or(entry.Engine, r.Engine)
	r.Workspace = cmp.Or(entry.Workspace, r.Workspace)
	r.Lock = cmp.Or(entry.Lock, r.Lock)
	r.VarFiles = listOr(entry.VarFiles, r.VarFiles)
	r.DependsOn = listOr(entry.DependsOn, r.DependsOn)
	r.Watch = listOr(entry.Watch, r.Watch)
	r.Version = cmp.Or(entry.Version, r.Version)
	r.TerragruntEngine = cmp.Or(entry.TerragruntEngine, r.TerragruntEngine)
	r.BackendConfig = listOr(entry.BackendConfig, r.BackendConfig)
	r.State = cmp.Or(entry.State, r.State)
	r.StateName = cmp.Or(entry.StateName, r.StateName)
	r.Hooks = listOr(entry.Hooks, r.Hooks)
	r.Parallelism = cmp.Or(entry.Parallelism, r.Parallelism)
	r.Autoplan = cmp.Or(entry.Autoplan, r.Autoplan)
	r.Vars = listOr(entry.Vars, r.Vars)
	r.WhenModified = listOr(entry.WhenModified, r.WhenModified)
	r.OrderGroup = cmp.Or(entry.OrderGroup, r.OrderGroup)
	r.Declined = cmp.Or(entry.Declined, r.Declined)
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

// matchesFolder reports whether a glob matches a folder. "*" and ".*" do not match the top of the repository, whose
// name is ".". Composed and decomposed accents match each other.
func matchesFolder(glob, name string) bool {
	glob = path.Clean(glob)
	if name == "." {
		return glob == "." || glob == "**"
	}
	return matches(norm.NFC.String(glob), norm.NFC.String(name))
}

func listOr[T any](list, otherwise []T) []T {
	if list == nil {
		return otherwise
	}
	return slices.Clone(list)
}
