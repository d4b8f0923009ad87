package roots

import (
	"io/fs"
	"slices"
)

// Resources returns, in order, the addresses of the managed resources that a
// root's code declares, through its local modules and without instance keys. A
// module whose code lies elsewhere is listed by its own address.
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
			call, dir := s.module.calls[name], ""
			if source := s.source(call); source != "" {
				dir, _ = s.repo.resolve(s.callee(source))
			}
			if len(s.repo.list(dir)) > 0 {
				visit(s.enter(dir, call), prefix+"module."+name+".", append(trail, s.module.dir))
			} else if !isRelative(name) { // Such a name stands for a call in a broken file.
				addresses = append(addresses, prefix+"module."+name)
			}
		}
	}
	for _, t := range open(fsys, root) {
		visit(t.scope, "", nil)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
