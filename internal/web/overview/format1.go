package overview

import (
	"path"
	"regexp"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Records from format 1 hold text, which may name requests in other repositories. This file takes those out.

// elsewhere stands for a request that the viewer may not know of.
const elsewhere = "another merge request"

var (
	// requestLink matches what markdown.Link makes of a request's name, and captures its address.
	requestLink = regexp.MustCompile(`\[(?:\\.|[^\]\\])*(?:!|\\#)\d+\]\(([^\s()]+)\)`)
	// requestName matches a request's name in plain text, and captures its repository.
	requestName = regexp.MustCompile(`(\S+)[!#]\d+`)
)

// oldMarkdown returns what the viewer may read of Markdown that was written for a request.
func (l *look) oldMarkdown(ref record.Ref, text string) string {
	return requestLink.ReplaceAllStringFunc(text, func(link string) string {
		own := l.tx.Request(ref).Facts.URL
		if l.viewer.Admin() || own != "" && path.Dir(requestLink.FindStringSubmatch(link)[1]) == path.Dir(own) {
			return link
		}
		return elsewhere
	})
}

// oldText is oldMarkdown for plain text that was written for a repository.
func (l *look) oldText(repo record.Ref, text string) string {
	return requestName.ReplaceAllStringFunc(text, func(name string) string {
		if l.viewer.Admin() || requestName.FindStringSubmatch(name)[1] == l.repo(repo).Path {
			return name
		}
		return elsewhere
	})
}

// hideInOldRun does that for the text in a run.
func (l *look) hideInOldRun(run *record.Run) {
	if wait := run.Wait; wait != nil && wait.Kind == record.WaitText && l.oldMarkdown(run.Ref, wait.Cause) != wait.Cause {
		// Who asked for that apply must go too.
		wait.Cause = "the apply of " + elsewhere
	}
	for i := range run.Refusals {
		refusal := &run.Refusals[i]
		refusal.Reason = l.oldMarkdown(run.Ref, refusal.Reason)
		refusal.Remedy = l.oldMarkdown(run.Ref, refusal.Remedy)
	}
}
