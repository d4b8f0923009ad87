package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

const emptyDisks = "**A VM that is created again has empty disks:** only a backup brings its data back."

// genericNoun is the word for a merge request in texts that are written without knowing the Git host.
const genericNoun = "merge request"

// Thread writes the texts about one merge request: its replies, chat messages and tickets. It is valid only while its
// transaction lasts.
type Thread struct {
	Reader
	Records *record.Tx
	Ref     record.Ref
	Config  *config.Server
	Repo    config.Repo
}

func (t Thread) run(id int64) *record.Run { return t.Records.Run(record.RunKey(t.Ref, id)) }

func (t Thread) ticket(id int64) *record.Ticket {
	return t.Records.Ticket(record.TicketKey(t.Ref, id))
}

// Reply returns the text of a comment other than the summary.
func (t Thread) Reply(reply *record.Reply) string {
	roots := markdown.Codes(reply.Roots)
	target := markdown.Code(reply.Target)
	switch reply.Kind {
	case record.ReplyHelp:
		return help(t.Repo, t.Dialect)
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
		return "### ↩️ Planning the rollback\n\nThe summary will show a plan that returns " + roots +
			" to the code of " + target +
			". " + emptyDisks + "\n\nNothing changes until that plan is applied. A push or `/plan` drops it."
	case record.ReplyNothingToRollBack:
		return "### ↩️ Nothing to roll back\n\n" + roots + " already matches the code of " + target +
			", and is no longer held.\n\n**Next:** if you no longer want the change, close this " + t.Dialect.Noun + "."
	case record.ReplyForgetting:
		return planningAgain(roots, "leave "+markdown.Codes(reply.Addresses)+" running, no longer managed")
	case record.ReplyImporting:
		return planningAgain(roots, "adopt "+markdown.Codes(reply.Addresses))
	case record.ReplyDismissed:
		return dismissed(reply.Dismissal)
	case record.ReplyNotMerged:
		return "### ⚠️ Applied, but not merged\n\nThe Git host answered " + errorCode(reply.Cause) +
			". Merge it by hand: its roots are held until then."
	case record.ReplyDropped:
		return "### ⚠️ A command was dropped\n\n" +
			"planwarden's records were restored from a backup, in which a command of " +
			markdown.Code(reply.User) +
			" was still waiting. It may have been carried out since, so it is not carried out now. " +
			"If it is still needed, write it again."
	case record.ReplyCallout:
		notice := t.calloutNotice(reply.Callout)
		return "### ⚠️ " + notice.Title + "\n\n" + notice.Body
	case record.ReplyRevertOpened, record.ReplyRevertExists, record.ReplyRevertDelayed:
		return t.revertReply(reply)
	case record.ReplyTicket:
		return ticketReply(t.ticket(reply.Ticket))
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

// runReply puts the link to the run's page directly under the heading, so that a shortened reply still has it.
func (t Thread) runReply(run *record.Run) string {
	body := t.Run(run)
	if page := pageURL(t.Config, "runs", run.Key()); page != "" && len(run.Steps) > 0 {
		body = strings.Replace(body, "\n\n", "\n\n"+markdown.Link("Details and log", page)+"\n\n", 1)
	}
	return body
}

func help(repo config.Repo, dialect forge.Dialect) string {
	var b strings.Builder
	b.WriteString("### planwarden's commands\n\n| Comment | What it does |\n|---|---|\n")
	for _, spec := range command.Table {
		if spec.Offered == nil || spec.Offered(repo) {
			does := strings.ReplaceAll(spec.Does, genericNoun, dialect.Noun)
			fmt.Fprintf(&b, "| %s | %s |\n", markdown.Cell(spec.Usage), does)
		}
	}
	b.WriteString("\nStart the comment with the command. The form `planwarden apply` works too. " +
		"Every command except `/help` needs write access.")
	if approvals := repo.Approvals; approvals > 0 {
		b.WriteString(" Here, `/apply` also needs " + wording.Count(approvals, "approval") +
			" of the plan in the summary, by someone other than the author and the user who pushed last.")
	}
	if most := repo.MostApprovals(); most > repo.Approvals {
		b.WriteString(" Some roots, and every new one, need up to " + wording.Count(most, "approval") + ".")
	}
	if len(repo.Windows) > 0 || repo.Changes() != nil {
		b.WriteString(
			" With `--in-window`, an `/apply` waits until it is allowed to start, and then starts automatically.")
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
		lines = append(lines, "OpenTofu or Terraform is interrupted once, so that it saves its state, "+
			"and is killed if it does not stop. **It may still finish.** "+
			"The reply to that command will say how far it got.")
	}
	if s.Restoring > 0 {
		lines = append(lines, "The restore finishes the guest that it has begun, and starts no other guest. "+
			"The reply to the `/restore` will say which guests are back.")
	}
	if s.Unknown > 0 {
		lines = append(lines, "**An apply whose outcome is unknown may still be running.** "+
			"It is interrupted only when its host answers again, so check that host before you `/release`.")
	}
	if s.Waiting > 0 {
		lines = append(lines, "Work that was still waiting will not start.")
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
