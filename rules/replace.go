package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	byTaint    = "replace_because_tainted"
	byRequest  = "replace_by_request"
	byTriggers = "replace_by_triggers"
)

func replaced(rv *review, r *plan.Resource) Finding {
	what := "is replaced."
	switch {
	case r.Imported:
		what = "is imported and then replaced: the import does not keep it."
	case r.CreateFirst:
		what = "is replaced; the new one is created first."
	}
	f := loss(r, what, rv.guardRemoved(r), rv.disksLost(r), replaceReason(r), rv.replaceOrigin(r))
	if r.Reason == byTriggers {
		f = f.on("lifecycle.replace_triggered_by")
	} else if len(r.ForcedBy) > 0 {
		f = f.on(r.ForcedBy[0])
	}
	f.Fix, f.Snippet = rv.howToKeep(r)
	return f
}

var replaceReasons = map[string]string{
	byTaint:    "It is tainted in the state: its creation failed, or someone marked it as tainted.",
	byRequest:  "The replace was asked for with `--replace`.",
	byTriggers: "Something in its `replace_triggered_by` changes.",
}

func replaceReason(r *plan.Resource) string {
	reason := replaceReasons[r.Reason]
	switch forcing := forcing(r); {
	case len(forcing) > 0:
		return paragraph(reason, "Forced by "+differences(forcing)+".")
	case len(r.ForcedBy) > 0:
		quote := func(path string) string { return code(markdown.Cut(path, maxValue)) }
		return paragraph(reason, "Forced by "+some(r.ForcedBy, quote)+".")
	case reason != "":
		return reason
	case r.Reason != "":
		return "The engine's reason is " + code(r.Reason) + "."
	}
	return "The plan does not say why."
}

// forcing returns the differences that force r's replace.
func forcing(r *plan.Resource) (attributes []plan.Attribute) {
	for _, a := range r.Diff {
		if a.Forces {
			attributes = append(attributes, a)
		}
	}
	return attributes
}

// replaceOrigin says where the forcing change comes from, when that is not r's own code.
func (rv *review) replaceOrigin(r *plan.Resource) string {
	chain := rv.causes().chain(r)
	if len(chain) == 0 {
		return rv.outsideCause(r)
	}
	origin := chain[len(chain)-1]
	through := ""
	if len(chain) > 1 {
		through = ", by way of " + some(chain[:len(chain)-1], label)
	}
	return paragraph("This follows from "+label(origin)+", which "+actionPhrase(origin)+through+".",
		rv.outsideCause(origin))
}

func actionPhrase(r *plan.Resource) string {
	switch r.Action {
	case plan.Replace:
		return "is replaced"
	case plan.Create:
		return "is new"
	default:
		return "changes"
	}
}

// outsideCause explains a replace that no change in the code caused. It returns "" for any other replace.
func (rv *review) outsideCause(r *plan.Resource) string {
	const notThisChange = "This branch did not cause that."
	_, unlisted := rv.unlistedSnippet(r)
	switch {
	case unlisted:
		return "The provider did not find that snippet. " +
			"It was deleted, or the token lacks `Datastore.Allocate` to list it."
	case newUpstreamImage(r):
		return "The size of the file at its URL no longer matches the download. " + notThisChange
	case rv.forcedByDrift(r):
		return "That value was changed outside the code, and the plan puts it back. " + notThisChange
	case r.Action == plan.Create && rv.vanished(r):
		return "It was deleted outside the code. " + notThisChange
	}
	return ""
}

func newUpstreamImage(r *plan.Resource) bool {
	return kind(r) == "download_file" && slices.Equal(r.ForcedBy, []string{"size"})
}

// forcedByDrift reports whether each forcing difference only undoes an outside edit.
func (rv *review) forcedByDrift(r *plan.Resource) bool {
	drift, forcing := rv.drifted[r.Address], forcing(r)
	if drift == nil || len(forcing) == 0 || replacedForTaint(r) {
		return false
	}
	for _, planned := range forcing {
		isUndone := func(edit plan.Attribute) bool { return edit.Path == planned.Path && edit.Before == planned.After }
		// Hidden values and long texts cannot be compared here.
		if planned.After == redact.Mask || planned.Lines != nil || !slices.ContainsFunc(drift.Diff, isUndone) {
			return false
		}
	}
	return true
}

// howToKeep returns the advice and the HCL snippet that avoid r's replace.
func (rv *review) howToKeep(r *plan.Resource) (fix, snippet string) {
	keep := "To keep " + noun(r) + ", "
	switch {
	case r.Reason == byTaint:
		return "If " + noun(r) + " is healthy, run " + command("untaint", r) + " and plan again.", ""
	case r.Reason == byRequest:
		return keep + "plan again without `--replace`.", ""
	case r.Reason == byTriggers:
		return keep + "remove that entry from `lifecycle.replace_triggered_by`.", ""
	case len(r.ForcedBy) == 0:
		return "", ""
	case newUpstreamImage(r):
		return pinImage, inside(r, "overwrite = false")
	case kind(r) == "file" && rv.protects(r):
		return "A file is replaced whenever it changes. If that is harmless, " +
			"ask the operator to list it under `rules.disposable` in the server's configuration file.", ""
	case kind(r) == "file":
		return "A file is replaced whenever it changes. If that is harmless, list it under `rules.disposable`. " +
			"Resources that are replaced because of it still need a confirmation.", ""
	case slices.Contains(r.ForcedBy, "node_name") && r.Guest != nil:
		return rv.howToChangeNode(r)
	}
	ignored := ignorable(r.ForcedBy)
	ignore := "add " + some(ignored, code) + " to `lifecycle.ignore_changes`."
	snippet = inside(r, rv.ignoreChanges(r, ignored))
	chain := rv.causes().chain(r)
	if len(chain) > 0 {
		if file, unlisted := rv.unlistedSnippet(chain[len(chain)-1]); unlisted {
			return paragraph(rv.grantSnippets(file), "If the snippet is really gone,", ignore), snippet
		}
	}
	switch {
	case r.Imported:
		return keep + "make the code match what is imported, or " + ignore, snippet
	case rv.forcedByDrift(r):
		return keep + "write the value that it has now into the code, or " + ignore, snippet
	case r.Type == bpgContainer && len(ignored) == 1 && within(ignored[0], "mount_point"):
		return keep + "change the mount point in Proxmox first (`pct resize` can enlarge it), " +
			"and then make the code match. Or " + ignore, snippet
	case len(chain) > 0:
		return paragraph(keep+ignore, originAdvice(chain[len(chain)-1])), snippet
	}
	return keep + "undo that change or " + ignore, snippet
}

const pinImage = "Pin the image: use a URL with a version or a date, and set `overwrite = false` on the download."

func originAdvice(origin *plan.Resource) string {
	switch {
	case newUpstreamImage(origin):
		return pinImage
	case kind(origin) == "file" && slices.Contains(origin.ForcedBy, "node_name"):
		return "The file is bound to a node, so `migrate` does not help: " +
			"keep it on shared storage, with a fixed `node_name`."
	}
	return ""
}

func (rv *review) howToChangeNode(r *plan.Resource) (fix, snippet string) {
	const (
		ignoreNode = "add `node_name` to `lifecycle.ignore_changes`."
		migrate    = "To move the VM with its disks, set `migrate = true`"
	)
	isNode := func(path string) bool { return path == "node_name" }
	others := ignorable(slices.DeleteFunc(slices.Clone(r.ForcedBy), isNode))
	ignoreAll := inside(r, rv.ignoreChanges(r, append([]string{"node_name"}, others...)))
	switch {
	case rv.forcedByDrift(r) && r.Type == bpgVM:
		return "To leave the VM where it is, " + ignoreNode +
			" To move it back with its disks, set `migrate = true`.", ignoreAll
	case rv.forcedByDrift(r):
		return "To leave " + noun(r) + " where it is, write that node into the code, or " + ignoreNode, ignoreAll
	case r.Type != bpgVM:
		return "This type cannot `migrate`. To keep " + noun(r) + ", migrate it in Proxmox first, or " + ignoreNode,
			ignoreAll
	case len(others) > 0:
		return migrate + " and add " + some(others, code) + " to `lifecycle.ignore_changes`.",
			inside(r, "migrate = true\n\n"+rv.ignoreChanges(r, others))
	}
	return migrate + ".", inside(r, "migrate = true")
}

var plainPath = regexp.MustCompile(`^[\w-]+(\.[\w-]+|\[\d+\]|\["[\w ./:@-]*"\])*$`)

// ignorable returns the paths to put in ignore_changes. It keeps each exact path, so that the block's other
// settings stay managed. The clone block is ignored whole, because it matters only at creation.
func ignorable(paths []string) []string {
	var names []string
	for _, path := range paths {
		if within(path, "clone") || strings.Contains(path, redact.Mask) || !plainPath.MatchString(path) {
			path = topName(path)
		}
		names = append(names, path)
	}
	return slices.Compact(names)
}

// ignoreChanges adds paths to what r ignores already. A resource can have only one lifecycle block.
func (rv *review) ignoreChanges(r *plan.Resource, paths []string) string {
	lifecycle := rv.block(r).Get("lifecycle")
	var all []string
	for _, ignored := range lifecycle.All("ignore_changes") {
		if path := ignored.Path(); path != "" {
			all = append(all, path)
		}
	}
	setting := "ignore_changes = [" + strings.Join(append(all, paths...), ", ") + "]"
	if lifecycle.Exists() {
		return inLifecycle + setting
	}
	return "lifecycle {\n  " + setting + "\n}"
}

// inside starts lines of HCL with a comment that names the resource block in which they belong.
func inside(r *plan.Resource, lines string) string {
	return inResource + markdown.Line(plan.WithoutKeys(r.Address)) + "\n" + lines
}
