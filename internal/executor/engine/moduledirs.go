package engine

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// moduleDir returns the host's path for a folder in the engine's list of modules.
func (s *Session) moduleDir(listed string) string {
	if !filepath.IsAbs(listed) {
		listed = filepath.Join(s.workDir(), listed)
	}
	dir := s.hostPath(listed)
	// For a source that is an absolute path, the engine makes a link, which may lead to the alias.
	for link := dir; paths.Within(s.modulesDir(), link); link = filepath.Dir(link) {
		if target, err := os.Readlink(link); err == nil && filepath.IsAbs(target) {
			return s.hostPath(target) + dir[len(link):]
		}
	}
	return dir
}

// ModuleDirs returns the folder of each module by its key, such as "net.vm" for the call vm in the module net. The root
// module's key is "". Call it after Init. Unreviewed code may have chosen these paths.
func (s *Session) ModuleDirs() map[string]string {
	var manifest struct{ Modules []struct{ Key, Dir string } }
	_ = json.Unmarshal(s.read(filepath.Join(s.modulesDir(), moduleManifest)), &manifest) // A root may call no module.
	dirs := map[string]string{"": s.workDir()}
	for _, module := range manifest.Modules {
		dirs[module.Key] = s.moduleDir(module.Dir)
	}
	return dirs
}
