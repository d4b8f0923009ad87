package engine

import (
	"path/filepath"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/paths"
)

// AliasFor returns the alias that mounts a job's folder at the path that is the same for all jobs. The alias is zero if
// the sandbox has no namespaces.
func (e *Engines) AliasFor(dir string) sandbox.Alias {
	if e.opts.Sandbox == nil {
		return sandbox.Alias{}
	}
	return e.opts.Sandbox.AliasFor(dir)
}

// aliasPath translates a path on the host to the path that the job's programs see. Both paths work for them, so this is
// needed only for a path that can end up in a plan, or that they compare with their own paths.
func (s *Session) aliasPath(path string) string { return s.job.Alias.Show(path) }

// hostPath translates a path that the job's programs have reported to the path on the host.
func (s *Session) hostPath(path string) string {
	path = s.job.Alias.Reveal(path)
	for _, dir := range []string{s.job.Tree, s.job.Scratch} {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && paths.Within(resolved, path) {
			return dir + path[len(resolved):]
		}
	}
	return path
}
