package roots

import (
	"io/fs"
	"slices"
)

// Resources returns the sorted addresses, without instance keys, of the managed resources in a root and its local
// modules. For a module whose code is not in the repository, it returns the module's address.
func Resources(fsys fs.FS, root Root) []string {
	var addresses []string
	var visit func(s scope, prefix string, trail []string)
	visit = func(s scope, prefix string, trail []string) {
		if slices.Contains(trail, s.module.dir) || !s.spend(16+4*len(s.module.resources)+4*len(s.module.calls)) {
			return
		}
		for _, resource := range s.module.resources {
			addresses = append(addresses, prefix+resource)
		}
		for _, name := range sortedKeys(s.module.calls) {
			call := s.module.calls[name]
			dir := ""
			if source := s.source(call); source != "" {
				dir, _ = s.repo.resolve(s.callee(source))
			}
			if len(s.repo.list(dir)) > 0 {
				visit(s.enter(dir, call), prefix+"module."+name+".", append(trail, s.module.dir))
			} else if !isRelative(name) { // A call in a broken file has its source as its name.
				addresses = append(addresses, prefix+"module."+name)
			}
		}
	}
	for _, t := range loadRootModules(fsys, root) {
		visit(t.scope, "", nil)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
