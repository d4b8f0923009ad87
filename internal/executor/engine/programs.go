package engine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
)

var (
	// versionedName matches the names of releases that are installed side by side: tofu-1.9,
	// terraform_1.5.7, terragrunt0.
	versionedName  = regexp.MustCompile(`^(tofu|terraform|terragrunt)(?:[-_]?v?(\d+(?:\.\d+)*))?$`)
	printedVersion = regexp.MustCompile(`(?m)^(?:OpenTofu|Terraform|terragrunt version) v?(\d+\.\d+\S*)`)
	titles         = map[string]string{tofu: "OpenTofu", terraform: "Terraform", terragrunt: "Terragrunt"}
)

// defaultProgram returns the program that a name stands for when no version is required.
func (e *Engines) defaultProgram(name string) (config.Engine, bool) {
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

// installed lists every program with a name: first the configured programs, then those on PATH.
func (e *Engines) installed(name string) (found []config.Engine) {
	for _, program := range e.opts.Programs {
		if program.Name == name {
			found = append(found, program)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			match := versionedName.FindStringSubmatch(entry.Name())
			if match == nil || match[1] != name || !filepath.IsAbs(dir) {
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

// findPrograms picks the default programs. They are used until Init makes the final choice.
func (s *Session) findPrograms() error {
	if _, known := titles[s.job.Engine]; !known && s.job.Engine != "" {
		return fmt.Errorf("engine %q is not supported: use tofu, terraform or terragrunt", s.job.Engine)
	}
	if s.isUnit() {
		s.wrapper = s.engines.firstInstalled(terragrunt)
	}
	s.program = s.engines.firstInstalled(s.job.engineNames()...)
	return nil
}

// firstInstalled returns the default program of the first name that is installed. If no name is installed, it
// returns a program without a path.
func (e *Engines) firstInstalled(names ...string) config.Engine {
	for _, name := range names {
		if program, ok := e.defaultProgram(name); ok {
			return program
		}
	}
	return config.Engine{Name: names[0]}
}
