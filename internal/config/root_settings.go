package config

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// RootSettings are the server's own settings for some of a repository's root modules.
// Whatever an entry leaves out comes from the repository's settings.
type RootSettings struct {
	// Path is a glob for the root's folder, and Name one for its name. At least one is set.
	Path string `yaml:"path"`
	Name string `yaml:"name"`
	// Env is added to the repository's.
	Env map[string]string `yaml:"env"`
	// ApplyEnv replaces the repository's ApplyEnv as a whole, so that a root does not get another root's credentials.
	ApplyEnv map[string]string `yaml:"apply_env"`
	// Hooks names the apply hooks that the root may use, since they have keys too. If it is nil, that is all of the
	// repository's, or none if the entry has ApplyEnv.
	Hooks     []string `yaml:"hooks"`
	Proxmox   *Proxmox `yaml:"proxmox"`
	Approvals *int     `yaml:"approvals"`
	Appliers  *People  `yaml:"appliers"`
}

// RootID is what an entry of RootSettings selects a root by.
type RootID struct {
	Folder string `json:"folder"`
	Name   string `json:"name"`
}

// Ownership says which entry of RootSettings applies to a root. A merge request can change a root's folder and name, so
// the settings follow the root's state instead.
type Ownership struct {
	// Root is the root's folder and name in the planned code.
	Root RootID `json:"root"`
	// Owners are the target branch's roots that have the same state. The first decides the credentials and the cluster.
	Owners []RootID `json:"owners,omitempty"`
	// New is true when the target branch had no such root while the merge request was open.
	New bool `json:"new,omitempty"`
}

// OwnedByItself returns the ownership of a root without a name that the target branch has too.
func OwnedByItself(folder string) Ownership {
	id := RootID{Folder: folder, Name: folder}
	return Ownership{Root: id, Owners: []RootID{id}}
}

// Or returns o or, if o was never recorded, OwnedByItself(folder).
func (o Ownership) Or(folder string) Ownership {
	if o.Root == (RootID{}) {
		return OwnedByItself(folder)
	}
	return o
}

// After returns the ownership of a merged root. It keeps the earlier owners, so that their approvals and appliers still
// apply.
func (o Ownership) After(before Ownership) Ownership {
	o.Root = cmp.Or(o.Root, before.Root)
	o.New = o.New || before.New
	for _, owner := range before.Owners {
		if !slices.Contains(o.Owners, owner) {
			o.Owners = append(slices.Clip(o.Owners), owner)
		}
	}
	return o
}

// deciding lists the roots whose entries decide the settings.
func (o Ownership) deciding() []RootID {
	if len(o.Owners) == 0 {
		return []RootID{o.Root}
	}
	return o.Owners
}

// Selects reports whether the entry is for a root.
func (e RootSettings) Selects(id RootID) bool {
	return (e.Path == "" || matchesFolder(e.Path, id.Folder)) && (e.Name == "" || matchesFolder(e.Name, id.Name))
}

// String names the entry by what it selects.
func (e RootSettings) String() string {
	if e.Path != "" && e.Name != "" {
		return e.Name + " in " + e.Path
	}
	return e.Path + e.Name
}

// entryIndex returns the place of the first entry that selects a root, or -1.
func entryIndex(entries []RootSettings, id RootID) int {
	return slices.IndexFunc(entries, func(e RootSettings) bool { return e.Selects(id) })
}

// HasRootSettings reports whether some roots have settings of their own, in the server's file or in an agent's.
func (r Repo) HasRootSettings() bool { return len(r.Roots)+len(r.ProfileRoots) > 0 }

// With returns the repository's settings as one of its entries changes them.
func (r Repo) With(entry RootSettings) Repo {
	r.Roots = nil
	r.ProfileRoots = nil
	if len(entry.Env) > 0 {
		env := map[string]string{}
		maps.Copy(env, r.Env)
		maps.Copy(env, entry.Env)
		r.Env = env
	}
	if entry.ApplyEnv != nil {
		r.ApplyEnv = entry.ApplyEnv
		r.applyHooks = []string{}
	}
	if entry.Hooks != nil {
		r.applyHooks = entry.Hooks
	}
	r.Proxmox = cmp.Or(entry.Proxmox, r.Proxmox)
	r.Approvals = *cmp.Or(entry.Approvals, &r.Approvals)
	r.Appliers = cmp.Or(entry.Appliers, r.Appliers)
	return r
}

// AllowsHook reports whether a root with these settings may use a hook. A before_plan hook has nothing that a plan must
// not see.
func (r Repo) AllowsHook(hook Hook) bool {
	return hook.When == BeforePlan || r.applyHooks == nil || slices.Contains(r.applyHooks, hook.Name)
}

func (r Repo) forID(id RootID) Repo {
	settings := r.With(RootSettings{})
	for _, entries := range [][]RootSettings{r.Roots, r.ProfileRoots} {
		if i := entryIndex(entries, id); i >= 0 {
			settings = settings.With(entries[i])
		}
	}
	return settings
}

// ForRoot returns the settings that a root is planned and applied with.
func (r Repo) ForRoot(o Ownership) Repo {
	settings := r.forID(o.deciding()[0])
	for _, owner := range o.Owners {
		settings.Approvals = max(settings.Approvals, r.forID(owner).Approvals)
	}
	if o.New {
		// The merge request chose the root's folder and name, so it could have chosen the least strict entry.
		settings.Approvals = r.MostApprovals()
	}
	return settings
}

// AppliersOf returns the `appliers` lists of a root. A user must be in every list to apply the root.
func (r Repo) AppliersOf(o Ownership) (lists []People) {
	for _, id := range o.deciding() {
		if appliers := r.forID(id).Appliers; appliers != nil {
			lists = append(lists, *appliers)
		}
	}
	return lists
}

// ChangesEntry reports whether a root gets other settings once its merge request is merged.
func (r Repo) ChangesEntry(o Ownership) bool {
	return entryIndex(r.Roots, o.Root) != entryIndex(r.Roots, o.deciding()[0])
}

// Variants lists the repository's own settings, and then those that each entry gives.
func (r Repo) Variants() []Repo {
	variants := []Repo{r.With(RootSettings{})}
	for _, entry := range r.Roots {
		variants = append(variants, r.With(entry))
	}
	return variants
}

// MostApprovals is how many approvals the strictest root needs.
func (r Repo) MostApprovals() int {
	most := r.Approvals
	for _, entry := range r.Roots {
		most = max(most, *cmp.Or(entry.Approvals, &most))
	}
	return most
}

func (l loader) rootSettings(key string, repo *Repo, e *RootSettings) {
	if e.Path == "" && e.Name == "" {
		l.add(key, "selects no root: give a `path`, a `name` or both, each of which may be a glob")
	}
	if strings.HasPrefix(e.Path, "/") || strings.Contains(e.Path, `\`) || strings.HasPrefix(path.Clean(e.Path), "..") {
		l.add(key+".path", "expected a folder or a glob from the top of the repository, such as dr/**")
	}
	l.glob(key+".path", e.Path)
	l.glob(key+".name", e.Name)
	if e.Approvals != nil && *e.Approvals < 0 {
		l.add(key+".approvals", "must be 0 or more")
	}
	if e.Appliers != nil && e.Appliers.Empty() {
		l.add(key+".appliers", "names nobody: list users or groups, or remove it to use the repository's list")
	}
	for i, name := range e.Hooks {
		if _, defined := repo.Hook(name); !defined && repo.Agent == "" {
			l.add(item(key+".hooks", i), "names no hook of this repository: define %q under its `hooks`", name)
		}
	}
	l.env(key+".env", e.Env)
	l.env(key+".apply_env", e.ApplyEnv)
	l.proxmox(key+".proxmox", e.Proxmox)
}
