package report

import (
	"fmt"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// item is a finding in Markdown, or a group of them.
type item struct {
	// message and advice are the full text. brief replaces both when there is room for only one short line.
	message, advice, brief string
	// names lists the objects of a group.
	names []string
}

// lazyItem is an item that is rendered on first use. A comment has room for few of a large plan's findings.
type lazyItem struct {
	// findings is how many findings the item stands for.
	findings int
	render   func() item
}

func newLazyItem(subjects []plan.Change, render func() item) lazyItem {
	return lazyItem{findings: max(1, len(subjects)), render: sync.OnceValue(render)}
}

func (s *section) lazyFinding(g findingGroup) lazyItem {
	return newLazyItem(g.subjects, func() item { return s.findingItem(g) })
}

func (it item) whole(names int) string {
	return it.message + it.listing(lineBreak, names) + it.advice
}

func (it item) listing(separator string, n int) string {
	shown, omitted := take(it.names, n)
	if len(shown) == 0 {
		return ""
	}
	return separator + strings.Join(shown, ", ") + wording.AndMore(len(omitted)) + "."
}

var severityIcons = map[rules.Severity]string{rules.Info: "ℹ️ ", rules.Warn: "⚠️ ", rules.Block: "⛔ "}

func (s section) findingItem(g findingGroup) item {
	icon := severityIcons[g.Severity]
	it := item{message: icon + Prose(g.Message), brief: icon + markdown.Code(strings.TrimSpace(g.Rule+" "+g.Address))}
	if len(g.subjects) > 0 {
		it.message = icon + boldSubject(g.subjects) + " " + Prose(g.predicate)
	}
	if g.File != "" {
		it.message += " <sub>" + markdown.Code(place(g.File, g.Line)) + "</sub>"
	}
	if len(g.subjects) > 1 {
		it.names = codeNames(g.subjects)
		it.brief = icon + markdown.Code(g.Rule) + " on " + subjects(g.subjects) + ":"
	}
	if g.isLoss() {
		it.brief = s.lossItem(g.subjects).brief
	}
	if s.State != Applying && s.State != Applied { // Advice is of no use once the apply has started.
		it.advice = advice(g)
	}
	return it
}

// isLoss reports whether the findings are those that a destructive change always has.
func (g findingGroup) isLoss() bool {
	return len(g.subjects) > 0 && g.change.Destructive && g.Severity == rules.Confirm
}

func advice(g findingGroup) string {
	var text string
	if fix := g.fix(); fix != "" {
		text = lineBreak + Prose(fix)
	}
	for i, step := range g.Steps {
		text += fmt.Sprintf("\n%d. %s", i+1, Prose(step))
	}
	if g.Snippet != "" {
		text += "\n\n" + markdown.Fence("hcl", g.Snippet)
	}
	if g.Output != "" {
		text += "\n\n" + markdown.Fence("text", g.Output)
	}
	return text
}

// fix returns the advice for the first subject, with a note if the other subjects need their own version of it.
func (g findingGroup) fix() string {
	if g.fixVaries {
		return g.Fix + " (Likewise for the others.)"
	}
	return g.Fix
}

// lossItem describes destructive changes of one kind, without their findings.
func (s section) lossItem(alike []plan.Change) item {
	c := alike[0]
	verb := lossVerbs[lossKindOf(c)].present
	if s.State == Applied {
		verb = lossVerbs[lossKindOf(c)].past
	}
	it := item{brief: boldSubject(alike) + " " + verb + "."}
	it.message = it.brief
	if len(c.DisksLost) > 0 {
		it.message += " Lost: " + Prose(rules.DescribeDisks(c.DisksLost...)) + "."
	}
	if len(alike) > 1 {
		it.names = codeNames(alike)
	}
	return it
}

func lossKey(c plan.Change) string { return kindOf(c) + rules.DescribeDisks(c.DisksLost...) }

func boldSubject(alike []plan.Change) string {
	if len(alike) == 1 {
		return boldLabel(alike[0])
	}
	return "**Each of " + subjects(alike) + "**"
}

func codeNames(alike []plan.Change) []string {
	names := make([]string, len(alike))
	for i, c := range alike {
		name, _ := c.LabelParts()
		names[i] = shortName(c)
		if detail := strings.TrimPrefix(briefName(c), name); detail != "" {
			names[i] += " " + markdown.Text(detail)
		}
	}
	return names
}
