package proxmox

import (
	"slices"
	"strings"
)

// properties is a value such as "ceph:vm-100-disk-0,backup=0,size=8G", split at its commas.
type properties []string

func parseProperties(value string) properties {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
}

func (p properties) String() string { return strings.Join(p, ",") }

func (p properties) get(name string) string {
	for _, part := range p {
		if value, found := strings.CutPrefix(part, name+"="); found {
			return value
		}
	}
	return ""
}

func (p properties) without(names ...string) properties {
	return slices.DeleteFunc(slices.Clone(p), func(part string) bool {
		name, _, _ := strings.Cut(part, "=")
		return slices.Contains(names, name)
	})
}

// with sets a property. Like Proxmox, it sorts all but the first.
func (p properties) with(name, value string) properties {
	changed := append(p.without(name), name+"="+value)
	slices.Sort(changed[1:])
	return changed
}
