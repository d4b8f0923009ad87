package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/download"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

// choosePrograms chooses the releases that the root's settings, version files and code allow.
func (s *Session) choosePrograms(ctx context.Context, code *initInputs) error {
	setting := s.job.Version
	if s.isUnit() {
		wanted, err := versionRulesFor(terragrunt, setting, s.job.Pins, nil)
		if err != nil {
			return err
		}
		s.wrapper, err = s.choose(ctx, []string{terragrunt}, map[string]versionRules{terragrunt: wanted})
		if err != nil {
			return err
		}
		setting = ""
	}
	required, err := s.requirements(code)
	if err != nil {
		return err
	}
	names := s.job.engineNames()
	wanted := map[string]versionRules{}
	for _, name := range names {
		if wanted[name], err = versionRulesFor(name, setting, s.job.Pins, required[name]); err != nil {
			return err
		}
	}
	s.program, err = s.choose(ctx, names, wanted)
	return err
}

// requirements returns the required_version constraints for each engine. It reads the checkout and not the commit,
// because a hook may have generated code.
func (s *Session) requirements(code *initInputs) (map[string][]roots.Requirement, error) {
	tree, err := os.OpenRoot(s.job.Tree)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Close() }()
	dirs := slices.Clone(s.job.Modules)
	for dir := range code.visited {
		if fromTop, err := filepath.Rel(code.tree, dir); err == nil {
			dirs = append(dirs, fromTop)
		}
	}
	return roots.Requirements(tree.FS(), dirs), nil
}

// choose returns a program with one of the names, which are in order of preference. An installed program is always
// preferred to a download, so that a download for one root never changes the engine of another.
func (s *Session) choose(ctx context.Context, names []string, wanted map[string]versionRules) (config.Engine, error) {
	for _, name := range names {
		if program, ok := s.chooseInstalled(ctx, name, wanted[name]); ok {
			return program, nil
		}
	}
	var reasons []string
	for _, name := range names {
		program, err := s.chooseDownload(ctx, name, wanted[name])
		if !errors.Is(err, download.ErrUnavailable) {
			return program, err
		}
		reasons = append(reasons, err.Error())
	}
	conflict := wanted[names[0]].conflict(names[0])
	return config.Engine{}, cmp.Or(ctx.Err(), conflict, s.noMatchError(ctx, names, wanted, reasons))
}

// chooseInstalled returns the default program for a name if it meets the rules, and otherwise the best
// installed program that meets them.
func (s *Session) chooseInstalled(ctx context.Context, name string, wanted versionRules) (config.Engine, bool) {
	program, ok := s.engines.defaultProgram(name)
	if ok && (len(wanted) == 0 || wanted.order() == nil && wanted.allow(s.parsedRelease(ctx, program))) {
		return program, true
	}
	fitting := slices.DeleteFunc(s.engines.installed(name), func(p config.Engine) bool {
		return !wanted.allow(s.parsedRelease(ctx, p))
	})
	if len(fitting) == 0 {
		return config.Engine{}, false
	}
	return slices.MinFunc(fitting, func(a, b config.Engine) int {
		return wanted.compare(s.parsedRelease(ctx, a), s.parsedRelease(ctx, b))
	}), true
}

// chooseDownload returns an already downloaded release that meets the rules. If there is no such release,
// it downloads the best one.
func (s *Session) chooseDownload(ctx context.Context, name string, wanted versionRules) (config.Engine, error) {
	downloads := s.engines.opts.Downloads
	unfit := func(v *version.Version) bool { return !wanted.allow(v) || !downloads.Allows(name, v) }
	fitting := slices.DeleteFunc(exactly(s.job.Releases[name]), unfit)
	if len(fitting) == 0 {
		fitting = slices.DeleteFunc(downloads.Kept(name), unfit)
	}
	if len(fitting) == 0 {
		var err error
		offered := wanted.exact()
		// If either engine is acceptable, only the list shows whether this engine has the exact version.
		if offered == nil || name != terragrunt && len(s.job.engineNames()) > 1 {
			if offered, err = downloads.List(ctx, name); err != nil {
				return config.Engine{}, err
			}
		}
		fitting = slices.DeleteFunc(offered, unfit)
		if len(fitting) == 0 {
			return config.Engine{}, downloads.Refusal(name)
		}
	}
	release := slices.MinFunc(fitting, wanted.compare)
	path, err := downloads.Get(ctx, name, release)
	if err != nil {
		return config.Engine{}, err
	}
	program := config.Engine{Name: name, Path: path, Version: release.String()}
	return program, s.checkDownload(ctx, program, release)
}

// checkDownload runs a downloaded program to check its version, and discards it if that fails. A signature proves who
// made the file. It does not prove that this is the right release, or that hc-install unpacked all of it.
func (s *Session) checkDownload(ctx context.Context, p config.Engine, release *version.Version) error {
	printed := s.parsedRelease(ctx, config.Engine{Path: p.Path})
	var fault string
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case printed != nil && !printed.Equal(release):
		fault = fmt.Sprintf("is version %s. Ask the operator to check the mirror", printed)
	case printed == nil && p.Name != terragrunt: // Some builds of Terragrunt print no version.
		fault = "does not run. Ask the operator to check that data_dir has free space, and is not mounted noexec"
	default:
		return nil
	}
	err := fmt.Errorf("the download of %s %s %s", p.Name, release, fault)
	return errors.Join(err, s.engines.opts.Downloads.Discard(p.Name, release))
}

// parsedRelease returns a program's version, or nil if the program does not print one.
func (s *Session) parsedRelease(ctx context.Context, p config.Engine) *version.Version {
	release, _ := version.NewVersion(s.release(ctx, p))
	return release
}

// noMatchError returns the error for when no program meets the rules. reasons say why no release was downloaded.
func (s *Session) noMatchError(
	ctx context.Context, names []string, wanted map[string]versionRules, reasons []string,
) error {
	var have []string
	for _, name := range names {
		for _, program := range s.engines.installed(name) {
			have = append(have, name+" "+cmp.Or(s.release(ctx, program), "of an unknown version"))
		}
	}
	either := strings.Join(names, " or ")
	asked := wanted[names[0]].String()
	have = slices.Compact(have)
	cause := fmt.Sprintf("no installed %s meets %s. Installed: %s", either, asked, strings.Join(have, ", "))
	if len(have) == 0 {
		cause = either + " is not on the service's PATH"
		if asked != "" {
			cause += ", and the root asks for " + asked
		}
	}
	return fmt.Errorf("%s. %s. Install a matching release, or list it with its `version` under `engines` in the "+
		"server's or agent's configuration file. Or set the root's `engine` or `version` in %s",
		cause, strings.Join(slices.Compact(reasons), ". "), config.ProjectFile)
}

// Releases maps the name of each program that Init chose to its version, for Job.Releases.
func (s *Session) Releases(ctx context.Context) map[string]string {
	releases := map[string]string{s.program.Name: s.release(ctx, s.program)}
	if s.isUnit() {
		releases[terragrunt] = s.release(ctx, s.wrapper)
	}
	return releases
}

// Engine returns "tofu" or "terraform", also for a Terragrunt unit. Call it after Init.
func (s *Session) Engine() string { return s.program.Name }

// EngineFor returns the engine that a root gets by default, given its `version` setting and its required_version
// constraints. It downloads nothing, and returns "" if no program on this host meets them.
func (s *Session) EngineFor(ctx context.Context, setting string, required map[string][]roots.Requirement) string {
	downloaded := ""
	for _, name := range []string{tofu, terraform} {
		wanted, _ := versionRulesFor(name, setting, nil, required[name]) // Only a pin can cause an error.
		if _, ok := s.chooseInstalled(ctx, name, wanted); ok {
			return name
		}
		if downloaded == "" && slices.ContainsFunc(s.engines.opts.Downloads.Kept(name), wanted.allow) {
			downloaded = name
		}
	}
	return downloaded
}
