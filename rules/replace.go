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
	f.Fix, f.Snippet = rv.wayOut(r)
	return f
}

var replaceReasons = map[string]string{
	byTaint:    "The state has it as tainted: its creation failed, or someone marked it.",
	byRequest:  "The replace was asked for with `--replace`.",
	byTriggers: "Something in its `replace_triggered_by` changes.",
}

func replaceReason(r *plan.Resource) string {
	reason := replaceReasons[r.Reason]
	switch forcing := forcing(r); {
	case len(forcing) > 0:
		return paragraph(reason, "Forced by "+differences(forcing)+".")
	case len(r.ForcedBy) > 0:
		return paragraph(reason, "Forced by "+some(r.ForcedBy, func(path string) string { return code(markdown.Cut(path, maxValue)) })+".")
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
	origin, through := chain[len(chain)-1], ""
	if len(chain) > 1 {
		through = ", by way of " + some(chain[:len(chain)-1], label)
	}
	return paragraph("This follows from "+label(origin)+", which "+fate(origin)+through+".", rv.outsideCause(origin))
}

func fate(r *plan.Resource) string {
	switch r.Action {
	case plan.Replace:
		return "is replaced"
	case plan.Create:
		return "is new"
	default:
		return "changes"
	}
}

// outsideCause explains a replace that no edit of the code asked for.
func (rv *review) outsideCause(r *plan.Resource) string {
	_, unlisted := rv.unlistedSnippet(r)
	switch {
	case unlisted:
		return "The provider did not find that snippet. " +
			"It was deleted, or the token lacks `Datastore.Allocate` to list it."
	case newUpstreamImage(r):
		return "The size of the file at its URL no longer matches the download: this request did not cause that."
	case rv.forcedByDrift(r):
		return "That value was changed outside the code, and the plan puts it back: this request did not cause that."
	case r.Action == plan.Create && rv.vanished(r):
		return "It was deleted outside the code: this request did not cause that."
	}
	return ""
}

func newUpstreamImage(r *plan.Resource) bool {
	return kind(r) == "download_file" && slices.Equal(r.ForcedBy, []string{"size"})
}

// forcedByDrift reports whether each forcing difference only undoes an outside edit.
func (rv *review) forcedByDrift(r *plan.Resource) bool {
	drift, forcing := rv.drifted[r.Address], forcing(r)
	return drift != nil && len(forcing) > 0 && !slices.ContainsFunc(forcing, func(planned plan.Attribute) bool {
		// Hidden values and long texts cannot be compared here.
		return planned.After == redact.Mask || planned.Lines != nil || !slices.ContainsFunc(drift.Diff, func(edit plan.Attribute) bool { return edit.Path == planned.Path && edit.Before == planned.After })
	})
}

// wayOut says how to keep r.
func (rv *review) wayOut(r *plan.Resource) (fix, snippet string) {
	keep := "To keep " + noun(r) + ", "
	switch {
	case r.Reason == byTaint:
		return "If " + noun(r) + " is healthy, run " + command("untaint", r) + " and plan again.", ""
	case r.Reason == byRequest:
		return keep + "plan again without `--replace`.", ""
	case r.Reason == byTriggers:
		return keep + "take that entry out of `lifecycle.replace_triggered_by`.", ""
	case len(r.ForcedBy) == 0:
		return "", ""
	case newUpstreamImage(r):
		return pinImage, inside(r, "overwrite = false")
	case kind(r) == "file" && rv.protects(r):
		return "A file is replaced whenever it changes. If that is no loss, " +
			"ask the operator to list it under `rules.disposable` in the server's file.", ""
	case kind(r) == "file":
		return "A file is replaced whenever it changes. If that is no loss, list it under `rules.disposable`; what it rebuilds still needs a confirmation.", ""
	case slices.Contains(r.ForcedBy, "node_name") && r.Guest != nil:
		return rv.wayToOtherNode(r)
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
		return keep + "change the mount point in Proxmox first (`pct resize` grows one), and then make the code match. Or " + ignore, snippet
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
		return "The file is bound to a node, so `migrate` does not help: keep it on shared storage, with a fixed `node_name`."
	}
	return ""
}

func (rv *review) wayToOtherNode(r *plan.Resource) (fix, snippet string) {
	others := ignorable(slices.DeleteFunc(slices.Clone(r.ForcedBy), func(path string) bool { return path == "node_name" }))
	ignoreAll := inside(r, rv.ignoreChanges(r, append([]string{"node_name"}, others...)))
	switch {
	case rv.forcedByDrift(r) && r.Type == bpgVM:
		return "To leave the VM where it is, add `node_name` to `lifecycle.ignore_changes`. To move it back with its disks, set `migrate = true`.", ignoreAll
	case rv.forcedByDrift(r):
		return "To leave " + noun(r) + " where it is, write that node into the code, or add `node_name` to `lifecycle.ignore_changes`.", ignoreAll
	case r.Type != bpgVM:
		return "This type cannot `migrate`. To keep " + noun(r) + ", migrate it in Proxmox first, or add `node_name` to `lifecycle.ignore_changes`.", ignoreAll
	case len(others) > 0:
		return "To move the VM with its disks, set `migrate = true` and add " + some(others, code) + " to `lifecycle.ignore_changes`.",
			inside(r, "migrate = true\n\n"+rv.ignoreChanges(r, others))
	}
	return "To move the VM with its disks, set `migrate = true`.", inside(r, "migrate = true")
}

var plainPath = regexp.MustCompile(`^[\w-]+(\.[\w-]+|\[\d+\]|\["[\w ./:@-]*"\])*$`)

// ignorable returns what to put in ignore_changes: the exact path, so that the
// block's other settings stay managed, except that clone matters only at creation.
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

// inside heads lines of HCL with the block that they belong in.
func inside(r *plan.Resource, lines string) string {
	return inResource + markdown.Line(plan.WithoutKeys(r.Address)) + "\n" + lines
}
