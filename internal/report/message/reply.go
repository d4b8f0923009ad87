package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

const emptyDisks = "**A VM that is created again has empty disks:** only a backup brings its data back."

// Thread words what is said on one request, and about it in chat and in tickets.
// It can be used for as long as its transaction lasts.
type Thread struct {
	Reader
	Records *record.Tx
	Ref     record.Ref
	Config  *config.Server
	Repo    config.Repo
}

func (t Thread) run(id int64) *record.Run { return t.Records.Run(record.RunKey(t.Ref, id)) }

func (t Thread) ticket(id int64) *record.Ticket { return t.Records.Ticket(record.TicketKey(t.Ref, id)) }

// Reply returns the text of a comment other than the summary.
func (t Thread) Reply(reply *record.Reply) string {
	roots, target := markdown.Codes(reply.Roots), markdown.Code(reply.Target)
	switch reply.Kind {
	case record.ReplyHelp:
		return help(t.Repo)
	case record.ReplyRefused:
		return t.refused(reply.Command, reply.Refusals)
	case record.ReplyRun:
		return t.runReply(t.run(reply.Run))
	case record.ReplyCancelled:
		return cancelled(reply.Stopped)
	case record.ReplyReleased:
		return t.released(roots)
	case record.ReplyReleasedByAPI:
		return t.released(roots) + " This was asked for through the API."
	case record.ReplyRollingBack:
		return "### ↩️ Planning the way back\n\nThe summary will show what returns " + roots + " to the code of " + target +
			". " + emptyDisks + "\n\nNothing changes until that plan is applied. A push or `/plan` drops it."
	case record.ReplyNothingToRollBack:
		return "### ↩️ Nothing to roll back\n\n" + roots + " is already as the code of " + target + " has it, and is no longer held."
	case record.ReplyForgetting:
		return planningAgain(roots, "leave "+markdown.Codes(reply.Addresses)+" running, no longer managed")
	case record.ReplyImporting:
		return planningAgain(roots, "adopt "+markdown.Codes(reply.Addresses))
	case record.ReplyDismissed:
		return dismissed(reply.Dismissal)
	case record.ReplyNotMerged:
		return "### ⚠️ Applied, but not merged\n\nThe forge answered " + errorCode(reply.Cause) +
			". Merge it by hand: its roots are held until then."
	case record.ReplyDropped:
		return "### ⚠️ A command was dropped\n\nplanwarden's records were restored from a backup, in which a command of " +
			markdown.Code(reply.User) + " was still waiting. It may have been carried out since, so it is not carried out now. " +
			"If it is still needed, write it again."
	case record.ReplyCallout:
		notice := calloutNotice(reply.Callout)
		return "### ⚠️ " + notice.Title + "\n\n" + notice.Body
	case record.ReplyRevertOpened, record.ReplyRevertExists, record.ReplyRevertDelayed:
		return t.revertReply(reply)
	case record.ReplyTicket:
		return filed(t.ticket(reply.Ticket))
	case record.ReplyChange:
		return changeComment(t.Records.Change(t.Ref, reply.Change))
	case record.ReplyChangeExists:
		return changeExists(t.Records.Change(t.Ref, reply.Change))
	case record.ReplyWaived:
		return waived(reply.Waiver, reply.Roots[0])
	case record.ReplyLogPending:
		return logPending(t.ticket(reply.Ticket))
	case record.ReplyLogged:
		return logged(t.ticket(reply.Ticket))
	}
	return reply.Text
}

// runReply has the link to the run's page under its heading, where no shortening can take it.
func (t Thread) runReply(run *record.Run) string {
	body := t.Run(run)
	if page := pageURL(t.Config, "runs", run.Key()); page != "" && len(run.Steps) > 0 {
		body = strings.Replace(body, "\n\n", "\n\n"+markdown.Link("The whole ledger and the log", page)+"\n\n", 1)
	}
	return body
}

func help(repo config.Repo) string {
	var b strings.Builder
	b.WriteString("### planwarden's commands\n\n| Comment | What it does |\n|---|---|\n")
	for _, spec := range command.Table {
		if spec.Offered == nil || spec.Offered(repo) {
			fmt.Fprintf(&b, "| %s | %s |\n", markdown.Cell(spec.Usage), spec.Does)
		}
	}
	b.WriteString("\nA command opens its comment, and may also be written `planwarden apply`. All but `/help` need write access.")
	if approvals := repo.Approvals; approvals > 0 {
		b.WriteString(" Here, `/apply` also needs " + wording.Count(approvals, "approval") +
			" of the plan on show, by someone other than the author and whoever pushed last.")
	}
	if most := repo.MostApprovals(); most > repo.Approvals {
		b.WriteString(" Some roots, and every new one, need up to " + wording.Count(most, "approval") + ".")
	}
	if len(repo.Windows) > 0 || repo.Changes() != nil {
		b.WriteString(" With `--in-window`, an `/apply` waits until it is allowed to start, and then starts by itself.")
	}
	if repo.AtlantisCommands {
		b.WriteString(" `atlantis plan` and `atlantis apply` work too, with `-p`, `-d` and `-w`.")
	}
	return b.String()
}

func (t Thread) released(roots string) string {
	return fmt.Sprintf("### 🔓 Released %s\n\nOther %ss can apply there again. "+
		"Until this one is merged, their plans will undo what it applied.", roots, t.Dialect.Noun)
}

func cancelled(s *record.Stopped) string {
	var lines []string
	if s.Running > 0 {
		lines = append(lines, "The running engine is interrupted once, so that it saves its state, "+
			"and is killed if it does not end. The reply to that command will say how far it got.")
	}
	if s.Restoring > 0 {
		lines = append(lines, "The restore finishes the guest that it has begun, and starts no other. "+
			"The reply to the `/restore` will say which guests are back.")
	}
	if s.Unknown > 0 {
		lines = append(lines, "**An apply whose outcome is unknown may still be running.** "+
			"Its engine is interrupted only once its host answers again, so check that host before you `/release`.")
	}
	if s.Waiting > 0 {
		lines = append(lines, "What was still waiting will not start.")
	}
	if len(s.Plans) > 0 {
		lines = append(lines, "Planning "+markdown.Codes(s.Plans)+" has stopped. `/plan` starts it again.")
	}
	return "### 🚫 Cancelled\n\n" + strings.Join(lines, " ")
}

func planningAgain(root, what string) string {
	return "### 📝 Planning " + root + " again\n\nThe summary will show a plan to " + what +
		". Nothing changes until that plan is applied. `/plan` drops it."
}
