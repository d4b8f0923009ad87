package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/support/wording"
	"github.com/planwarden/planwarden/rules"
)

// waivedFinding names the finding of a waiver.
func waivedFinding(waiver record.Waiver, root string) string {
	name := markdown.Code(waiver.Rule)
	if waiver.Address != "" {
		name += " for " + markdown.Code(waiver.Address)
	}
	return name + " in " + rootName(root, markdown.Code)
}

// waived is the reply to a /waive.
func waived(waiver *record.Waiver, root string) string {
	return "### ☑️ Waived\n\n" + waivedFinding(*waiver, root) + " no longer blocks. This counts only for the plan on show, " +
		"at commit " + markdown.Code(Short(waiver.Head)) + ". Approvals and confirmations are still needed."
}

// waiverNotices list the waivers that count, so that whoever approves or applies knows of them.
func (v Standing) waiverNotices() []report.Notice {
	var items []string
	for _, root := range v.Roots {
		for _, waiver := range root.Waived {
			by := ", by " + markdown.Code(waiver.User) + ": " + markdown.Text(waiver.Reason)
			items = sets.Add(items, waivedFinding(waiver, root.Path)+by)
		}
	}
	if len(items) == 0 {
		return nil
	}
	title := wording.Count(len(items), "finding") + byNumber(len(items), " is", " are") + " waived for this plan"
	return []report.Notice{{Title: title, Body: bullets(wording.AtMost(items, mostListed))}}
}

// orWaive is the other way past the findings that stop some roots, or "" where there is none.
func (v Standing) orWaive(stuck []gate.Root) string {
	waivable := func(r gate.Root) bool { return slices.ContainsFunc(r.Findings(), rules.Finding.Waivable) }
	if v.Repo.Waivers == nil || !slices.ContainsFunc(stuck, waivable) {
		return ""
	}
	names := gate.WhoMayWaive(v.Repo, v.Request.Facts.Author)
	if len(names) == 0 {
		return ""
	}
	return ", or ask " + oneOf(names) + " to comment `/waive RULE --reason TEXT`"
}

// oneOf writes a choice among some users and groups.
func oneOf(names []string) string {
	if len(names) == 1 {
		return markdown.Code(names[0])
	}
	return "one of " + markdown.Codes(names)
}

// askForWaiver says whom to ask, of those who may waive a finding of this request.
func askForWaiver(names []string) string {
	if len(names) == 0 {
		return "Nobody else may. An operator can add people to `waivers`."
	}
	return "Ask " + oneOf(names) + "."
}

// waiveLines lists the commands that would waive some findings.
func waiveLines(no record.Refusal) string {
	var lines []string
	for _, finding := range no.Findings {
		words := sets.Filter([]string{finding.Rule, finding.Address}, func(word string) bool { return word != "" })
		if no.OtherRoots {
			words = append(words, "--root", finding.Root)
		}
		lines = append(lines, commandLine(command.Waive, words...)+" --reason TEXT")
	}
	return markdown.Fence("text", strings.Join(lines, "\n"))
}

// waiverRefusal words the refusals of /waive.
func (r Reader) waiverRefusal(no record.Refusal) Refusal {
	user, subject := markdown.Code(no.User), typed(no.Subject)
	switch no.Kind {
	case record.RefuseNoWaivers:
		return Refusal{"Nobody may waive a finding in this repository.", "An operator names who may with `waivers`."}
	case record.RefuseNotForWaivers:
		return Refusal{user + " may not waive a finding here.", askForWaiver(no.Names)}
	case record.RefuseOwnWaiver:
		return Refusal{user + " opened this " + r.Dialect.Noun + " or pushed its last commit, and so cannot waive its findings.",
			askForWaiver(no.Names)}
	case record.RefuseNoSuchBlock:
		if len(no.Findings) == 0 {
			return Refusal{"No finding " + subject + " blocks this plan.", "The summary shows none that can be waived."}
		}
		return Refusal{"No finding " + subject + " blocks this plan. These can be waived:", waiveLines(no)}
	case record.RefuseAlreadyWaived:
		return Refusal{subject + " is already waived for this plan.", "The summary says what is still needed."}
	case record.RefuseAmbiguousBlock:
		return Refusal{subject + " fits several findings, and a waiver lifts one. Write one of these in a comment:", waiveLines(no)}
	case record.RefuseWaiveConfirmation:
		return Refusal{subject + " needs a confirmation, which no waiver lifts.", "Use the `/apply --confirm` from the summary."}
	case record.RefuseGuardsState:
		return Refusal{subject + " cannot be waived: the apply would harm the state, or is certain to fail.",
			"Follow the finding's advice in the summary."}
	case record.RefuseBlockNotShown:
		return Refusal{"The summary did not show the current findings of " + markdown.Codes(no.Roots) + " when this was written.",
			"Read them when it does, then write the command again."}
	}
	return Refusal{}
}
