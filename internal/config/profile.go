package config

import (
	"fmt"
	"os"
	"time"
)

// Profile is what the server knows about one entry in an agent's configuration: enough to tell which roots a change
// affects, when a plan is out of date, and whether guests are backed up. It contains no secret.
type Profile struct {
	Match string `json:"match"`
	Forge string `json:"forge,omitempty"`
	// Settings is a keyed hash of all that the entry puts into a plan.
	Settings string          `json:"settings"`
	Hooks    []HookProfile   `json:"hooks,omitempty"`
	Cluster  *ClusterProfile `json:"cluster,omitempty"`
	Roots    []RootProfile   `json:"roots,omitempty"`
	Passed   Passed          `json:"passed,omitzero"`
	// PlacedVariables is the result of Repo.PlacedVariables.
	PlacedVariables map[string][]string `json:"placed_variables,omitempty"`
}

// HookProfile is a hook without its command and its keys.
type HookProfile struct {
	Name  string   `json:"name"`
	When  string   `json:"when"`
	Reads []string `json:"reads,omitempty"`
}

// ClusterProfile is a `proxmox` section without its address and its token.
type ClusterProfile struct {
	BackupStorage string `json:"backup_storage,omitempty"`
	BackupSeconds int64  `json:"backup_seconds"`
	RequireBackup bool   `json:"require_backup,omitempty"`
}

// RootProfile is an entry of `roots`.
type RootProfile struct {
	Path string `json:"path,omitempty"`
	Name string `json:"name,omitempty"`
	// Env is a keyed hash of its variables, or "". They can hold the address of a root's state.
	Env     string          `json:"env,omitempty"`
	Cluster *ClusterProfile `json:"cluster,omitempty"`
	// Passed includes what the root gets from the repository's `env`.
	Passed Passed `json:"passed,omitzero"`
}

// Profiles describes the entries of an agent's configuration. hash must be a keyed hash, so that no secret can be
// guessed from its results.
func (s *Server) Profiles(hash func(text string) string) []Profile {
	var profiles []Profile
	for _, entry := range s.Repos {
		repo := s.inherit(entry)
		p := Profile{
			Match: repo.Match, Forge: repo.Forge,
			Settings: hash(repo.planSettings()), Cluster: repo.Proxmox.profile(),
			Passed: passedBy(repo.Env), PlacedVariables: repo.PlacedVariables(),
		}
		for _, hook := range repo.Hooks {
			p.Hooks = append(p.Hooks, HookProfile{Name: hook.Name, When: hook.When, Reads: hook.Reads})
		}
		for _, root := range repo.Roots {
			rootProfile := RootProfile{Path: root.Path, Name: root.Name, Cluster: root.Proxmox.profile()}
			rootProfile.Passed = passedBy(repo.With(root).Env)
			if len(root.Env) > 0 {
				rootProfile.Env = hash(fmt.Sprintf("%q", root.Env))
			}
			p.Roots = append(p.Roots, rootProfile)
		}
		profiles = append(profiles, p)
	}
	return profiles
}

// planSettings returns, as one text, every setting that a plan depends on, including secrets.
func (r Repo) planSettings() string {
	contents := map[string][]byte{}
	for target, source := range r.Files {
		contents[target], _ = os.ReadFile(source) // A plan reports a file that cannot be read.
	}
	text := fmt.Sprintf("%q %q %q %q %q", r.AllowProviders, r.Env, r.ApplyVariables(), contents, r.Hooks)
	for _, root := range r.Roots {
		text += fmt.Sprintf(" %q %q %q %q", root.Path, root.Name, root.Env, r.With(root).ApplyVariables())
	}
	for _, settings := range r.Variants() {
		text += fmt.Sprintf(" %q", settings.BackupSettings())
	}
	return text
}

func (cluster *Proxmox) profile() *ClusterProfile {
	if cluster == nil {
		return nil
	}
	return &ClusterProfile{
		BackupStorage: cluster.BackupStorage, RequireBackup: cluster.RequireBackup,
		BackupSeconds: int64(cluster.BackupTimeout.Seconds()),
	}
}

func (p *ClusterProfile) section() *Proxmox {
	if p == nil {
		return nil
	}
	return &Proxmox{
		BackupStorage: p.BackupStorage, RequireBackup: p.RequireBackup,
		BackupTimeout: time.Duration(p.BackupSeconds) * time.Second,
	}
}

// ProfileOf returns the first of some profiles that matches a repository, or nil.
func ProfileOf(profiles []Profile, forgeName, path string) *Profile {
	for i, p := range profiles {
		if (Repo{Match: p.Match, Forge: p.Forge}).serves(forgeName, path) {
			return &profiles[i]
		}
	}
	return nil
}

// WithProfile returns the server's entry for an agent's repository, completed with the profile that the agent sent.
func (r Repo) WithProfile(p *Profile) Repo {
	r.Profile = p
	if p == nil {
		return r
	}
	r.Proxmox = p.Cluster.section()
	// The server does not have the variables, so their hash is used as the plan's input instead.
	r.Env = map[string]string{"settings": p.Settings}
	for _, hook := range p.Hooks {
		r.Hooks = append(r.Hooks, Hook{Name: hook.Name, When: hook.When, Reads: hook.Reads})
	}
	for _, root := range p.Roots {
		entry := RootSettings{Path: root.Path, Name: root.Name, Proxmox: root.Cluster.section()}
		if root.Env != "" {
			entry.Env = map[string]string{"root": root.Env}
		}
		r.ProfileRoots = append(r.ProfileRoots, entry)
	}
	return r
}
