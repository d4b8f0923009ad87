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

// InitCache lets a later session reuse what init left in a scratch folder. It stays in memory,
// where no plan can alter it, and holds the files that may have secrets.
type InitCache struct {
	// key is the hash of all that init acted on, and stamp that of what it made.
	key, stamp string
	remote     bool

	backendRecord, lockFile []byte
}

// Remote reports whether init fetched modules, which may since have moved on.
func (w *InitCache) Remote() bool { return w != nil && w.remote }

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

// keepInit clears the scratch folder of all but what init made, and reports whether that is untouched.
func (s *Session) keepInit(w *InitCache) bool {
	if info, err := os.Lstat(s.job.Scratch); w == nil || w.stamp == "" || s.isUnit() || err != nil || !info.IsDir() {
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
	return err == nil && s.untouched(w)
}

// untouched reports whether the folders that init made are still as w has them.
func (s *Session) untouched(w *InitCache) bool {
	stamp, err := s.stampInit()
	return err == nil && stamp == w.stamp
}

// stampInit takes away the engine's record of the backend, and hashes the rest.
func (s *Session) stampInit() (string, error) {
	if err := os.RemoveAll(s.backendRecord()); err != nil {
		return "", err
	}
	return scratch.Seal(s.dataDir(), s.pluginDir())
}

func (s *Session) backendRecord() string { return filepath.Join(s.dataDir(), "terraform.tfstate") }

func (s *Session) recordInitCache() (err error) {
	w := s.initCache
	w.backendRecord, w.lockFile = s.read(s.backendRecord()), s.read(s.fromRoot(LockFile))
	if s.isUnit() || s.newWorkspace {
		return nil // Only another init tells what Terragrunt generates, or that the workspace has been created.
	}
	if w.stamp, err = s.stampInit(); err != nil || w.backendRecord == nil {
		return err
	}
	return s.replace(s.backendRecord(), w.backendRecord, 0o600)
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
	s.initCache, s.reused = was, true
	s.backend, err = s.readBackend()
	return err
}

// Reused reports whether Init found nothing to do.
func (s *Session) Reused() bool { return s.reused }

// Finish ends a session that has started no apply. It leaves no secret in the
// scratch folder, and returns what the next job there can start from, or nil.
// After an error, the checkout's folder must be removed too.
func (s *Session) Finish() (*InitCache, error) {
	if s.unmonitored {
		// Its access is to these very folders, where it could alter a later commit's plan.
		return nil, errors.Join(sandbox.ErrUnmonitored, scratch.Remove(s.job.Scratch))
	}
	if s.keepInit(s.initCache) {
		return s.initCache, nil
	}
	return nil, scratch.Remove(s.job.Scratch)
}

// DependencyHash differs when a saved plan would now meet another engine, other
// providers, or other outputs of a unit's dependencies. It follows Init or Plan.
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
