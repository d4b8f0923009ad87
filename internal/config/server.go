// Package config reads the server's configuration file and a repository's
// .planwarden.yaml. Its errors name file, line and key, and never show a secret.
package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/rules"
)

// Server is the configuration of `planwarden serve`. Load fills in every
// default, makes paths absolute and takes the final slash off site addresses.
type Server struct {
	Listen    string `yaml:"listen"`
	PublicURL string `yaml:"public_url"`
	DataDir   string `yaml:"data_dir"`
	// RedisURL is empty for the embedded store.
	RedisURL string `yaml:"redis_url"`
	// SecretKey may be empty with the embedded store.
	SecretKey string `yaml:"secret_key"`
	// OldSecretKeys are earlier keys. They are still used to decrypt.
	OldSecretKeys []string      `yaml:"old_secret_keys"`
	AdminToken    string        `yaml:"admin_token"`
	CAFile        string        `yaml:"ca_file"`
	Poll          time.Duration `yaml:"poll"`
	Lease         time.Duration `yaml:"lease"`
	MaxPlanAge    time.Duration `yaml:"max_plan_age"`
	ParallelPlans int           `yaml:"parallel_plans"`
	// WarmCheckouts is how many checkouts are kept for their next plan.
	WarmCheckouts   int              `yaml:"warm_checkouts"`
	Engines         []Engine         `yaml:"engines"`
	EngineDownloads EngineDownloads  `yaml:"engine_downloads"`
	Forges          map[string]Forge `yaml:"forges"`
	// Include has globs for the customers' files. Load adds their agents and entries to Agents and Repos.
	Include []string `yaml:"include"`
	// Agents are those that may connect, by name.
	Agents map[string]AgentAccess `yaml:"agents"`
	Repos  []Repo                 `yaml:"repos"`
	// ITop is nil when tickets become issues on the forge.
	ITop *ITop  `yaml:"itop"`
	Chat []Chat `yaml:"chat"`
	// Proxmox is nil when planwarden has no access to a cluster.
	Proxmox *Proxmox `yaml:"proxmox"`
	// Drift is nil when drift checks have no schedule.
	Drift *Drift `yaml:"drift"`
	// AllowProviders is nil when every provider may run.
	AllowProviders []string `yaml:"allow_providers"`
	Sandbox        Sandbox  `yaml:"sandbox"`
	Limits         Limits   `yaml:"limits"`
	Log            Log      `yaml:"log"`

	// File is the absolute path that the configuration was read from.
	File string `yaml:"-"`
	// Included lists the customers' files, and those that ${file:PATH} has read.
	Included []string `yaml:"-"`
	// Faults are the customers' files that cannot be used, and Unmatched the globs of Include that match no file.
	Faults    []Fault  `yaml:"-"`
	Unmatched []string `yaml:"-"`
	// CACerts are the certificates in CAFile.
	CACerts string `yaml:"-"`
	// ServiceDir is the configured data_dir if a command has changed DataDir to its own folder, and otherwise "".
	ServiceDir string `yaml:"-"`

	// origin is nil unless the configuration was read from a file.
	origin *origin
	// retired are the Secrets of earlier configurations, and retiredShared their SharedSecrets, the newest first.
	retired, retiredShared []string
}

// The kinds of forge.
const (
	GitLab = "gitlab"
	GitHub = "github"
	Gitea  = "gitea"
)

// Forge is a Git host, and planwarden's account on it.
type Forge struct {
	Kind  string `yaml:"kind"`
	URL   string `yaml:"url"`
	Token string `yaml:"token"`
	// WebhookSecret may be empty, and then every webhook request is refused.
	WebhookSecret string `yaml:"webhook_secret"`
	// App is an alternative to Token on GitHub.
	App *App `yaml:"app"`
	// OAuth, unless nil, lets the forge's users sign in to the dashboard.
	OAuth *OAuth `yaml:"oauth"`
}

// App is a GitHub App.
type App struct {
	ID int `yaml:"id"`
	// PrivateKey is the key itself, in PEM form.
	PrivateKey string `yaml:"private_key"`
}

// People selects some of the users with write access.
type People struct {
	Users []string `yaml:"users"`
	// Groups are GitLab groups by path, or GitHub or Gitea teams as ORGANIZATION/TEAM.
	Groups []string `yaml:"groups"`
}

// Empty reports whether nobody is named.
func (p People) Empty() bool { return len(p.Users)+len(p.Groups) == 0 }

// Names lists the users and the groups.
func (p People) Names() []string { return slices.Concat(p.Users, p.Groups) }

// Equal reports whether two lists are written alike.
func (p People) Equal(other People) bool {
	return slices.Equal(p.Users, other.Users) && slices.Equal(p.Groups, other.Groups)
}

// Repo is an entry under `repos`: the settings for the repositories whose path matches a glob.
type Repo struct {
	Match string `yaml:"match"`
	// Forge, unless empty, limits the entry to the forge of that name.
	Forge     string `yaml:"forge"`
	Approvals int    `yaml:"approvals"`
	// Branches has globs for the target branches that are served in addition to the default branch.
	Branches         []string `yaml:"branches"`
	RequireMergeable bool     `yaml:"require_mergeable"`
	// Appliers is nil when every user with write access may apply.
	Appliers   *People `yaml:"appliers"`
	PlanDrafts bool    `yaml:"plan_drafts"`
	// TrustedBots are the logins whose merge requests are planned even if the forge reports no write access for them.
	TrustedBots []string `yaml:"trusted_bots"`
	// DestroyLabel, unless empty, is kept on the merge requests whose plan destroys something.
	DestroyLabel    string `yaml:"destroy_label"`
	MergeAfterApply bool   `yaml:"merge_after_apply"`
	ApplyAfterMerge bool   `yaml:"apply_after_merge"`
	// StateToken gives access to the states that the forge keeps. Plans use StateReadToken instead, if it is set.
	StateToken     string            `yaml:"state_token"`
	StateReadToken string            `yaml:"state_read_token"`
	Env            map[string]string `yaml:"env"`
	ApplyEnv       map[string]string `yaml:"apply_env"`
	// Files maps each file's destination to the absolute path of its source. A destination is "~/x" in the engine's
	// home folder, or a clean path relative to the top of the repository.
	Files        map[string]string `yaml:"files"`
	ModuleTokens []ModuleToken     `yaml:"module_tokens"`
	// SubmoduleHosts are the sites that submodules may come from, beside the forge's and those of ModuleTokens.
	SubmoduleHosts []string `yaml:"submodule_hosts"`
	Hooks          []Hook   `yaml:"hooks"`
	ITop           *ITop    `yaml:"itop"`
	Chat           []Chat   `yaml:"chat"`
	Proxmox        *Proxmox `yaml:"proxmox"`
	Drift          *Drift   `yaml:"drift"`
	AllowProviders []string `yaml:"allow_providers"`
	// Windows is empty when applies may start at any time.
	Windows []Window `yaml:"windows"`
	Freezes []Freeze `yaml:"freezes"`
	// Emergency names who may apply without approvals and outside a window. It is nil when nobody may.
	Emergency *People `yaml:"emergency"`
	// Rules are the operator's. A repository can tighten them, and never relax them.
	Rules  rules.Policy `yaml:"rules"`
	Checks []Check      `yaml:"checks"`
	// Waivers names who may lift a block finding for one plan. It is nil when nobody may.
	Waivers *People `yaml:"waivers"`
	// Roots change some of these settings for some roots. The first entry that selects a root wins.
	Roots []RootSettings `yaml:"roots"`
	// AtlantisCommands makes planwarden accept the comments `atlantis plan` and `atlantis apply`.
	AtlantisCommands bool `yaml:"atlantis_commands"`
	// Agent, unless empty, names the agent that plans and applies. It has the credentials.
	Agent string `yaml:"agent"`
	// CAFile is trusted only for these repositories, in addition to the top-level ca_file.
	CAFile string `yaml:"ca_file"`

	// CACerts are the certificates in CAFile.
	CACerts string `yaml:"-"`
	// File is the included file that has the entry, or "".
	File string `yaml:"-"`
	// Broken, unless empty, says why that file cannot be used. Nothing is then done for its repositories.
	Broken string `yaml:"-"`
	// Profile is what the agent has reported about the repository, or nil. ProfileRoots are made from it.
	Profile      *Profile       `yaml:"-"`
	ProfileRoots []RootSettings `yaml:"-"`

	// applyHooks, unless nil, names the only apply hooks that may be used. With sets it.
	applyHooks []string
	// retired are the VariableSecrets of this entry in earlier configurations, the newest first.
	retired []string
}

// TrustsBot reports whether trusted_bots names a login.
func (r Repo) TrustsBot(login string) bool {
	return slices.ContainsFunc(r.TrustedBots, func(name string) bool { return strings.EqualFold(name, login) })
}

// Repo returns the entry that serves a repository, with the top-level settings that the entry inherits. The path is not
// case-sensitive.
func (s *Server) Repo(forgeName, path string) (Repo, bool) {
	i := s.EntryIndex(forgeName, path)
	if i < 0 {
		return Repo{}, false
	}
	return s.inherit(s.Repos[i]), true
}

// EntryIndex returns the index in Repos of the entry that serves a repository, or -1. It takes the first matching entry
// of each file, and the narrowest of those wins. In a tie, a customer's entry wins over the main file's.
func (s *Server) EntryIndex(forgeName, path string) int {
	best := -1
	var offered []string
	for i := range s.Repos {
		entry := &s.Repos[i]
		if slices.Contains(offered, entry.File) || !entry.serves(forgeName, path) {
			continue
		}
		offered = append(offered, entry.File)
		if best < 0 || entry.winsOver(s.Repos[best], path) {
			best = i
		}
	}
	return best
}

func (r Repo) winsOver(earlier Repo, path string) bool {
	lead := r.narrowness(path) - earlier.narrowness(path)
	return lead > 0 || lead == 0 && (earlier.File == mainFile || r.Broken != "")
}

func (r Repo) serves(forgeName, path string) bool {
	return (r.Forge == "" || r.Forge == forgeName) && matches(strings.ToLower(r.Match), strings.ToLower(path))
}

func (s *Server) inherit(repo Repo) Repo {
	repo.ITop = cmp.Or(repo.ITop, s.ITop)
	if repo.Agent == "" {
		repo.Proxmox = cmp.Or(repo.Proxmox, s.Proxmox)
	}
	repo.Drift = cmp.Or(repo.Drift, s.Drift)
	if repo.AllowProviders == nil {
		repo.AllowProviders = s.AllowProviders
	}
	// An empty list is not nil: it turns chat off for these repositories.
	if repo.Chat == nil {
		repo.Chat = s.Chat
	}
	return repo
}

// ChatsOf lists the operator's own chats, and those of some entries. A destination may come twice.
func (s *Server) ChatsOf(wanted func(Repo) bool) []Chat {
	chats := slices.Clone(s.Chat)
	for _, repo := range s.Repos {
		if wanted(repo) {
			chats = append(chats, repo.Chat...)
		}
	}
	return chats
}

// IsGlob reports whether a text is a pattern, and not a plain path.
func IsGlob(match string) bool { return strings.ContainsAny(match, "*?[{") }

// StoreFile is where the embedded store is.
func (s *Server) StoreFile() string { return filepath.Join(s.DataDir, "planwarden.db") }

// Targets reports whether merge requests into branch are served.
func (r Repo) Targets(branch, defaultBranch string) bool {
	return branch != "" && branch == defaultBranch ||
		slices.ContainsFunc(r.Branches, func(glob string) bool { return matches(glob, branch) })
}

// matches reports whether glob matches name or is equal to it, since a name may contain brackets or braces.
func matches(glob, name string) bool {
	ok, _ := doublestar.Match(glob, name) // a malformed glob was refused when it was read
	return ok || glob == name
}
