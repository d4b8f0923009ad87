package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/config"
)

var (
	// versionedName matches the names that releases get side by side: tofu-1.9, terraform_1.5.7, terragrunt0.
	versionedName = regexp.MustCompile(`^(tofu|terraform|terragrunt)(?:[-_]?v?(\d+(?:\.\d+)*))?$`)
	toldVersion   = regexp.MustCompile(`(?m)^(?:OpenTofu|Terraform|terragrunt version) v?(\d+\.\d+\S*)`)
	titles        = map[string]string{tofu: "OpenTofu", terraform: "Terraform", terragrunt: "Terragrunt"}
)

// usual returns the program that a name stands for when no version is asked for.
func (e *Engines) usual(name string) (config.Engine, bool) {
	if i := slices.IndexFunc(e.opts.Programs, func(p config.Engine) bool { return p.Name == name }); i >= 0 {
		return e.opts.Programs[i], true
	}
	if path, err := exec.LookPath(name); err == nil {
		return config.Engine{Name: name, Path: path}, true
	}
	if all := e.installed(name); len(all) > 0 {
		return all[0], true
	}
	return config.Engine{}, false
}

// installed lists every program of a name: those configured, then those on PATH.
func (e *Engines) installed(name string) (found []config.Engine) {
	for _, program := range e.opts.Programs {
		if program.Name == name {
			found = append(found, program)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if match := versionedName.FindStringSubmatch(entry.Name()); match == nil || match[1] != name || !filepath.IsAbs(dir) {
				continue
			}
			path, err := exec.LookPath(filepath.Join(dir, entry.Name()))
			if err == nil && !slices.ContainsFunc(found, func(p config.Engine) bool { return p.Path == path }) {
				found = append(found, config.Engine{Name: name, Path: path})
			}
		}
	}
	return found
}

// engineNames lists the engines that may run the job, the preferred one first.
func (j Job) engineNames() []string {
	name := j.Engine
	if name == terragrunt {
		name = j.Wrapped
	}
	if name == "" {
		return []string{tofu, terraform}
	}
	return []string{name}
}

func (s *Session) findPrograms() (err error) {
	if _, known := titles[s.job.Engine]; !known && s.job.Engine != "" {
		return fmt.Errorf("engine %q is not supported: use tofu, terraform or terragrunt", s.job.Engine)
	}
	if s.isUnit() {
		if s.wrapper, err = s.engines.first(terragrunt); err != nil {
			return err
		}
	}
	s.program, err = s.engines.first(s.job.engineNames()...)
	return err
}

func (e *Engines) first(names ...string) (config.Engine, error) {
	for _, name := range names {
		if program, ok := e.usual(name); ok {
			return program, nil
		}
	}
	return config.Engine{}, fmt.Errorf("%s is not on the service's PATH: install it, list it under `engines` in the server's file, "+
		"or set the root's `engine` in .planwarden.yaml", strings.Join(names, " or "))
}

// choosePrograms settles on the releases that the job's version and the code's required_version allow.
func (s *Session) choosePrograms(ctx context.Context, code *initInputs) (err error) {
	asked := []string{s.job.Version}
	if s.isUnit() {
		if s.wrapper, err = s.choose(ctx, []string{terragrunt}, map[string][]string{"": asked}); err != nil {
			return err
		}
		asked = nil
	}
	wanted := map[string][]string{"": append(asked, code.versions[""]...), tofu: code.versions[tofu], terraform: code.versions[terraform]}
	s.program, err = s.choose(ctx, s.job.engineNames(), wanted)
	return err
}

// choose takes an engine's usual release if that will do, and else its newest that will.
func (s *Session) choose(ctx context.Context, names []string, wanted map[string][]string) (config.Engine, error) {
	var refused, unmet []string
	for _, name := range names {
		constraints := parseConstraints(slices.Concat(wanted[""], wanted[name]))
		fits := func(p config.Engine) *version.Version {
			if release, err := version.NewVersion(s.release(ctx, p)); err == nil && constraints.Check(release.Core()) {
				return release
			}
			return nil
		}
		if usual, ok := s.engines.usual(name); ok && (len(constraints) == 0 || fits(usual) != nil) {
			return usual, nil
		}
		var best config.Engine
		for _, program := range s.engines.installed(name) {
			if release := fits(program); release == nil {
				refused = append(refused, name+" "+cmp.Or(s.release(ctx, program), "of an unknown version"))
			} else if best.Path == "" || release.GreaterThan(fits(best)) {
				best = program
			}
		}
		if best.Path != "" {
			return best, nil
		}
		unmet = append(unmet, constraints.String())
	}
	return config.Engine{}, cmp.Or(ctx.Err(), fmt.Errorf("no installed %s meets %q; there is %s. Install a release that does, or change the root's `version` or required_version",
		strings.Join(names, " or "), unmet[0], strings.Join(slices.Compact(refused), ", ")))
}

// parseConstraints passes over malformed ones, which the engine reports with their line.
func parseConstraints(texts []string) (all version.Constraints) {
	for _, text := range texts {
		if constraints, err := version.NewConstraint(text); err == nil {
			all = append(all, constraints...)
		}
	}
	return all
}
