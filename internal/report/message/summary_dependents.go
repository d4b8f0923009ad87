package message

import (
	"cmp"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// mostDependents is how many of a guest's dependents are named.
const mostDependents = 10

// dependentsNotices lists the CMDB items that depend on the guests that unapplied plans destroy.
func (v Summarizer) dependentsNotices() []report.Notice {
	var items []string
	var unasked int
	var trouble string
	for _, root := range v.Unapplied() {
		if root.Planned == nil || root.AwaitsPlan() || v.Request.Closed() {
			continue
		}
		found := root.Planned.Dependents
		for _, guest := range found.Guests {
			items = append(items, markdown.Code(guest.Name)+": "+dependentNames(guest.Items))
		}
		unasked += found.Unasked
		trouble = cmp.Or(trouble, found.Trouble)
	}

	var blocks []string
	if len(items) > 0 {
		blocks = append(blocks, bullets(wording.AtMost(items, mostListed)))
	}
	if unasked > 0 {
		blocks = append(blocks, "The CMDB was not asked about "+wording.Count(unasked, "more guest")+".")
	}
	if trouble != "" {
		blocks = append(blocks,
			"The CMDB did not answer, so more items may depend on these guests: "+errorCode(trouble)+
				". Comment `/plan` to ask again.")
	}
	if len(blocks) == 0 {
		return nil
	}
	const title = "What depends on the guests that are lost, according to the CMDB"
	return []report.Notice{{Title: title, Body: paragraphs(blocks...)}}
}

func dependentNames(items []record.CMDBItem) string {
	var names []string
	for _, item := range items {
		names = append(names, markdown.Link(item.Name, item.URL)+" ("+markdown.Text(item.Class)+")")
	}
	return strings.Join(wording.AtMost(names, mostDependents), ", ")
}
