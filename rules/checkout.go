package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
)

// Checkout says where a plan was made.
type Checkout struct {
	// Dirs are the absolute paths of the checkout and of the engine's own folders, as the engine saw them.
	Dirs []string
	// Stable is true if every plan of the repository sees these paths.
	Stable bool
}

var checkoutRules = []Rule{{
	ID: "checkout-path", Severity: Block, Lowest: Warn, check: checkoutPath,
	Summary: "An attribute contains the path of the checkout",
	Explanation: "Values such as `abspath()` and `path.cwd` depend on where the plan runs. A replace or destroy for " +
		"this reason is blocked, unless you ask for it with `/plan ROOT --replace ADDRESS`. Other cases are warnings.",
}}

const (
	unstablePath = "Each checkout has another path here, since plans get no mount namespace."
	formerPath   = "The state has the path of an earlier checkout, or of someone's own machine."
	relativePath = "Use a path from `path.module`, or hash the file's content with `filesha256()`. "
)

func checkoutPath(rv *review) (findings []Finding) {
	// A disposable snippet counts too, since its replace can rebuild a guest.
	for r := range rv.resources() {
		if r.Action == plan.NoOp {
			continue
		}
		if f := rv.pathFinding(r); f.Message != "" {
			findings = append(findings, f)
		}
	}
	return findings
}

func (rv *review) pathFinding(r *plan.Resource) Finding {
	cause, fix := unstablePath, relativePath+"Or ask the operator to allow the sandbox to create namespaces."
	if rv.Checkout.Stable {
		cause, fix = formerPath, "Later plans will all have the new path."
	}
	if r.Action == plan.Delete && !r.Disposable && rv.isRekeyedByPath(r) {
		return about(r, "is destroyed only because the checkout's path is in its key.", cause).
			fix("Add a `moved` block that moves it to a key without an absolute path.")
	}
	moved := rv.Checkout.attributes(r, rv.Checkout.differsByPath)
	if attribute := rv.rebuildingAttribute(r, moved); attribute != "" {
		harm := "is replaced because"
		if r.Action == plan.Update {
			harm = "has other resources replaced, because"
		}
		return about(r, harm, "the checkout's path is in", code(attribute)+".", cause).on(attribute).
			fix("To keep what exists, add " + code(attribute) + " to `ignore_changes`. " +
				"To rebuild it once, comment `/plan ROOT --replace ADDRESS`. " + fix)
	}
	if !rv.Checkout.Stable && creates(r) {
		moved = rv.Checkout.attributes(r, func(_, after string) bool { return rv.Checkout.anyPath(after) != nil })
	}
	if len(moved) == 0 {
		return Finding{}
	}
	f := about(r, "has the checkout's path in", code(moved[0])+".", cause).on(moved[0]).fix(fix)
	f.Severity = Warn
	return f
}

// rebuildingAttribute returns the first of attributes whose change replaces r, or replaces other resources through r.
func (rv *review) rebuildingAttribute(r *plan.Resource, attributes []string) string {
	for _, attribute := range attributes {
		forces := slices.ContainsFunc(r.ForcedBy, func(path string) bool {
			top, _, _ := strings.Cut(plan.WithoutKeys(path), ".")
			return top == attribute
		})
		replaces := r.Action == plan.Replace && r.Reason != byRequest && forces
		if replaces && !r.Disposable || (replaces || r.Action == plan.Update) && rv.rebuildsOthers(r) {
			return attribute
		}
	}
	return ""
}

func (rv *review) rebuildsOthers(r *plan.Resource) bool {
	return slices.ContainsFunc(rv.changed, func(other *plan.Resource) bool {
		return other.Action == plan.Replace && other.Reason != byRequest && slices.Contains(rv.causes().chain(other), r)
	})
}

// isRekeyedByPath reports whether the plan creates a resource whose address differs from r's only by the path.
func (rv *review) isRekeyedByPath(r *plan.Resource) bool {
	return strings.Contains(r.Address, "/") && slices.ContainsFunc(rv.changed, func(other *plan.Resource) bool {
		return other.Action == plan.Create && rv.Checkout.differsByPath(r.Address, other.Address)
	})
}

// attributes lists the top-level attributes of r that contain a matching text, at any depth.
func (c Checkout) attributes(r *plan.Resource, matches func(before, after string) bool) (names []string) {
	if len(c.Dirs) == 0 {
		return nil
	}
	var holds func(before, after plan.Value) bool
	holds = func(before, after plan.Value) bool {
		for i, element := range after.List() {
			if holds(before.Index(i), element) {
				return true
			}
		}
		return matches(before.Text(), after.Text()) ||
			slices.ContainsFunc(after.Keys(), func(key string) bool {
				return holds(before.Get(key), after.Get(key))
			})
	}
	return slices.DeleteFunc(r.After.Keys(), func(name string) bool {
		return !holds(r.Before.Get(name), r.After.Get(name))
	})
}

// differsByPath reports whether after differs from before only by having the checkout's path in place of another.
func (c Checkout) differsByPath(before, after string) bool {
	if before == after {
		return false
	}
	pattern := c.anyPath(after)
	return pattern != nil && pattern.MatchString(before)
}

// anyPath returns a pattern that matches text with any path in place of the checkout's path. It returns nil if text
// does not contain the checkout's path.
func (c Checkout) anyPath(text string) *regexp.Regexp {
	if !slices.ContainsFunc(c.Dirs, func(dir string) bool { return strings.Contains(text, dir) }) {
		return nil
	}
	pattern := regexp.QuoteMeta(text)
	for _, dir := range c.Dirs {
		pattern = strings.ReplaceAll(pattern, regexp.QuoteMeta(dir), `[^\n]+`)
	}
	compiled, _ := regexp.Compile(`^` + pattern + `$`) // This fails, and gives nil, for a text of many megabytes.
	return compiled
}
