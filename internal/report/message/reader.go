package message

import (
	"fmt"
	"net/url"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Reader is who a text is for. Roots in several repositories can share a state or a cluster,
// and those who read one repository must not learn of another.
type Reader struct {
	Dialect forge.Dialect
	// Lookup returns the record of a request that the reader may know of, or nil.
	Lookup func(record.Ref) *record.Request
	// Revert returns the request that /rollback has opened for a merged one, as it was opened, or nil.
	Revert func(record.Ref) *forge.Request
}

// ReadersOf stands for all who can read a repository, and perhaps no other.
func ReadersOf(tx *record.Tx, repo record.Ref, dialect forge.Dialect) Reader {
	return NewReader(tx, dialect, func(ref record.Ref) bool { return ref.RepoKey() == repo.RepoKey() })
}

// NewReader returns a reader who may know of the requests that sees accepts.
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

// name writes a request in plain text.
func (r Reader) name(ref record.Ref) string {
	if request := r.known(ref); request != nil {
		return Name(request.Facts, r.Dialect)
	}
	return "another " + r.Dialect.Noun
}

// number writes a request of the reader's own repository in short, such as "#5".
func (r Reader) number(ref record.Ref) string {
	if r.known(ref) == nil {
		return r.name(ref)
	}
	return fmt.Sprint(r.Dialect.Sigil, ref.Number)
}

// link writes a request in Markdown.
func (r Reader) link(ref record.Ref) string {
	if request := r.known(ref); request != nil {
		return markdown.Link(r.name(ref), request.Facts.URL)
	}
	return r.name(ref)
}

// howToRelease says how the holds of a request are ended, after the word "then".
func (r Reader) howToRelease(ref record.Ref) string {
	switch request := r.known(ref); {
	case request == nil:
		return "have whoever runs planwarden release it: `planwarden locks` shows which one it is"
	case request.Deleted:
		return "run " + markdown.Code("planwarden release "+ref.Key()) + ", since that " + r.Dialect.Noun + " was deleted"
	}
	return "comment `/release` there"
}

// runOf names the run that a user asked for in a request. kind is such as "apply".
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
