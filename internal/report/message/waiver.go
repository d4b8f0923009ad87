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
	return "### ☑️ Waived\n\n" + waivedFinding(*waiver, root) +
		" no longer blocks. This counts only for the plan in the summary, " +
		"at commit " + markdown.Code(Short(waiver.Head)) + ". Approvals and confirmations are still needed."
}

// waiverNotices lists the waivers that are in effect, so that users see them before they approve or apply.
func (v Summarizer) waiverNotices() []report.Notice {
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

// orWaive offers a waiver for the findings that block some roots. It returns "" if no waiver is possible.
func (v Summarizer) orWaive(stuck []gate.Root) string {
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

// oneOf returns a choice among users and groups, such as "one of `a`, `b`".
func oneOf(names []string) string {
	if len(names) == 1 {
		return markdown.Code(names[0])
	}
	return "one of " + markdown.Codes(names)
}

// askForWaiver says whom to ask for a waiver. names are the users and groups who may give one.
func askForWaiver(names []string) string {
	if len(names) == 0 {
		return "Nobody else may waive it. An operator can add people to `waivers`."
	}
	return "Ask " + oneOf(names) + "."
}

// waiveLines lists the commands that would waive some findings.
func waiveLines(refusal record.Refusal) string {
	var lines []string
	for _, finding := range refusal.Findings {
		words := sets.Filter([]string{finding.Rule, finding.Address}, func(word string) bool { return word != "" })
		if refusal.OtherRoots {
			words = append(words, "--root", finding.Root)
		}
		lines = append(lines, commandLine(command.Waive, words...)+" --reason TEXT")
	}
	return markdown.Fence("text", strings.Join(lines, "\n"))
}

// waiverRefusal explains the refusals of /waive.
func (r Reader) waiverRefusal(refusal record.Refusal) Refusal {
	user := markdown.Code(refusal.User)
	subject := userInput(refusal.Subject)
	switch refusal.Kind {
	case record.RefuseNoWaivers:
		return Refusal{
			"Nobody may waive a finding in this repository.",
			"An operator can allow users to do so with `waivers`.",
		}
	case record.RefuseNotForWaivers:
		return Refusal{user + " may not waive a finding here.", askForWaiver(refusal.Names)}
	case record.RefuseOwnWaiver:
		return Refusal{
			user + " opened this " + r.Dialect.Noun + " or pushed its last commit, and so cannot waive its findings.",
			askForWaiver(refusal.Names),
		}
	case record.RefuseNoSuchBlock:
		if len(refusal.Findings) == 0 {
			return Refusal{
				"No finding " + subject + " blocks this plan.",
				"The summary shows no finding that can be waived.",
			}
		}
		return Refusal{"No finding " + subject + " blocks this plan. These can be waived:", waiveLines(refusal)}
	case record.RefuseAlreadyWaived:
		return Refusal{subject + " is already waived for this plan.", "The summary says what is still needed."}
	case record.RefuseAmbiguousBlock:
		return Refusal{
			subject + " matches several findings, and a waiver lifts only one. Write one of these in a comment:",
			waiveLines(refusal),
		}
	case record.RefuseWaiveConfirmation:
		return Refusal{
			subject + " needs a confirmation, which cannot be waived.",
			"Use the `/apply --confirm` from the summary.",
		}
	case record.RefuseGuardsState:
		return Refusal{
			subject + " cannot be waived: the apply would harm the state, or is certain to fail.",
			"Follow the finding's advice in the summary.",
		}
	case record.RefuseBlockNotShown:
		return Refusal{
			"The summary did not show the current findings of " + markdown.Codes(refusal.Roots) +
				" when this was written.",
			"When the summary shows them, read them and repeat the command.",
		}
	}
	return Refusal{}
}
