package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const revertWarning = "> [!WARNING]\n> A revert brings back code, not data. " +
	"A VM that it creates again has **empty disks**: restore its backup instead. " +
	"Resources that the reverted change created are destroyed."

// RevertProposal returns the merge request that reverts a merged one.
func RevertProposal(merged forge.Request, branch string, asker forge.User, dialect forge.Dialect) forge.Proposal {
	// Break each @mention, because the Git host would notify that user.
	title := strings.ReplaceAll(markdown.Cut(markdown.Line(merged.Title), 150), "@", "@\u200b")
	return forge.Proposal{
		Source: branch, Target: merged.Target, Title: markdown.Cut(`Revert "`+title+`"`, 240),
		Body: fmt.Sprintf("This reverts %s, as %s asked there with `/rollback`.\n\n%s\n\nNothing has been applied. "+
			"Read the plan below, then comment `/apply` as on any other %s.",
			markdown.Link(Name(merged, dialect), merged.URL), markdown.Code(asker.Login), revertWarning, dialect.Noun),
	}
}

// RevertCommit returns the message of a revert's commit. It leaves out the title, whose words could close an issue.
func RevertCommit(merged forge.Request, asker forge.User, dialect forge.Dialect) string {
	return fmt.Sprintf("Revert %s%d\n\nThis undoes %s, as %s asked with /rollback.\n",
		dialect.Sigil, merged.Number, markdown.Line(merged.URL), markdown.Line(asker.Login))
}

func (t Thread) revertReply(reply *record.Reply) string {
	if reply.Kind == record.ReplyRevertDelayed {
		return paragraphs("### ⏳ The revert could not be opened yet", quoted(reply.Cause),
			"planwarden keeps trying for an hour.")
	}
	link := markdown.Link(Name(*reply.Revert, t.Dialect), reply.Revert.URL)
	if reply.Kind == record.ReplyRevertExists {
		return "### ↩️ There is a revert already: " + link +
			"\n\nNo second revert is opened. If the first was closed, reopen it."
	}
	return "### ↩️ Opened a revert: " + link +
		"\n\nNothing has been applied. The revert's plan is shown there, and needs `/apply` like any other plan.\n\n" +
		revertWarning
}

// revertOf returns the current facts of the revert of a merged merge request, or nil if it has none.
func (r Reader) revertOf(merged record.Ref) *forge.Request {
	opened := r.Revert(merged)
	if opened == nil {
		return nil
	}
	if revert := r.known(merged.With(opened.Number)); revert != nil {
		return &revert.Facts
	}
	return opened
}

// howToRevert says how to undo a merged merge request. where says where to comment, such as "here".
func (r Reader) howToRevert(merged record.Ref, where string) string {
	revert := r.revertOf(merged)
	if revert == nil {
		return "comment `/rollback` " + where + " to open a revert, do what its summary says, and merge it"
	}
	link := markdown.Link(Name(*revert, r.Dialect), revert.URL)
	if revert.State == forge.Closed {
		return "reopen the revert " + link + ", do what its summary says, and merge it"
	}
	return "do what the summary of the revert " + link + " says, and merge it"
}
