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

// This file handles the settings that only an atlantis.yaml can have.

// whenModified holds globs relative to the top of the repository. A folder matches all files below it, "!" excludes
// files, and the last glob that matches decides.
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

// candidates returns groups of paths from a listing. They include every path that matches, and may include others.
func (w whenModified) candidates(l *listing) (groups [][]string) {
	for _, glob := range w {
		base, rest := doublestar.SplitPattern(glob)
		if !strings.ContainsAny(rest, "*?[{") {
			base = glob
		}
		groups = append(groups, l.under(base))
		if l.has(base) {
			groups = append(groups, []string{base})
		}
	}
	return groups
}

// WaitsForCommand reports whether the root is planned only after a /plan command. r is the root on the target branch,
// now is the same root in the merge request, and changed lists the files that the merge request changes.
func (r Root) WaitsForCommand(changed []string, now Root) bool {
	if r.Settings.Autoplan != nil && !*r.Settings.Autoplan {
		return true
	}
	patterns := whenModified(r.Settings.WhenModified)
	return patterns != nil && slices.Equal(r.settingsText(), now.settingsText()) &&
		!slices.ContainsFunc(changed, patterns.match)
}

// orderByGroup makes each root depend on the roots with a lower execution_order_group.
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

// variableFile turns a -var argument into a var file. Only a list or a map is parsed as an expression.
func variableFile(v config.Var) *file {
	if strings.HasPrefix(v.Value, "[") || strings.HasPrefix(v.Value, "{") {
		if f := parseSource([]byte(v.Name+" = "+v.Value+"\n"), native); !f.broken {
			return f
		}
	}
	attributes := hclsyntax.Attributes{v.Name: {Expr: literal(cty.StringVal(v.Value))}}
	return &file{body: &hclsyntax.Body{Attributes: attributes}}
}

// withoutCode returns the declined Atlantis projects whose folders have no configuration, because their custom commands
// generate it.
func (d *discovery) withoutCode() (found []Root) {
	for _, settings := range d.project.Roots {
		if settings.Declined != "" && !settings.Implied && !d.index.roots[settings.Path] && d.exists(settings.Path) {
			t := d.tracer(settings, "")
			t.noteState(t.emptyScope(), null)
			t.addArea(place{settings.Path, "."}, area{kind: allButDocuments, reason: "in the project's folder"})
			found = append(found, t.finish())
		}
	}
	return found
}
