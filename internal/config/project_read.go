package config

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/planwarden/planwarden/rules"
)

// ReadProject reads a repository's .planwarden.yaml, or if it has none its atlantis.yaml.
func ReadProject(repo fs.FS) (Project, error) { return readProject(repo, rules.Policy{}) }

// ReadProject reads the file of a repository that the entry serves. Its rules are bound by the entry's.
func (r Repo) ReadProject(repo fs.FS) (Project, error) {
	project, err := readProject(repo, r.Rules)
	project.Rules = project.Rules.Under(r.Rules)
	return project, err
}

func readProject(repo fs.FS, operator rules.Policy) (Project, error) {
	data, err := fs.ReadFile(repo, ProjectFile)
	if err == nil {
		return parseProject(ProjectFile, data, operator)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return Project{}, err
	}
	data, err = fs.ReadFile(repo, AtlantisFile)
	if err == nil {
		return parseAtlantis(data, repo)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return Project{}, err
	}
	return Project{}, nil
}

// File is the name of the file that the project comes from.
func (p Project) File() string {
	if p.FromAtlantis {
		return AtlantisFile
	}
	return ProjectFile
}

// Under returns a request's project as the target branch limits it: a request cannot take a folder out of its own plan.
func (p Project) Under(target Project) Project {
	p.Ignore = target.Ignore
	var kept []Root
	for _, entry := range target.Roots {
		hasItsName := func(own Root) bool { return own.Name != "" && own.Name == entry.Name }
		if !isGlob(entry.Path) && p.LeavesOut(entry.Path) && !slices.ContainsFunc(p.Roots, hasItsName) {
			entry.Implied = true
			kept = append(kept, entry)
		}
	}
	p.Roots = slices.Concat(p.Roots, kept)
	if len(p.Undiscovered) > 0 {
		p.Undiscovered = target.Undiscovered
	}
	return p
}

// LeavesOut reports whether a folder is no root because discovery is off there, and no entry lists it.
func (p Project) LeavesOut(dir string) bool {
	dir = path.Clean(dir)
	return slices.ContainsFunc(p.Undiscovered, func(glob string) bool { return matchesFolder(glob, dir) }) &&
		!slices.ContainsFunc(p.Roots, func(entry Root) bool { return path.Clean(entry.Path) == dir })
}
