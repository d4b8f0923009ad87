package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const revertWarning = "> [!WARNING]\n> A revert brings back code, not data. A VM that it creates again has **empty disks**: restore its backup instead. " +
	"What the reverted change created is destroyed."

// RevertProposal is the request that undoes a merged one.
func RevertProposal(merged forge.Request, branch string, asker forge.User, dialect forge.Dialect) forge.Proposal {
	// Forges notify those whom a title mentions.
	title := strings.ReplaceAll(markdown.Cut(markdown.Line(merged.Title), 150), "@", "@\u200b")
	return forge.Proposal{
		Source: branch, Target: merged.Target, Title: markdown.Cut(`Revert "`+title+`"`, 240),
		Body: fmt.Sprintf("This reverts %s, as %s asked there with `/rollback`.\n\n%s\n\nNothing has been applied. Read the plan below, then comment `/apply` as on any other %s.",
			markdown.Link(Name(merged, dialect), merged.URL), markdown.Code(asker.Login), revertWarning, dialect.Noun),
	}
}

// RevertCommit is the message of a revert's commit. It leaves out the title, whose words could close an issue.
func RevertCommit(merged forge.Request, asker forge.User, dialect forge.Dialect) string {
	return fmt.Sprintf("Revert %s%d\n\nThis undoes %s, as %s asked with /rollback.\n", dialect.Sigil, merged.Number, markdown.Line(merged.URL), markdown.Line(asker.Login))
}

// RevertOpened is the reply to a /rollback that opened a revert.
func RevertOpened(revert forge.Request, dialect forge.Dialect) string {
	return "### ↩️ Opened a revert: " + markdown.Link(Name(revert, dialect), revert.URL) +
		"\n\nNothing has been applied. Its plan is shown there, and needs `/apply` like any other.\n\n" + revertWarning
}

// RevertExists is the reply to a /rollback of a request that has a revert.
func RevertExists(revert forge.Request, dialect forge.Dialect) string {
	return "### ↩️ There is a revert already: " + markdown.Link(Name(revert, dialect), revert.URL) + "\n\nNo second one is opened. If it was closed, reopen it."
}

// RevertDelayed is the reply while an error keeps a revert from being opened.
func RevertDelayed(cause string) string {
	return "### ⏳ The revert could not be opened yet\n\n" + quoted(cause) + "\n\nplanwarden keeps trying for an hour."
}

// RevertWhole refuses to revert only some roots.
func RevertWhole(dialect forge.Dialect) record.Refusal {
	return record.Refusal{Reason: "A merged " + dialect.Noun + " is reverted as a whole.", Remedy: "Write `/rollback` without a root, and take out of the revert what should stay."}
}

// RevertConflict refuses a revert that git cannot make.
func RevertConflict(target string, files []string) record.Refusal {
	where := ""
	if len(files) > 0 {
		where = " in " + markdown.Codes(files)
	}
	return record.Refusal{
		Reason: "The revert conflicts with later changes to " + markdown.Code(target) + where + ".",
		Remedy: "Revert those first and comment `/rollback` again, or run `git revert` yourself and resolve the conflict.",
	}
}

// NothingToRevert refuses a revert that would be empty.
func NothingToRevert(target string, dialect forge.Dialect) record.Refusal {
	return record.Refusal{
		Reason: "Nothing is left to revert: " + markdown.Code(target) + " no longer has these changes.",
		Remedy: "If the infrastructure still has them, comment `/plan ROOT` on an open " + dialect.Noun + ".",
	}
}

// RevertBranchTaken refuses to overwrite a branch that is not ours.
func RevertBranchTaken(branch string) record.Refusal {
	return record.Refusal{Reason: "The branch " + markdown.Code(branch) + " exists, and planwarden did not make its last commit.", Remedy: "Delete or rename it, then comment `/rollback` again."}
}

// RevertFailed refuses a revert for a cause that will not pass by itself.
func RevertFailed(cause string) record.Refusal {
	return record.Refusal{Reason: "No revert could be opened:\n\n" + quoted(cause), Remedy: "Mend the cause and comment `/rollback` again, or run `git revert` yourself."}
}
