package engine

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/paths"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// A plan runs the merge request's code next to the engine, and with the engine's access. The checks in this file ensure
// that this code cannot change the saved plan, or anything that the review is made from.

// tamperingError says that a plan's own code changed something that the review relies on.
type tamperingError struct{ what string }

func (e *tamperingError) Error() string {
	return "a program that ran during the plan " + e.what + ", so the plan cannot be trusted. " +
		"Find the data source, provider, hook or run_cmd that does this, and make it write somewhere else"
}

func changedAfterReading(file string) error {
	return &tamperingError{fmt.Sprintf("changed or removed %q after the engine had read it", file)}
}

func isTampering(err error) bool {
	_, found := errors.AsType[*tamperingError](err)
	return found
}

// writeOnce creates an empty file outside the call's writable folders, and lets the call write it. Call check when the
// call has ended: it fails if the file was written more than once.
func (s *Session) writeOnce(c *call, file, what string) (check func() error, err error) {
	// A sandbox rule needs an existing file, and does not allow that file to be replaced.
	if err := withoutForks(func() error { return s.replace(file, nil, 0o600) }); err != nil {
		return nil, err
	}
	if s.engines.opts.Sandbox == nil {
		return func() error { return nil }, nil
	}
	c.rules = append(c.rules, sandbox.Rule{Path: file, Access: sandbox.Write})
	counter, err := sandbox.CountWrites(file)
	if err != nil {
		return nil, err
	}
	return func() error {
		if writes, err := counter.Stop(); err != nil || writes > 1 {
			return &tamperingError{"wrote to " + what}
		}
		return nil
	}, nil
}

// installation has a stamp for each file and link of the installed providers and modules, by its path.
type installation map[string]scratch.Stamp

func (s *Session) modulesDir() string { return filepath.Join(s.dataDir(), "modules") }

func (s *Session) stampInstallation() (installation, error) {
	stamps := installation{}
	for _, dir := range []string{s.pluginDir(), filepath.Join(s.dataDir(), "providers"), s.modulesDir()} {
		err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case file == dir && errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case entry.Type()&^fs.ModeSymlink == 0:
				stamps[file], err = scratch.StampOf(file)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("read what init installed: %w", err)
		}
	}
	return stamps, nil
}

// ModuleFile is a file or a link in a downloaded module.
type ModuleFile struct {
	// Path is absolute, in the checkout or the scratch folder. Name is the path to show, under .terraform.
	Path, Name string
}

// AddedToModules lists the files that were added to downloaded modules since the plan began. Call it after
// Plan. It fails if a provider or a module's code was changed. A module's other files may change, because an
// apply gets them as init downloaded them.
func (s *Session) AddedToModules() (added []ModuleFile, err error) {
	if s.unmonitored {
		return nil, sandbox.ErrUnmonitored
	}
	now, err := s.stampInstallation()
	if err != nil {
		return nil, err
	}
	both := maps.Clone(now)
	maps.Copy(both, s.installed)
	for _, file := range slices.Sorted(maps.Keys(both)) {
		before, existed := s.installed[file]
		switch name := filepath.Base(file); {
		case now[file] == before:
		case !paths.Within(s.modulesDir(), file):
			return nil, &tamperingError{"changed the installed providers"}
		case !existed:
			added = append(added, ModuleFile{Path: file, Name: ".terraform" + file[len(s.dataDir()):]})
		case hclfile.IsConfiguration(name) || name == moduleManifest:
			return nil, &tamperingError{"changed the code of a downloaded module"}
		}
	}
	return added, nil
}

// moduleManifest lists the folder of each module, in the engine's data folder and in a saved plan.
const moduleManifest = "modules.json"

// checkSavedCode fails if the code in a saved plan, which is what an apply runs, differs from the code on disk.
// Terragrunt's hooks run before the engine, and could give it a file that is gone afterwards.
func (s *Session) checkSavedCode(planFile string) error {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return nil // Show will refuse it.
	}
	defer func() { _ = archive.Close() }()
	var modules []struct{ Key, Dir string }
	if err := json.Unmarshal(readZipped(archive, "tfconfig/"+moduleManifest), &modules); err != nil {
		return fmt.Errorf("read the modules of the saved plan: %w", err)
	}
	dirs := map[string]string{}
	for _, module := range modules {
		dirs["tfconfig/m-"+module.Key+"/"] = s.moduleDir(module.Dir)
	}
	for _, saved := range archive.File {
		folder, name := path.Split(saved.Name)
		dir, isCode := dirs[folder]
		if isCode && !s.hasContent(filepath.Join(dir, name), readZipped(archive, saved.Name)) {
			return changedAfterReading(name)
		}
	}
	return nil
}

// hasContent compares a file of the job with content. A link to a file outside the job is not followed, and passes.
func (s *Session) hasContent(file string, content []byte) bool {
	var onDisk []byte
	if s.inside(file, into(&onDisk, maxSource)) == nil {
		return bytes.Equal(onDisk, content)
	}
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

// readZipped returns what can be read of a file in an archive.
func readZipped(archive *zip.ReadCloser, name string) []byte {
	file, err := archive.Open(name)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxSource))
	return content
}

// resetHome restores the engine's home and temporary folder to their initial content. A plan could leave a CLI
// configuration there, which would select other providers.
func (s *Session) resetHome() error {
	if err := errors.Join(scratch.Empty(s.home()), scratch.Empty(s.tmpDir())); err != nil {
		return err
	}
	if err := placeAll(homeFiles(s.job.Files), "", s.home()); err != nil {
		return err
	}
	return s.linkMirrors()
}
