package overview

import (
	"path"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const (
	parallelQuestions = 8
	// elsewhere stands for a request that the viewer may not know of.
	elsewhere = "another merge request"
)

// learn asks about the owners of many items at once, which is quicker than sees on each.
func learn[T any](l *look, items []T, owner func(T) record.Ref) {
	if l.viewer.Admin() {
		return
	}
	type answer struct {
		yes bool
		err error
	}
	answers := map[string]*answer{}
	var questions errgroup.Group
	questions.SetLimit(parallelQuestions)
	for _, item := range items {
		ref := owner(item)
		if _, known := l.visible[ref.RepoKey()]; known || answers[ref.RepoKey()] != nil {
			continue
		}
		a, id := new(answer), l.tx.Repository(ref).ID
		answers[ref.RepoKey()] = a
		questions.Go(func() error {
			a.yes, a.err = l.viewer.Reads(l.ctx, ref.Forge, id)
			return a.err
		})
	}
	if err := questions.Wait(); err != nil {
		l.doubt = err
	}
	for key, a := range answers {
		l.visible[key] = a.yes && a.err == nil
	}
}

// sees reports whether the viewer may read a ref's repository.
func (l *look) sees(ref record.Ref) bool {
	if _, known := l.visible[ref.RepoKey()]; !known {
		learn(l, []record.Ref{ref}, itself)
	}
	return l.viewer.Admin() || l.visible[ref.RepoKey()]
}

func itself(ref record.Ref) record.Ref { return ref }

// picks reports whether the viewer may read a ref's repository, and the query asks for it.
func (l *look) picks(q Query, ref record.Ref) bool {
	if !l.sees(ref) {
		return false
	}
	glob := strings.Trim(q.Repo, "/ ")
	if glob == "" {
		return true
	}
	at := l.repo(ref).Path
	return at != "" && (record.Matches(glob, at) || record.Matches(glob+"/**", at))
}

// requestLink matches what markdown.Link makes of a request's name, and captures its address.
var requestLink = regexp.MustCompile(`\[(?:\\.|[^\]\\])*(?:!|\\#)\d+\]\(([^\s()]+)\)`)

// discreet takes the requests of other repositories out of Markdown that was
// written for a request. Roots in several repositories can share a lock.
func (l *look) discreet(ref record.Ref, text string) (kept string, changed bool) {
	if l.viewer.Admin() {
		return text, false
	}
	kept = requestLink.ReplaceAllStringFunc(text, func(link string) string {
		own := l.tx.Request(ref).Facts.URL
		if own != "" && path.Dir(requestLink.FindStringSubmatch(link)[1]) == path.Dir(own) {
			return link
		}
		return elsewhere
	})
	return kept, kept != text
}

// requestName matches a request's name in plain text, and captures its repository.
var requestName = regexp.MustCompile(`(\S+)[!#]\d+`)

// discreetText is discreet for plain text that was written for a repository.
func (l *look) discreetText(repo record.Ref, text string) string {
	return requestName.ReplaceAllStringFunc(text, func(name string) string {
		if l.viewer.Admin() || requestName.FindStringSubmatch(name)[1] == l.repo(repo).Path {
			return name
		}
		return elsewhere
	})
}
