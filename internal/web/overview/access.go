package overview

import (
	"cmp"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

const parallelQuestions = 8

// loadAccess asks the forge in parallel whether the viewer may read the owners of some items, and caches the answers.
// That is faster than calling l.canRead for each item.
func loadAccess[T any](l *lookup, items []T, owner func(T) record.Ref) {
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
		a := new(answer)
		id := l.tx.Repository(ref).ID
		answers[ref.RepoKey()] = a
		questions.Go(func() error {
			a.yes, a.err = l.viewer.Reads(l.ctx, ref.Forge, id)
			return a.err
		})
	}
	if err := questions.Wait(); err != nil {
		l.accessErr = err
	}
	for key, a := range answers {
		l.visible[key] = a.yes && a.err == nil
	}
}

// canRead reports whether the viewer may read a ref's repository.
func (l *lookup) canRead(ref record.Ref) bool {
	if _, known := l.visible[ref.RepoKey()]; !known {
		loadAccess(l, []record.Ref{ref}, itself)
	}
	return l.viewer.Admin() || l.visible[ref.RepoKey()]
}

func itself(ref record.Ref) record.Ref { return ref }

// picks reports whether the viewer may read a ref's repository, and the query asks for it.
func (l *lookup) picks(q Query, ref record.Ref) bool { return l.queryMatches(q, ref) && l.canRead(ref) }

// queryMatches reports whether the query asks for a ref's repository.
func (l *lookup) queryMatches(q Query, ref record.Ref) bool {
	glob := strings.Trim(q.Repo, "/ ")
	if glob == "" {
		return true
	}
	at := l.repo(ref).Path
	return at != "" && (record.Matches(glob, at) || record.Matches(glob+"/**", at))
}

// reader returns the message.Reader that words text about a merge request or repository for the viewer.
func (l *lookup) reader(about record.Ref) message.Reader {
	dialect := l.Dialects[about.Forge]
	dialect.Noun = cmp.Or(dialect.Noun, "merge request")
	return message.NewReader(l.tx, dialect, l.canRead)
}
