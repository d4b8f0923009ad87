package engine

import (
	"path/filepath"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// AliasFor returns the alias that shows a job's folder at the one path that all jobs have.
// It is zero where the sandbox has no namespaces.
func (e *Engines) AliasFor(dir string) sandbox.Alias {
	if e.opts.Sandbox == nil {
		return sandbox.Alias{}
	}
	return e.opts.Sandbox.AliasFor(dir)
}

// shown returns the path by which the job's programs know one of the session's. Both work for them.
// So this is needed only for a path that can get into a plan, or that they compare with their own.
func (s *Session) shown(path string) string { return s.job.Alias.Show(path) }

// own returns the session's path for one that the job's programs have named.
func (s *Session) own(path string) string {
	path = s.job.Alias.Reveal(path)
	for _, dir := range []string{s.job.Tree, s.job.Scratch} {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && paths.Within(resolved, path) {
			return dir + path[len(resolved):]
		}
	}
	return path
}
