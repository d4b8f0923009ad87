// Package engine runs tofu, terraform, terragrunt and hooks: plans as children
// that end with the service, and applies under a runner that outlives it.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/download"
	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/support/paths"
)

const (
	tofu             = "tofu"
	terraform        = "terraform"
	terragrunt       = "terragrunt"
	defaultWorkspace = "default"
	defaultGrace     = 10 * time.Second
)

// Options is what all jobs share.
type Options struct {
	// CacheDir holds the providers. Without it, every job fetches its own.
	CacheDir string
	// CAFile is trusted beside the system's authorities.
	CAFile string
	// Programs come before those on PATH.
	Programs []config.Engine
	// Downloads, unless nil, gets the releases that are not installed.
	Downloads *download.Store
	// Runner is the command that reaches RunnerMain.
	Runner []string
	// Grace is the time from interrupting a cancelled command to killing it.
	// It is 10 seconds by default. An apply has that of Limits.
	Grace time.Duration
	// Limits are the default ones if left out.
	Limits config.Limits
	// Sandbox, unless nil, confines every engine and hook.
	Sandbox *sandbox.Host
}

// Engines opens sessions. It is safe for concurrent use.
type Engines struct {
	opts     Options
	asking   sync.Mutex
	versions map[binaryID]string
}

// New starts no process.
func New(opts Options) *Engines {
	opts.Grace = cmp.Or(opts.Grace, defaultGrace)
	opts.Limits = cmp.Or(opts.Limits, config.DefaultLimits)
	return &Engines{opts: opts, versions: map[binaryID]string{}}
}

// Downloads returns those of Options.
func (e *Engines) Downloads() *download.Store { return e.opts.Downloads }

// Job says which root to run, and how. A saved plan may hold the paths of Tree
// and Scratch, so its apply should be given the same ones.
type Job struct {
	// Engine is "tofu", "terraform" or "terragrunt". Left empty, it is the first
	// of the former two that is at hand and that the code allows.
	Engine string
	// Version is a constraint on Engine's version.
	Version string
	// Wrapped is what Terragrunt runs. It is chosen like Engine.
	Wrapped string
	// Pins are what version files say of these programs.
	Pins []roots.Pin
	// Modules are folders whose required_version counts beside the root's and its local modules', from the top.
	Modules []string
	// Releases are the versions that a saved plan was made with, by program. They are the first choice to download.
	Releases map[string]string
	// Parallelism, unless 0, bounds the operations that a plan or an apply runs at once.
	Parallelism int
	// Tree is the checkout.
	Tree string
	// Root is the root's path from the top of Tree.
	Root string
	// Scratch is emptied, but for what InitCache covers. It holds the engine's
	// home, temporary files and data, and lies outside Tree.
	Scratch string
	// Alias, unless zero, shows the folder that holds Tree and Scratch at another path.
	Alias sandbox.Alias
	// Shared are folders outside Tree that the job may read, and never write.
	Shared []string
	// InitCache, unless nil, is what the last session in Scratch left.
	InitCache *InitCache
	// CacheScope names the jobs that may use each other's downloaded providers
	// without a lock file's checksum, such as the jobs of one repository.
	CacheScope string
	Workspace  string
	// Name is the root's, which tells a hook the roots of one folder apart.
	Name string
	// VarFiles are paths from the root.
	VarFiles []string
	Vars     []config.Var
	// Env is added to the variables that the engine inherits.
	Env map[string]string
	// Files maps a destination to the file copied there. "~/x" is in the
	// engine's home, and anything else is a path from the top of Tree.
	Files map[string]string
	// BackendConfig holds "KEY=VALUE" settings, and paths from the root.
	BackendConfig []string
	// Managed, unless nil, is where the state is kept.
	Managed *ManagedState
	// Authorities are certificates in PEM form that this job trusts, beside those of Options.CAFile.
	Authorities string
	// ModuleTokens are given to init alone.
	ModuleTokens []config.ModuleToken
	// Hooks are in the order in which they run.
	Hooks []config.Hook
	// AllowProviders, unless nil, has globs for the only providers that may run.
	AllowProviders []string
}

// Session is one root in one checkout. It runs one command at a time.
type Session struct {
	engines *Engines
	job     Job
	// program is tofu or terraform, and wrapper the Terragrunt that runs it, if any.
	program, wrapper config.Engine
	workspace        string
	env              environment
	sources          providerSources
	sourceRules      []sandbox.Rule
	// proxies are those of env that need a login, with it.
	proxies environment
	// newWorkspace is true when the backend lacks workspace.
	newWorkspace bool
	// code is what Init read of the root.
	code *initInputs
	// backend is nil until Init has succeeded.
	backend *backend
	// initCache is what Init made, or found still good. reused tells which.
	initCache *InitCache
	reused    bool
	// planned is true once a plan has run the author's code.
	planned bool
	planLog []byte
	// needsInit is true when the last plan asked for an init.
	needsInit bool
	// unmonitored is true once a process may have outlived its command.
	unmonitored bool
	// installed is what the providers and modules were when the last plan began.
	installed installation
	// unitDir is where Terragrunt ran init, and unitVariables are those that it added for the last plan.
	unitDir       string
	unitVariables environment
	// rendered is the unit's configuration, once Mocked could read it.
	rendered *renderedUnit
	// outputs are those that Terragrunt last read, by the dependency's path from the top.
	outputs map[string]outputs
}

// Open prepares the job's folders, files and environment. It starts no process.
func (e *Engines) Open(job Job) (*Session, error) {
	s := &Session{engines: e, job: job}
	s.workspace = cmp.Or(job.Workspace, job.Env["TF_WORKSPACE"], defaultWorkspace)
	steps := []func() error{
		s.findPrograms, s.checkFolders, s.findSources, s.makeScratch, s.placeFiles, s.linkMirrors, s.buildEnv,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Session) checkFolders() (err error) {
	if s.job.Tree == "" || s.job.Scratch == "" {
		return errors.New("a job needs a checkout and a scratch folder")
	}
	if s.job.Tree, err = filepath.Abs(s.job.Tree); err != nil {
		return err
	}
	if s.job.Scratch, err = filepath.Abs(s.job.Scratch); err != nil {
		return err
	}
	if paths.Within(s.job.Tree, s.job.Scratch) || paths.Within(s.job.Scratch, s.job.Tree) {
		return fmt.Errorf("the scratch folder %s overlaps the checkout %s", s.job.Scratch, s.job.Tree)
	}
	root, err := os.OpenInRoot(s.job.Tree, cmp.Or(s.job.Root, "."))
	if err != nil {
		return fmt.Errorf("root %s is not in the checkout: %w", s.job.Root, err)
	}
	return root.Close()
}

func (s *Session) rootDir() string   { return filepath.Join(s.job.Tree, s.job.Root) }
func (s *Session) home() string      { return filepath.Join(s.job.Scratch, "home") }
func (s *Session) tmpDir() string    { return filepath.Join(s.job.Scratch, "tmp") }
func (s *Session) hookHome() string  { return filepath.Join(s.job.Scratch, "hook") }
func (s *Session) pluginDir() string { return filepath.Join(s.job.Scratch, "plugins") }

// dataDir is the engine's own. A unit keeps it where Terragrunt looks for it.
func (s *Session) dataDir() string {
	if s.isUnit() {
		return filepath.Join(s.workDir(), ".terraform")
	}
	return s.scratchData()
}

func (s *Session) scratchData() string { return filepath.Join(s.job.Scratch, "data") }

// fromRoot resolves a path as the engine would.
func (s *Session) fromRoot(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.rootDir(), path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
