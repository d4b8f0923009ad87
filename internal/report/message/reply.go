package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// Help is the reply to /help.
func Help(approvals int) string {
	var b strings.Builder
	b.WriteString("### planwarden's commands\n\n| Comment | What it does |\n|---|---|\n")
	for _, spec := range command.Specs {
		fmt.Fprintf(&b, "| %s | %s |\n", markdown.Cell(spec.Usage), spec.Does)
	}
	b.WriteString("\nA command opens its comment, and may also be written `planwarden apply`. All but `/help` need write access.")
	if approvals > 0 {
		b.WriteString(" Here, `/apply` also needs " + wording.Count(approvals, "approval") + " of the plan on show, by someone other than the author and whoever pushed last.")
	}
	return b.String()
}

// Released is the reply to a /release that ended a hold.
func Released(roots []string, dialect forge.Dialect) string {
	return fmt.Sprintf("### 🔓 Released %s\n\nOther %ss can apply there again. Until this one is merged, their plans will undo what it applied.", markdown.Codes(roots), dialect.Noun)
}

// Stopped is what a /cancel has reached.
type Stopped struct {
	Waiting, Running, Unknown int
	// Plans are the roots whose plans were being made.
	Plans []string
}

// Cancelled is the reply to a /cancel.
func Cancelled(s Stopped) string {
	var lines []string
	if s.Running > 0 {
		lines = append(lines, "The running engine is interrupted once, so that it saves its state, and is killed if it does not end. The apply's reply will say how far it got.")
	}
	if s.Unknown > 0 {
		lines = append(lines, "**An apply whose outcome is unknown may still be running.** Its engine is interrupted only once its host answers again, so check that host before you `/release`.")
	}
	if s.Waiting > 0 {
		lines = append(lines, "What was waiting to be applied will not start.")
	}
	if len(s.Plans) > 0 {
		lines = append(lines, "Planning "+markdown.Codes(s.Plans)+" has stopped. `/plan` starts it again.")
	}
	return "### 🚫 Cancelled\n\n" + strings.Join(lines, " ")
}

// RollingBack is the reply to a /rollback.
func RollingBack(roots []string, target string) string {
	return "### ↩️ Planning the way back\n\nThe summary will show what returns " + markdown.Codes(roots) + " to the code of " + markdown.Code(target) +
		". " + emptyDisks + "\n\nNothing changes until that plan is applied. A push or `/plan` drops it."
}

const emptyDisks = "**A VM that is created again has empty disks:** only a backup brings its data back."

// NothingToRollBack is the news of a root that is as the target's code has it.
func NothingToRollBack(root, target string) string {
	return "### ↩️ Nothing to roll back\n\n" + markdown.Code(root) + " is already as the code of " + markdown.Code(target) + " has it, and is no longer held."
}

// Wished is the reply to a /forget or an /import.
func Wished(name command.Name, addresses []string, root string) string {
	what := "adopt " + markdown.Codes(addresses)
	if name == command.Forget {
		what = "leave " + markdown.Codes(addresses) + " running, no longer managed"
	}
	return "### 📝 Planning " + markdown.Code(root) + " again\n\nThe summary will show a plan to " + what + ". Nothing changes until that plan is applied. `/plan` drops it."
}

// NotMerged is the comment on a merge that the forge refused for good.
func NotMerged(cause string) string {
	return "### ⚠️ Applied, but not merged\n\nThe forge answered " + markdown.Code(markdown.Cut(cause, 500)) + ". Merge it by hand: its roots are held until then."
}

// Dropped answers a command that had not ended when the backup was taken, which has now been restored.
func Dropped(actor string) string {
	return "### ⚠️ A command was dropped\n\nplanwarden was restored from a backup, in which a command of " + markdown.Code(actor) +
		" was still waiting. It may have been carried out since, so it is not carried out now. If it is still needed, write it again."
}
