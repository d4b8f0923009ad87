package config

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/planwarden/planwarden/rules"
)

// ReadProject reads a repository's .planwarden.yaml or, if that does not exist, its atlantis.yaml. It is for commands
// that do not have the server's configuration, and so does not know the operator's rules.
func ReadProject(repo fs.FS) (Project, error) { return readProject(repo, nil) }

// ReadProject reads the same files for a repository that the entry serves. The entry's rules limit the repository's.
func (r Repo) ReadProject(repo fs.FS) (Project, error) {
	project, err := readProject(repo, &r.Rules)
	project.Rules = project.Rules.Under(r.Rules)
	return project, err
}

func readProject(repo fs.FS, operator *rules.Policy) (Project, error) {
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

// Under returns a merge request's project, limited by the project of its target branch. This keeps a merge request from
// excluding a folder from its own plan.
func (p Project) Under(target Project) Project {
	p.Ignore = target.Ignore
	var kept []Root
	for _, entry := range target.Roots {
		hasItsName := func(own Root) bool { return own.Name != "" && own.Name == entry.Name }
		if !IsGlob(entry.Path) && p.LeavesOut(entry.Path) && !slices.ContainsFunc(p.Roots, hasItsName) {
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

// LeavesOut reports whether a folder is not a root because discovery is off there, and no entry lists it.
func (p Project) LeavesOut(dir string) bool {
	dir = path.Clean(dir)
	return slices.ContainsFunc(p.Undiscovered, func(glob string) bool { return matchesFolder(glob, dir) }) &&
		!slices.ContainsFunc(p.Roots, func(entry Root) bool { return path.Clean(entry.Path) == dir })
}
