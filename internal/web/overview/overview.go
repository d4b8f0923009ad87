// Package overview reads the store for the dashboard and the API. All that it
// returns is limited to the repositories that its viewer may read.
package overview

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

var (
	// ErrNotFound means that something does not exist, or that the viewer may not read it. The two look the same.
	ErrNotFound = errors.New("it does not exist, has expired, or belongs to a repository that you cannot read")
	// ErrCursor means that a cursor is invalid, or belongs to another list.
	ErrCursor = errors.New("cursor does not belong to this list: start again without it")
)

// Viewer is the user who is reading.
type Viewer interface {
	// Admin reports whether the viewer may read everything.
	Admin() bool
	// Reads reports whether the viewer may read the repository that has this ID on the forge.
	Reads(ctx context.Context, forgeName string, id int64) (bool, error)
}

// Operator is the viewer who reads everything.
type Operator struct{}

// Admin implements Viewer.
func (Operator) Admin() bool { return true }

// Reads implements Viewer.
func (Operator) Reads(context.Context, string, int64) (bool, error) { return true, nil }

// Source is what every Reader reads from.
type Source struct {
	Store  store.Store
	Config *config.Server
	// Dialects are by the forge's name.
	Dialects map[string]forge.Dialect
}

// Reader serves one HTTP request, on one goroutine.
type Reader struct {
	Source
	viewer Viewer
	// visible holds the viewer's rights by repository key.
	visible   map[string]bool
	accessErr error
}

// For returns a viewer's Reader.
func (s Source) For(viewer Viewer) *Reader {
	return &Reader{Source: s, viewer: viewer, visible: map[string]bool{}}
}

// AccessError returns the error from asking the forge about the viewer's access to a repository, or nil. That
// repository was left out. The error may name it, so log the error and do not show it.
func (r *Reader) AccessError() error { return r.accessErr }

// Query picks a page of a list.
type Query struct {
	// Repo, unless empty, is a repository's path, a group's, or a glob.
	Repo   string
	Cursor string
	Limit  int
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T
	// Next is the cursor of the next page, or empty if the viewer can see no further item. It encodes the last of
	// Items, so it reveals nothing that is hidden.
	Next string
}

// lookup is one read of the store for a viewer. Like a record.Tx, it keeps its first error.
type lookup struct {
	*Reader
	ctx context.Context
	tx  *record.Tx
	now time.Time
	err error
}

func read[T any](ctx context.Context, r *Reader, find func(*lookup) T) (none T, err error) {
	if err := r.ping(ctx); err != nil {
		return none, err
	}
	l := &lookup{Reader: r, ctx: ctx, now: time.Now()}
	found, err := record.View(ctx, r.Store, func(tx *record.Tx) T {
		l.tx = tx
		return find(l)
	})
	if err != nil {
		return found, err
	}
	return found, l.err
}

// ping detects within seconds that the store does not answer. Otherwise each later read would wait for the store's own
// timeout.
func (s Source) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := record.View(ctx, s.Store, (*record.Tx).Installation)
	return err
}

func (l *lookup) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// all returns every record under a prefix.
func all[T any](l *lookup, prefix string) (found []record.Listed[T]) {
	for one, err := range record.All[T](l.ctx, l.Store, store.Span{Prefix: prefix}) {
		l.fail(err)
		if err == nil {
			found = append(found, one)
		}
	}
	return found
}

// scan returns a page of the records in a span. It includes each record whose owner the viewer may read and the query
// selects, unless show returns false.
func scan[R, T any](
	l *lookup, span store.Span, q Query, owner func(*R) record.Ref, show func(*R) (T, bool),
) (page Page[T]) {
	if q.Cursor != "" {
		span.After = l.after(span.Prefix, q.Cursor)
	}
	var last string
	span.Limit = 200
	for l.err == nil {
		batch, err := record.List[R](l.ctx, l.Store, span)
		l.fail(err)
		loadAccess(l, batch, func(one record.Listed[R]) record.Ref { return owner(one.Record) })
		for _, one := range batch {
			span.After = one.Key
			if !l.picks(q, owner(one.Record)) {
				continue
			}
			item, ok := show(one.Record)
			if ok && len(page.Items) == q.Limit {
				page.Next = cursor(last)
				return page
			}
			if ok {
				page.Items = append(page.Items, item)
				last = one.Key
			}
		}
		if len(batch) < span.Limit {
			break
		}
	}
	return page
}

// paginate returns one page of items, which must be sorted by their keys.
func paginate[T any](l *lookup, items []T, list string, q Query, key func(T) string) (page Page[T]) {
	after := l.after(list, q.Cursor)
	for _, item := range items {
		if list+key(item) <= after {
			continue
		}
		if len(page.Items) == q.Limit {
			page.Next = cursor(list + key(page.Items[q.Limit-1]))
			break
		}
		page.Items = append(page.Items, item)
	}
	return page
}

func cursor(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// after returns the key that a cursor stands for, which must start with prefix.
func (l *lookup) after(prefix, cursor string) string {
	key, err := base64.RawURLEncoding.DecodeString(cursor)
	if cursor != "" && (err != nil || !strings.HasPrefix(string(key), prefix)) {
		l.fail(ErrCursor)
	}
	return string(key)
}

// Repo is a repository under its current path.
type Repo struct{ Forge, Path string }

// Request is a merge request. All but Ref, Repo and Name are empty once its record has expired.
type Request struct {
	Ref  record.Ref
	Repo Repo
	// Name is as its forge writes it, such as "infra/prod!12".
	Name       string
	Title, URL string
}

func (l *lookup) repo(ref record.Ref) Repo {
	if path := l.tx.Repository(ref).Path; path != "" {
		return Repo{ref.Forge, path}
	}
	return Repo{ref.Forge, ref.Repo}
}

func (l *lookup) name(ref record.Ref) string {
	sigil := l.Dialects[ref.Forge].Sigil
	if sigil == "" {
		sigil = "#"
	}
	return fmt.Sprint(l.repo(ref).Path, sigil, ref.Number)
}

func (l *lookup) request(ref record.Ref) Request {
	facts := l.tx.Request(ref).Facts
	return Request{Ref: ref, Repo: l.repo(ref), Name: l.name(ref), Title: facts.Title, URL: facts.URL}
}
