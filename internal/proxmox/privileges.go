package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Permissions maps a path to the privileges held there. The number only says whether a privilege propagates: a
// privilege with 0 is held too.
type Permissions map[string]map[string]int

// where lists the paths on which a privilege is held. It considers only "/" and the paths in the given trees.
func (p Permissions) where(privilege string, trees ...string) (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(p)) {
		_, held := p[path][privilege]
		within := func(tree string) bool { return strings.HasPrefix(path+"/", tree+"/") }
		if held && (path == "/" || slices.ContainsFunc(trees, within)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// on reports whether a privilege is held on a path, or on the nearest one above it that is listed.
func (p Permissions) on(at, privilege string) bool {
	for p[at] == nil && at != "/" {
		at = path.Dir(at)
	}
	_, held := p[at][privilege]
	return held
}

// trees has the paths below which each family of privileges has an effect. A pool holds guests and storages.
var trees = map[string][]string{
	"VM": {"/vms", "/pool"}, "Datastore": {"/storage", "/pool"}, "Pool": {"/pool"}, "SDN": {"/sdn"},
}

// has reports whether a privilege is held anywhere that it has an effect.
func (p Permissions) has(privilege string) bool {
	family, _, _ := strings.Cut(privilege, ".")
	return len(p.where(privilege, trees[family]...)) > 0
}

func (p Permissions) lacking(privileges ...string) []string {
	return slices.DeleteFunc(slices.Clone(privileges), p.has)
}

// Severity is the severity of a Concern.
type Severity int

// The weights.
const (
	// Notable is a risk that comes with a privilege which the token needs.
	Notable Severity = iota
	// Warning may make some plans or applies go wrong, or is a needless risk.
	Warning
	// Fatal will make plans or applies go wrong.
	Fatal
)

// Concern is a privilege that a token lacks, or that is a risk. Text follows the token's name.
type Concern struct {
	Severity     Severity
	Text, Remedy string
}

// lacks returns the concern for a token that lacks a privilege on some path.
func lacks(weight Severity, privilege, where, effect string) Concern {
	return Concern{
		Severity: weight,
		Text:     fmt.Sprintf("lacks %s on %s, so %s", privilege, where, effect),
		Remedy:   "Grant that to both the token and its user. The manual's page on Proxmox has the pveum commands.",
	}
}

// mostSevereFirst sorts concerns by descending weight. The sort is stable.
func mostSevereFirst(concerns []Concern) []Concern {
	slices.SortStableFunc(concerns, func(a, b Concern) int { return cmp.Compare(b.Severity, a.Severity) })
	return concerns
}

// canQueryAgents reports whether the token may read from guest agents. Before PVE 9, no privilege allowed only that.
func (p Permissions) canQueryAgents() bool {
	return p.has("VM.GuestAgent.Audit") || p.has("VM.GuestAgent.Unrestricted")
}
