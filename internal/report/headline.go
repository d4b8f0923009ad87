package report

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// Headline returns the worst news in plans that are not yet applied, as one
// line of plain text. It holds no text from the plans.
func Headline(reviews ...rules.Review) string {
	if len(reviews) == 0 {
		return "Nothing was planned"
	}
	var s Summary
	for i := range reviews {
		s.Roots = append(s.Roots, Root{State: Planned, Review: &reviews[i]})
	}
	return s.Headline()
}

// Headline returns the comment's first line as plain text: the worst news over
// all roots, each in its tense.
func (s Summary) Headline() string {
	_, text := s.headline()
	return text
}

// settledIcon marks losses that were applied. The icon of an open problem replaces it.
const settledIcon = "☑️"

// news is one clause of a headline.
type news struct{ icon, text string }

func (s Summary) headline() (icon, text string) {
	all := s.losses()
	notice, noticed := s.leadingNotice(len(all) > 0)
	if noticed {
		all = slices.Insert(all, 0, news{notice.icon(len(all) > 0), notice.Title})
	}
	// A grave notice already says how the apply ended, and more exactly.
	if failed := s.in(ApplyFailed); len(failed) > 0 && !notice.Grave {
		all = slices.Insert(all, 0, news{"🚨", "the apply failed" + s.where(failed)})
	}
	obstacles := s.obstacles()
	if len(all) > 0 && len(obstacles) > 0 && all[0].icon == settledIcon {
		all[0].icon = obstacles[0].icon
	}
	all = append(all, obstacles...)
	if len(all) == 0 {
		all = append(all, s.routineNews())
	}
	clauses := make([]string, len(all))
	for i, n := range all {
		clauses[i] = n.text
	}
	text = strings.Join(clauses, "; ")
	if noticed && all[0].text == notice.Title {
		return all[0].icon, text // a title may open with a path
	}
	first, size := utf8.DecodeRuneInString(text)
	return all[0].icon, string(unicode.ToUpper(first)) + text[size:]
}

// leadingNotice returns the first grave notice, or else the first one unless there is a loss to announce.
func (s Summary) leadingNotice(loss bool) (Notice, bool) {
	if i := slices.IndexFunc(s.Notices, func(n Notice) bool { return n.Grave }); i >= 0 {
		return s.Notices[i], true
	}
	if len(s.Notices) == 0 || loss {
		return Notice{}, false
	}
	return s.Notices[0], true
}

func (n Notice) icon(loss bool) string {
	switch {
	case n.Grave && (loss || n.Loss):
		return "🚨"
	case n.Grave:
		return "❌"
	}
	return "⚠️"
}

func (s Summary) in(states ...RootState) []Root {
	return s.rootsWhere(func(r Root) bool { return slices.Contains(states, r.State) })
}

func (s Summary) rootsWhere(keep func(Root) bool) []Root {
	return slices.DeleteFunc(slices.Clone(s.Roots), func(r Root) bool { return !keep(r) })
}

// where returns " in 2 roots", or "" if the summary has only one root.
func (s Summary) where(roots []Root) string {
	if len(s.Roots) == 1 {
		return ""
	}
	return " in " + wording.Count(len(roots), "root")
}

// A tense has the verbs for one object and for several.
type tense struct{ be, lose [2]string }

var (
	future     = tense{[2]string{"will be", "will be"}, [2]string{"will lose", "will lose"}}
	continuous = tense{[2]string{"is being", "are being"}, [2]string{"is losing", "are losing"}}
	past       = tense{[2]string{"was", "were"}, [2]string{"lost", "lost"}}
	uncertain  = tense{[2]string{"may have been", "may have been"}, [2]string{"may have lost", "may have lost"}}
)

func (s Summary) losses() []news {
	return slices.DeleteFunc([]news{
		{"🚨", lossWords(s.in(ApplyFailed), uncertain)},
		{"🛑", lossWords(s.in(Planned, Stale), future)},
		{"⏳", lossWords(s.in(Applying), continuous)},
		{settledIcon, lossWords(s.in(Applied), past)},
	}, func(n news) bool { return n.text == "" })
}

func lossWords(roots []Root, t tense) string {
	byKind := map[lossKind][]plan.Change{}
	for _, r := range roots {
		for _, c := range r.review().Destructive() {
			byKind[lossKindOf(c)] = append(byKind[lossKindOf(c)], c)
		}
	}
	replaced := "destroyed and created again"
	if len(byKind) > 1 {
		replaced = "replaced"
	}
	if t == uncertain {
		// The delete of a replace may be all that happened.
		byKind[destroyed] = append(byKind[destroyed], byKind[rebuilt]...)
		byKind[rebuilt] = nil
	}
	var clauses []string
	add := func(kind lossKind, verb [2]string, rest string) {
		if changes := byKind[kind]; len(changes) > 0 {
			clauses = append(clauses, subjects(changes)+" "+verb[min(len(changes)-1, 1)]+" "+rest)
		}
	}
	add(destroyed, t.be, "destroyed")
	add(rebuilt, t.be, replaced)
	disks := 0
	for _, c := range byKind[losesDisk] {
		disks += len(c.DisksLost)
	}
	add(losesDisk, t.lose, wording.Count(disks, "disk"))
	add(madeTemplate, t.be, "turned into a template")
	add(rewired, t.be, "imported with other hardware")
	add(unknownLoss, t.be, "changed in an unknown way")
	return strings.Join(clauses, ", ")
}

// subjects returns such words as "2 VMs and 1 other resource".
func subjects(changes []plan.Change) string {
	guests := map[plan.GuestKind]int{}
	others := 0
	for _, c := range changes {
		if c.Guest != nil {
			guests[c.Guest.Kind]++
		} else {
			others++
		}
	}
	var parts []string
	for _, kind := range []plan.GuestKind{plan.VM, plan.Container} {
		if guests[kind] > 0 {
			parts = append(parts, wording.Count(guests[kind], string(kind)))
		}
	}
	if others > 0 && len(parts) > 0 {
		parts = append(parts, wording.Count(others, "other resource"))
	} else if others > 0 {
		parts = append(parts, wording.Count(others, "resource"))
	}
	return wording.And(parts)
}

// obstacles returns the reasons why the plans are incomplete, or cannot be applied.
func (s Summary) obstacles() []news {
	var all []news
	add := func(icon, text string, roots []Root) {
		if len(roots) > 0 {
			all = append(all, news{icon, text + s.where(roots)})
		}
	}
	blocked := func(r Root) bool { return r.State != Applied && r.worst() == rules.Block }
	planning := func(r Root) bool { return r.State == Planning || r.State == Planned && r.Review == nil }
	add("❌", "the plan failed", s.in(PlanFailed))
	add("⛔", "the apply is blocked", s.rootsWhere(blocked))
	add("⏳", "planning", s.rootsWhere(planning))
	add("⏸️", "the plan is stale", s.rootsWhere(func(r Root) bool { return r.State == Stale && r.Holder == "" }))
	add("⏸️", "waiting for "+wording.And(s.holders()), s.rootsWhere(func(r Root) bool { return r.Holder != "" }))
	return all
}

// holders names the merge requests that hold a root.
func (s Summary) holders() (names []string) {
	for _, r := range s.Roots {
		if r.Holder != "" {
			names = sets.Add(names, r.Holder)
		}
	}
	return names
}

// routineNews returns the headline for plans that have no losses and no obstacles.
func (s Summary) routineNews() news {
	pending, applied := merged(s.in(Planned)), merged(s.in(Applied))
	switch worst := rules.Worst(pending.Findings); {
	case len(s.Roots) == 0:
		return news{"✅", "no root is touched"}
	case len(s.in(Applying)) > 0:
		return news{"⏳", withWork("applying", merged(s.in(Applying)), plan.Counts.String)}
	case pending.Empty() && len(s.in(Applied)) > 0:
		return news{"✅", withWork("applied", applied, plan.Counts.Past)}
	case worst == rules.Confirm:
		return news{"🛑", withWork("needs confirmation", pending, plan.Counts.String)}
	case slices.ContainsFunc(pending.Findings, func(f rules.Finding) bool { return f.Rule == rules.PlanPartial }):
		return news{"⚠️", withWork("the plan is partial", pending, plan.Counts.String)}
	case worst == rules.Warn:
		warnings := slices.DeleteFunc(pending.Findings, func(f rules.Finding) bool { return f.Severity != rules.Warn })
		return news{"⚠️", work(pending, plan.Counts.String) + ", with " + wording.Count(len(warnings), "warning")}
	case pending.Empty():
		return news{"✅", "no changes"}
	case len(pending.ChangedHooks()) > 0:
		// A plan does not show what a hook does, so "nothing is lost" could be false.
		return news{"🪝", work(pending, plan.Counts.String)}
	case len(pending.Deferred) > 0:
		return news{"⚠️", withWork("the plan is partial", pending, plan.Counts.String)}
	}
	return news{"✅", withWork("nothing is lost", pending, plan.Counts.String)}
}

func withWork(lead string, r rules.Review, words func(plan.Counts) string) string {
	if r.Empty() {
		return lead
	}
	return lead + ": " + work(r, words)
}

// work summarizes the changes of a review. It mentions disposable objects only if nothing else changes.
func work(r rules.Review, words func(plan.Counts) string) string {
	var parts []string
	counts := r.Counts
	if disposable := func(c plan.Change) bool { return c.Disposable }; slices.ContainsFunc(r.Changes, disposable) {
		counts = plan.Count(slices.DeleteFunc(slices.Clone(r.Changes), disposable))
	}
	if counts != (plan.Counts{}) {
		parts = append(parts, words(counts))
	} else if len(r.Changes) > 0 {
		parts = append(parts, wording.Count(len(r.Changes), "disposable resource"))
	} else if len(r.Outputs) > 0 {
		parts = append(parts, wording.Count(len(r.Outputs), "changed output"))
	}
	if len(r.Invocations) > 0 {
		parts = append(parts, wording.Count(len(r.Invocations), "provider action"))
	}
	if len(r.Deferred) > 0 {
		parts = append(parts, wording.Count(len(r.Deferred), "deferred change"))
	}
	if hooks := r.ChangedHooks(); len(hooks) > 0 {
		parts = append(parts, wording.Count(len(hooks), "changed hook"))
	}
	if r.ChangesEngine() {
		parts = append(parts, "another engine")
	}
	if len(parts) == 0 {
		return "no changes"
	}
	return strings.Join(parts, ", ")
}

func merged(roots []Root) rules.Review {
	var all rules.Review
	for _, root := range roots {
		r := root.review()
		all.Changes = append(all.Changes, r.Changes...)
		all.Findings = append(all.Findings, r.Findings...)
		all.Outputs = append(all.Outputs, r.Outputs...)
		all.Invocations = append(all.Invocations, r.Invocations...)
		all.Hooks = append(all.Hooks, r.Hooks...)
		all.Deferred = append(all.Deferred, r.Deferred...)
		n, more := &all.Counts, r.Counts
		*n = plan.Counts{
			Create: n.Create + more.Create, Update: n.Update + more.Update,
			Replace: n.Replace + more.Replace, Delete: n.Delete + more.Delete,
			Forget: n.Forget + more.Forget, Import: n.Import + more.Import,
			Move: n.Move + more.Move, Unknown: n.Unknown + more.Unknown,
		}
	}
	return all
}

func (r Root) worst() rules.Severity { return rules.Worst(r.review().Findings) }
