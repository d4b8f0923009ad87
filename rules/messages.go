package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/source"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/support/wording"
)

const (
	// maxValue is how many bytes of a value a sentence quotes. The diff has more.
	maxValue = 120
	// maxAttributes and maxNames are how many of each a sentence lists before it counts the rest.
	maxAttributes = 4
	maxNames      = 8
)

// about returns a finding about r. Its message starts with r's label.
func about(r *plan.Resource, sentences ...string) Finding {
	message := r.Label() + " " + paragraph(sentences...)
	return Finding{Address: r.Address, Deposed: r.Deposed, Message: message, subject: r}
}

// loss returns a finding about a destructive change to r, which always needs a confirmation.
func loss(r *plan.Resource, sentences ...string) Finding {
	f := about(r, sentences...)
	f.floor = Confirm
	return f
}

// on points the finding at the line of one of its resource's attributes.
func (f Finding) on(attribute string) Finding {
	f.attribute = attribute
	return f
}

func (f Finding) at(place source.Place) Finding {
	f.File, f.Line = place.File, place.Line
	return f
}

func (f Finding) fix(sentences ...string) Finding {
	f.Fix = paragraph(sentences...)
	return f
}

func (f Finding) paste(snippet string) Finding {
	f.Snippet = snippet
	return f
}

// as gives one finding another severity than its rule's default.
func (f Finding) as(severity Severity) Finding {
	f.Severity = severity
	return f
}

func paragraph(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// code marks s as code in a message.
func code(s string) string {
	return "`" + inline(s) + "`"
}

// command returns one of the engine's commands on r, as a shell takes it.
func command(name string, r *plan.Resource) string {
	return code("tofu " + name + " " + shell.Quote(r.Address))
}

// inline makes untrusted text safe to put between backticks: one line, with no backtick in it.
func inline(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' || r == '`' }) {
		return s
	}
	return strings.ReplaceAll(markdown.Line(s), "`", "'")
}

// some lists the first few items, each formatted by word, and counts the rest: "a, b and 3 more".
func some[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxNames)] {
		words = append(words, word(item))
	}
	if more := len(items) - len(words); more > 0 {
		words = append(words, fmt.Sprint(more, " more"))
	}
	return wording.And(words)
}

// label names a resource in the middle of a sentence.
func label(r *plan.Resource) string {
	if r.Guest == nil {
		return code(r.Address)
	}
	return inline(r.Label())
}

// noun is what to call r in a sentence.
func noun(r *plan.Resource) string {
	if r.Guest != nil {
		return "the " + string(r.Guest.Kind)
	}
	return "it"
}

// counted returns "3 VMs", "1 container", "2 guests" or "4 resources".
func counted(resources []*plan.Resource) string {
	word := ""
	for _, r := range resources {
		switch {
		case r.Guest == nil || word == "resource":
			word = "resource"
		case word == "" || word == string(r.Guest.Kind):
			word = string(r.Guest.Kind)
		default:
			word = "guest"
		}
	}
	return wording.Count(len(resources), word)
}

// differences names the first few attributes, each with both values.
func differences(attributes []plan.Attribute) string {
	var parts []string
	for _, a := range attributes[:min(len(attributes), maxAttributes)] {
		if a.Lines != nil {
			parts = append(parts, "a change in the text of "+code(a.Path))
			continue
		}
		before, after := a.Excerpts(maxValue)
		parts = append(parts, code(a.Path)+": "+code(cmp.Or(before, "null"))+" → "+code(cmp.Or(after, "null")))
	}
	if more := len(attributes) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// DescribeDisks describes disks in the way that findings do: "40 GB disk `scsi0` on `ceph-vm`".
func DescribeDisks(disks ...plan.Disk) string {
	var words []string
	for _, d := range disks {
		text := strings.TrimSpace(fmt.Sprintf("%s disk %s", d.Size(), code(d.Slot)))
		if d.Datastore != "" {
			text += " on " + code(d.Datastore)
		}
		words = append(words, text)
	}
	return wording.And(words)
}
