package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// InitCache lets a later session reuse what init left in a scratch folder. It stays in memory, where no plan can change
// it, and it holds the files that may contain secrets.
type InitCache struct {
	// key is the hash of init's inputs, and stamp is the hash of what init created.
	key, stamp string
	remote     bool

	backendRecord, lockFile []byte
}

// Remote reports whether init downloaded modules, whose sources may have changed since.
func (cache *InitCache) Remote() bool { return cache != nil && cache.remote }

func (s *Session) initKey(ctx context.Context, code *initInputs) string {
	var varFiles []string
	for _, file := range s.job.VarFiles {
		varFiles = append(varFiles, hashOf(s.read(s.fromRoot(file))))
	}
	parts := slices.Concat(code.summary(varFiles), s.initFlags(), s.environ(s.job.Managed.applyEnv()), []string{
		s.program.Path, s.Version(ctx), s.workspace, hashOf(s.read(s.fromRoot(LockFile))), s.cliConfigHash(),
	})
	for _, setting := range s.job.BackendConfig {
		parts = append(parts, hashOf(s.read(s.fromRoot(setting))))
	}
	for _, destination := range slices.Sorted(maps.Keys(s.job.Files)) {
		parts = append(parts, destination, hashOf(readRegular(s.job.Files[destination])))
	}
	return hashing.Sum(parts...)
}

func (s *Session) makeScratch() error {
	if !s.keepInit(s.job.InitCache) {
		s.job.InitCache = nil
		if err := scratch.Empty(s.job.Scratch); err != nil {
			return err
		}
	}
	return errors.Join(os.Mkdir(s.home(), 0o700), os.Mkdir(s.tmpDir(), 0o700))
}

// keepInit removes everything from the scratch folder except what init created, and reports whether that is unchanged.
func (s *Session) keepInit(cache *InitCache) bool {
	if cache == nil || cache.stamp == "" || s.isUnit() {
		return false
	}
	if info, err := os.Lstat(s.job.Scratch); err != nil || !info.IsDir() {
		return false
	}
	entries, err := os.ReadDir(s.job.Scratch)
	for _, entry := range entries {
		path := filepath.Join(s.job.Scratch, entry.Name())
		madeByInit := entry.IsDir() && (path == s.dataDir() || path == s.pluginDir())
		if !madeByInit {
			err = errors.Join(err, scratch.Remove(path))
		}
	}
	return err == nil && s.untouched(cache)
}

// untouched reports whether the folders that init created still match the cache's stamp.
func (s *Session) untouched(cache *InitCache) bool {
	stamp, err := s.stampInit()
	return err == nil && stamp == cache.stamp
}

// stampInit removes the engine's record of the backend, and hashes the rest of what init created.
func (s *Session) stampInit() (string, error) {
	if err := os.RemoveAll(s.backendRecord()); err != nil {
		return "", err
	}
	return scratch.Seal(s.dataDir(), s.pluginDir())
}

func (s *Session) backendRecord() string { return filepath.Join(s.dataDir(), "terraform.tfstate") }

func (s *Session) recordInitCache() (err error) {
	cache := s.initCache
	cache.backendRecord = s.read(s.backendRecord())
	cache.lockFile = s.read(s.fromRoot(LockFile))
	if s.isUnit() || s.newWorkspace {
		return nil // Only another init tells what Terragrunt generates, or that the workspace has been created.
	}
	if cache.stamp, err = s.stampInit(); err != nil || cache.backendRecord == nil {
		return err
	}
	return s.replace(s.backendRecord(), cache.backendRecord, 0o600)
}

// resume puts back the files that were kept in memory.
func (s *Session) resume(was *InitCache) (err error) {
	if was.backendRecord != nil {
		err = s.replace(s.backendRecord(), was.backendRecord, 0o600)
	}
	if !slices.Equal(was.lockFile, s.initCache.lockFile) {
		err = errors.Join(err, s.replace(s.fromRoot(LockFile), was.lockFile, 0o644))
	}
	if err != nil {
		return fmt.Errorf("resume from the last init: %w", err)
	}
	s.initCache = was
	s.reused = true
	s.backend, err = s.readBackend()
	return err
}

// Reused reports whether Init reused the InitCache, and so did not run the engine's init.
func (s *Session) Reused() bool { return s.reused }

// Finish ends a session that has started no apply, and leaves no secret in the scratch folder. It returns the InitCache
// for the next job in that folder, or nil. After an error, the caller must remove the checkout too.
func (s *Session) Finish() (*InitCache, error) {
	if s.unmonitored {
		// A leftover process has access to these folders, where it could change the plan of a later commit.
		return nil, errors.Join(sandbox.ErrUnmonitored, scratch.Remove(s.job.Scratch))
	}
	if s.keepInit(s.initCache) {
		return s.initCache, nil
	}
	return nil, scratch.Remove(s.job.Scratch)
}

// DependencyHash hashes what a saved plan depends on: the engine's version, the providers, and the outputs of a unit's
// dependencies. Call it after Init or Plan.
func (s *Session) DependencyHash(ctx context.Context) string {
	parts := []string{s.Version(ctx), fmt.Sprint(s.outputs)}
	if s.newWorkspace {
		parts = append(parts, "no workspace")
	}
	for _, provider := range s.lockIn(s.workDir()) {
		parts = append(parts, provider.Address, provider.Version)
	}
	return hashing.Sum(parts...)
}
