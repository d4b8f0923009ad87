package report

import (
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// hookNotes has a line for each hook that changes, and each that the apply will run.
func (s section) hookNotes(b budget) string {
	r := s.review()
	if r.Empty() {
		return ""
	}
	hooks := r.ChangedHooks()
	for _, h := range r.Hooks {
		if !h.Changed() && h.When != "before_plan" {
			hooks = append(hooks, h)
		}
	}
	shown, omitted := take(hooks, b.minor)
	var notes []string
	for _, h := range shown {
		notes = append(notes, s.hookNote(h))
	}
	if len(omitted) > 0 {
		notes = append(notes, "Not shown: "+wording.Count(len(omitted), "hook")+s.ofRoot()+".")
	}
	return Paragraphs(notes...)
}

func (s section) hookNote(h rules.Hook) string {
	subject := "The hook " + markdown.Code(h.Name) + s.ofRoot()
	moment := markdown.Text(strings.Replace(h.When, "_", " each ", 1))
	if h.Dropped {
		return "⚠️ " + subject + " is **dropped**, and no longer runs " + moment + "."
	}
	note := "🪝 " + subject + " runs " + moment + "."
	if h.Added {
		note = "🪝 " + subject + " is **new**, and runs " + moment + "."
	}
	if len(h.Files) > 0 {
		note += " Its files **changed**: " + someFiles(h.Files) + "."
	}
	if h.Outdated {
		note += " It **differs** from the last apply, so the root needs another apply."
	}
	if h.Unfinished {
		note += " It **did not finish** in the last apply, so the root needs another apply."
	}
	if len(h.Written) > 0 {
		note += " It reads what the plan wrote: " + someFiles(h.Written) + "."
	}
	return note
}

func someFiles(names []string) string {
	const most = 10
	var parts []string
	for _, name := range names {
		parts = append(parts, markdown.Code(name))
	}
	return strings.Join(wording.AtMost(parts, most), ", ")
}
