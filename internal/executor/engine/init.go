package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/scratch"
)

// LockFile is the name of the file in which init records the providers that it chose.
const LockFile = ".terraform.lock.hcl"

// wantsInit matches the errors by which an engine asks for init.
var wantsInit = regexp.MustCompile(
	`(tofu|terraform) init|Required plugins are not installed|Failed to load plugin schemas`)

// Init installs the root's modules and providers, and connects to its backend. It skips that work if the job's
// InitCache is still valid. It creates no workspace: see NewWorkspace.
func (s *Session) Init(ctx context.Context) error {
	code := readInitInputs(s.job.Tree, s.rootDir())
	if err := s.choosePrograms(ctx, code); err != nil {
		return err
	}
	if err := s.checkProvidersInCode(code); err != nil {
		return err
	}
	// The environment is built again, because the CLI configuration depends on the chosen engine.
	if err := errors.Join(s.buildEnv(), s.pointAtManagedState(code)); err != nil {
		return err
	}
	s.code = code
	s.initCache = &InitCache{key: s.initKey(ctx, code), remote: code.remote, lockFile: s.read(s.fromRoot(LockFile))}
	// A hook may have changed the folders since Open checked them.
	if was := s.job.InitCache; was != nil && was.key == s.initCache.key && (!s.hasPlanHooks() || s.untouched(was)) {
		if err := s.resume(was); err != nil {
			return err
		}
		if has, err := s.stillHasWorkspace(ctx); err != nil {
			return err
		} else if has {
			return s.checkOverriddenProviders(ctx) // The state may need another provider by now.
		}
	}
	return s.runInit(ctx)
}

func (s *Session) runInit(ctx context.Context) error {
	s.reused = false
	s.backend = nil
	s.initCache.stamp = ""
	s.newWorkspace = false
	if err := s.installInAnyWorkspace(ctx); err != nil {
		return err
	}
	found, err := s.readBackend()
	if err != nil {
		return err
	}
	if err := errors.Join(s.checkWorkspace(found), s.job.Managed.check(found)); err != nil {
		return err
	}
	if exists(s.modulesDir()) {
		if err := scratch.Protect(s.modulesDir()); err != nil {
			return err
		}
	}
	s.backend = found
	return s.recordInitCache()
}

func (s *Session) install(ctx context.Context) error {
	cache := s.providerCache()
	if err := errors.Join(scratch.Empty(s.pluginDir()), cache.linkCached(s.lockIn(s.rootDir()))); err != nil {
		return fmt.Errorf("read the provider cache: %w", err)
	}
	env := moduleEnv(s.job.ModuleTokens, s.env)
	// Without this variable, the engine uses a cached provider only if the lock file has its checksum. Only the
	// providers that the lock file does not name are linked without a checksum.
	env["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"] = "1"
	var err error
	if s.isUnit() {
		err = s.initUnit(ctx, env)
	} else {
		err = s.initRoot(ctx, env)
	}
	// A damaged package explains a failure better than the engine does.
	lock := s.lockIn(s.rootDir())
	if err := cmp.Or(cache.verify(lock, err == nil), err); err != nil {
		return err
	}
	if err := s.checkInstalledProviders(); err != nil {
		return err
	}
	if err := s.checkOverriddenProviders(ctx); err != nil {
		return err
	}
	if s.untrustedCodeRan() {
		cache.index = "" // A package may differ from the provider whose name it has.
	}
	if err := cache.collect(lock); err != nil {
		return fmt.Errorf("fill the provider cache: %w", err)
	}
	return nil
}

// untrustedCodeRan reports whether a program from the merge request may have run in the job's
// folders by the end of init.
func (s *Session) untrustedCodeRan() bool {
	return s.isUnit() || s.planned || s.code.calls || s.hasPlanHooks() ||
		slices.ContainsFunc(s.job.BackendConfig, func(setting string) bool {
			return callsProgram.MatchString(setting) || callsProgram.Match(s.read(s.fromRoot(setting)))
		})
}

// initRoot runs the engine's init in an empty data folder, for a root without Terragrunt.
func (s *Session) initRoot(ctx context.Context, env environment) error {
	if err := errors.Join(scratch.Empty(s.dataDir()), s.selectWorkspace()); err != nil {
		return err
	}
	err := s.execute(ctx, s.command(env, append([]string{"init"}, s.initFlags()...)...))
	if failure, ok := errors.AsType[*Error](err); ok && onlyOverridesFailed(string(failure.Log)) {
		return nil
	}
	return err
}

var (
	overridden    = regexp.MustCompile(`(?m)^ - (\S+/\S+) in `)
	unmetProvider = regexp.MustCompile(`^Failed to ((query available|resolve) provider packages|install provider)`)
)

// onlyOverridesFailed reports whether all of init's errors are about providers in dev_overrides. OpenTofu tries to
// install them although a plan does not need that. The backend and the modules are ready by then.
func onlyOverridesFailed(log string) bool {
	providers := overridden.FindAllStringSubmatch(log, -1)
	errs := strings.Split(log, "\nError: ")[1:]
	for _, text := range errs {
		text, _, _ = strings.Cut(text, "\nWarning: ")
		text, _, _ = strings.Cut(text, "\nInitializing ")
		if !unmetProvider.MatchString(text) || !slices.ContainsFunc(providers, func(match []string) bool {
			// Some messages leave out the name of the default registry.
			return strings.Contains(text, strings.TrimPrefix(match[1], "registry.opentofu.org/"))
		}) {
			return false
		}
	}
	return len(errs) > 0
}

func (s *Session) initFlags() []string {
	flags := append([]string{"-input=false", "-no-color", "-lock=false"}, s.varFileFlags()...)
	for _, setting := range s.job.BackendConfig {
		if !strings.Contains(setting, "=") {
			setting = s.fromRoot(setting)
		}
		flags = append(flags, "-backend-config="+setting)
	}
	return flags
}

func logMatches(err error, pattern *regexp.Regexp) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && pattern.Match(failure.Log)
}
