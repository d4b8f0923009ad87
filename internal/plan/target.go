package plan

import (
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// within reports whether an address is outer itself, or an instance or a part of it.
func within(outer, address string) bool {
	rest, found := strings.CutPrefix(address, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Covers reports whether the plan has a resource or a data source at a target's address, or inside it.
func (p *Plan) Covers(target string) bool {
	target = p.HideKeys(target)
	managed := func(r Resource) bool { return within(target, r.Address) || within(target, r.MovedFrom) }
	read := func(address string) bool { return within(target, p.HideKeys(address)) }
	return slices.ContainsFunc(p.Resources, managed) || slices.ContainsFunc(p.dataSources, read)
}

// dataSourcesOf returns the addresses of the data sources that a plan has read, or leaves for its apply to read.
func dataSourcesOf(doc *document) (addresses []string) {
	for _, rc := range doc.ResourceChanges {
		if rc.Mode == tfjson.DataResourceMode {
			addresses = append(addresses, rc.Address)
		}
	}
	return append(addresses, doc.dataSources...)
}
