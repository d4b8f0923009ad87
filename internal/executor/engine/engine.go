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

// Options are the settings that all jobs share.
type Options struct {
	// CacheDir holds the provider cache. Without it, every job downloads its own providers.
	CacheDir string
	// CAFile has CA certificates that are trusted in addition to the system's.
	CAFile string
	// Programs are preferred to the programs on PATH.
	Programs []config.Engine
	// Downloads, if set, provides the releases that are not installed.
	Downloads *download.Store
	// Runner is the command line that runs RunnerMain.
	Runner []string
	// Grace is the time between interrupting a cancelled command and killing it. It is 10 seconds by default. An apply
	// uses Limits.Grace instead.
	Grace time.Duration
	// Limits, if zero, are config.DefaultLimits.
	Limits config.Limits
	// Sandbox, if set, confines every engine and hook.
	Sandbox *sandbox.Host
}

// Engines opens sessions. It is safe for concurrent use.
type Engines struct {
	opts       Options
	versionsMu sync.Mutex
	versions   map[binaryID]string
}

// New returns Engines with these options. It starts no process.
func New(opts Options) *Engines {
	opts.Grace = cmp.Or(opts.Grace, defaultGrace)
	opts.Limits = cmp.Or(opts.Limits, config.DefaultLimits)
	return &Engines{opts: opts, versions: map[binaryID]string{}}
}

// Downloads returns Options.Downloads.
func (e *Engines) Downloads() *download.Store { return e.opts.Downloads }

// Job says which root module to run, and how. A saved plan may contain the paths Tree and Scratch, so its apply
// should be given the same paths.
type Job struct {
	// Engine is "tofu", "terraform" or "terragrunt". If empty, it is tofu or else terraform, depending on which is
	// available and allowed by the code.
	Engine string
	// Version is a constraint on Engine's version.
	Version string
	// Wrapped is the engine that Terragrunt runs. It is chosen like Engine.
	Wrapped string
	// Pins are the versions that version files give for these programs.
	Pins []roots.Pin
	// Modules are further folders, relative to Tree, whose required_version counts like that of the
	// root and its local modules.
	Modules []string
	// Releases are the versions that a saved plan was made with, by program. A download prefers them.
	Releases map[string]string
	// Parallelism, unless 0, limits how many operations a plan or an apply runs at once.
	Parallelism int
	// Tree is the checkout.
	Tree string
	// Root is the root module's path, relative to Tree.
	Root string
	// Scratch holds the engine's home, temporary files and data, and is outside Tree. Open empties it, except
	// for what InitCache covers.
	Scratch string
	// Alias, if set, mounts the folder that holds Tree and Scratch at another path.
	Alias sandbox.Alias
	// Shared are folders outside Tree that the job may read, and never write.
	Shared []string
	// InitCache, if set, is what the last session in Scratch left.
	InitCache *InitCache
	// CacheScope names the jobs that may use each other's downloaded providers
	// without a lock file's checksum, such as the jobs of one repository.
	CacheScope string
	Workspace  string
	// Name is the root's name. With it, a hook can tell apart the roots that share a folder.
	Name string
	// VarFiles are relative to the root.
	VarFiles []string
	Vars     []config.Var
	// Env is added to the variables that the engine inherits.
	Env map[string]string
	// Files maps a destination to the file that is copied there. "~/x" is in the engine's home, and any other
	// destination is relative to Tree.
	Files map[string]string
	// BackendConfig holds "KEY=VALUE" settings, and paths that are relative to the root.
	BackendConfig []string
	// Managed, if set, is the state that the Git host keeps for the root.
	Managed *ManagedState
	// CACerts are CA certificates in PEM form that this job trusts, in addition to Options.CAFile.
	CACerts string
	// ModuleTokens are passed only to init.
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
	// program is tofu or terraform. wrapper is the Terragrunt that runs it, if any.
	program, wrapper config.Engine
	workspace        string
	env              environment
	sources          providerSources
	sourceRules      []sandbox.Rule
	// proxies are the proxy variables of env that need credentials, with those credentials.
	proxies environment
	// newWorkspace is true when the workspace does not exist in the backend.
	newWorkspace bool
	// code is what Init read from the root's files.
	code *initInputs
	// backend is nil until Init has succeeded.
	backend *backend
	// initCache is what Init created or, if reused is true, what it reused.
	initCache *InitCache
	reused    bool
	// planned is true once a plan has run the merge request's code.
	planned bool
	planLog []byte
	// needsInit is true when the last plan asked for an init.
	needsInit bool
	// unmonitored is true once a process may have outlived its command.
	unmonitored bool
	// installed describes the providers and modules as they were when the last plan began.
	installed installation
	// unitDir is where Terragrunt ran init. unitVariables are the variables that it added for the last plan.
	unitDir       string
	unitVariables environment
	// rendered is the unit's configuration. Mocked sets it, if Terragrunt can render the unit.
	rendered *renderedUnit
	// outputs are the outputs that Terragrunt last read, by the dependency's path relative to Tree.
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

// dataDir returns the engine's data folder. For a unit, it is where Terragrunt looks for it.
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
