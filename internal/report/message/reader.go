package message

import (
	"fmt"
	"net/url"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Reader is the audience of a text. Roots in several repositories can share a state or a cluster, and the readers of
// one repository must not learn about another.
type Reader struct {
	Dialect forge.Dialect
	// Lookup returns the record of a merge request, or nil if the reader may not see it.
	Lookup func(record.Ref) *record.Request
	// Revert returns the revert that /rollback opened for a merged merge request, with the facts of that time, or
	// nil.
	Revert func(record.Ref) *forge.Request
}

// ReadersOf returns the Reader for users who can read one repository, and perhaps no other.
func ReadersOf(tx *record.Tx, repo record.Ref, dialect forge.Dialect) Reader {
	return NewReader(tx, dialect, func(ref record.Ref) bool { return ref.RepoKey() == repo.RepoKey() })
}

// NewReader returns a Reader who may see the merge requests for which sees returns true.
func NewReader(tx *record.Tx, dialect forge.Dialect, sees func(record.Ref) bool) Reader {
	return Reader{
		Dialect: dialect,
		Lookup: func(ref record.Ref) *record.Request {
			if !sees(ref) {
				return nil
			}
			return tx.Request(ref)
		},
		Revert: func(ref record.Ref) *forge.Request {
			if !sees(ref) {
				return nil
			}
			return tx.Reversal(ref).Request
		},
	}
}

func (r Reader) known(ref record.Ref) *record.Request {
	if request := r.Lookup(ref); request != nil && request.Reads > 0 {
		return request
	}
	return nil
}

// name returns the name of a merge request in plain text, or a generic name if the reader may not see it.
func (r Reader) name(ref record.Ref) string {
	if request := r.known(ref); request != nil {
		return Name(request.Facts, r.Dialect)
	}
	return "another " + r.Dialect.Noun
}

// number returns the short name of a merge request in the reader's own repository, such as "#5".
func (r Reader) number(ref record.Ref) string {
	if r.known(ref) == nil {
		return r.name(ref)
	}
	return fmt.Sprint(r.Dialect.Sigil, ref.Number)
}

// link returns the name of a merge request as a Markdown link.
func (r Reader) link(ref record.Ref) string {
	if request := r.known(ref); request != nil {
		return markdown.Link(r.name(ref), request.Facts.URL)
	}
	return r.name(ref)
}

// howToRelease says how to end the holds of a merge request. The text follows the word "then".
func (r Reader) howToRelease(ref record.Ref) string {
	switch request := r.known(ref); {
	case request == nil:
		return "ask planwarden's operator to find the hold with `planwarden locks` and release it"
	case request.Deleted:
		line := markdown.Code("planwarden release " + ref.Key())
		return "run " + line + ", since that " + r.Dialect.Noun + " was deleted"
	}
	return "comment `/release` there"
}

// runOf names the run that a user asked for in a merge request. kind is a word such as "apply".
func (r Reader) runOf(kind string, ref record.Ref, user string) string {
	if r.known(ref) == nil {
		return "the " + kind + " of " + r.name(ref)
	}
	return "the " + kind + " that " + markdown.Code(user) + " asked for in " + r.link(ref)
}

// pageURL returns the address of a dashboard page, or "" when there is no dashboard.
func pageURL(cfg *config.Server, kind, key string) string {
	if !cfg.HasDashboard() {
		return ""
	}
	return cfg.PublicURL + (&url.URL{Path: "/" + kind + "/" + key}).EscapedPath()
}
