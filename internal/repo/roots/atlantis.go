package roots

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planwarden/planwarden/internal/config"
)

// This file has what discovery does with the settings that only an atlantis.yaml gives.

// whenModified are globs from the repository's top. A folder stands for all below it,
// "!" takes files out again, and the last glob that matches decides.
type whenModified []string

func (w whenModified) match(name string) bool {
	for _, pattern := range slices.Backward(w) {
		glob, negated := strings.CutPrefix(pattern, "!")
		if !isCheap(glob) && !negated {
			base, _ := doublestar.SplitPattern(glob)
			glob = path.Join(base, "**")
		}
		matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }
		if isCheap(glob) && (matches(glob) || matches(path.Join(glob, "**"))) {
			return !negated
		}
	}
	return false
}

// candidates returns at least the paths of a listing that match.
func (w whenModified) candidates(l *listing) (groups [][]string) {
	for _, glob := range w {
		base, rest := doublestar.SplitPattern(glob)
		if !strings.ContainsAny(rest, "*?[{") {
			base = glob
		}
		if groups = append(groups, l.under(base)); l.has(base) {
			groups = append(groups, []string{base})
		}
	}
	return groups
}

// WaitsForCommand reports whether the target branch's root is to be planned only when someone
// asks, given the files that a request changes and the root as that request has it.
func (r Root) WaitsForCommand(changed []string, now Root) bool {
	if r.Settings.Autoplan != nil && !*r.Settings.Autoplan {
		return true
	}
	patterns := whenModified(r.Settings.WhenModified)
	return patterns != nil && slices.Equal(r.settingsText(), now.settingsText()) &&
		!slices.ContainsFunc(changed, patterns.match)
}

// orderByGroup has each root come after those of a lower execution_order_group.
func orderByGroup(g *graph) {
	group := func(root *Root) int { return root.Settings.OrderGroup }
	sorted := slices.Clone(g.roots)
	slices.SortStableFunc(sorted, func(a, b *Root) int { return cmp.Compare(group(a), group(b)) })
	lower := 0
	for i, root := range sorted {
		if group(root) != group(sorted[lower]) {
			lower = i
		}
		if lower > 0 {
			needed := slices.Clone(root.DependsOn)
			g.addUnlessCircular(root, sorted[:lower])
			root.OrderOnly = slices.DeleteFunc(slices.Clone(root.DependsOn), func(name string) bool {
				return slices.Contains(needed, name)
			})
		}
	}
}

// variableFile stands for a -var argument. Only the value of a collection is read as an expression.
func variableFile(v config.Var) *file {
	if strings.HasPrefix(v.Value, "[") || strings.HasPrefix(v.Value, "{") {
		if f := parseSource([]byte(v.Name+" = "+v.Value+"\n"), native); !f.broken {
			return f
		}
	}
	attributes := hclsyntax.Attributes{v.Name: {Expr: literal(cty.StringVal(v.Value))}}
	return &file{body: &hclsyntax.Body{Attributes: attributes}}
}

// withoutCode returns the declined projects whose folders have no configuration, since their commands make it.
func (d *discovery) withoutCode() (found []Root) {
	for _, settings := range d.project.Roots {
		if settings.Declined != "" && !settings.Implied && !d.index.roots[settings.Path] && d.exists(settings.Path) {
			t := d.tracer(settings, "")
			t.noteState(t.bare(), null)
			t.addArea(place{settings.Path, "."}, area{kind: allButDocuments, reason: "in the project's folder"})
			found = append(found, t.finish())
		}
	}
	return found
}
