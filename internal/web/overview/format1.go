package overview

import (
	"path"
	"regexp"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Records in format 1 contain finished text, which may name merge requests in other repositories. This file hides those
// names from viewers.

// elsewhere replaces the name of a merge request that the viewer may not see.
const elsewhere = "another merge request"

var (
	// requestLink matches what markdown.Link makes of a merge request's name, and captures its address.
	requestLink = regexp.MustCompile(`\[(?:\\.|[^\]\\])*(?:!|\\#)\d+\]\(([^\s()]+)\)`)
	// requestName matches a merge request's name in plain text, and captures its repository.
	requestName = regexp.MustCompile(`(\S+)[!#]\d+`)
)

// oldMarkdown returns what the viewer may read of Markdown that was written for a merge request.
func (l *lookup) oldMarkdown(ref record.Ref, text string) string {
	return requestLink.ReplaceAllStringFunc(text, func(link string) string {
		own := l.tx.Request(ref).Facts.URL
		if l.viewer.Admin() || own != "" && path.Dir(requestLink.FindStringSubmatch(link)[1]) == path.Dir(own) {
			return link
		}
		return elsewhere
	})
}

// oldText is oldMarkdown for plain text that was written for a repository.
func (l *lookup) oldText(repo record.Ref, text string) string {
	return requestName.ReplaceAllStringFunc(text, func(name string) string {
		if l.viewer.Admin() || requestName.FindStringSubmatch(name)[1] == l.repo(repo).Path {
			return name
		}
		return elsewhere
	})
}

// hideInOldRun applies oldMarkdown to the text in a run.
func (l *lookup) hideInOldRun(run *record.Run) {
	wait := run.Wait
	if wait != nil && wait.Kind == record.WaitText && l.oldMarkdown(run.Ref, wait.Cause) != wait.Cause {
		// The text also names the user who asked for that apply, so all of it is replaced.
		wait.Cause = "the apply of " + elsewhere
	}
	for i := range run.Refusals {
		refusal := &run.Refusals[i]
		refusal.Reason = l.oldMarkdown(run.Ref, refusal.Reason)
		refusal.Remedy = l.oldMarkdown(run.Ref, refusal.Remedy)
	}
}
