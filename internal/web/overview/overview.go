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
	// ErrNotFound is for what does not exist and for what the viewer may not read, alike.
	ErrNotFound = errors.New("it does not exist, has expired, or belongs to a repository that you cannot read")
	// ErrCursor means that a cursor is not of the list that it was given to.
	ErrCursor = errors.New("cursor is not one that this list gave: start again without it")
)

// Viewer is who is reading.
type Viewer interface {
	// Admin is true for one who reads everything.
	Admin() bool
	// Reads reports whether they may read the repository with a forge's ID.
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
	visible map[string]bool
	doubt   error
}

// For returns a viewer's Reader.
func (s Source) For(viewer Viewer) *Reader {
	return &Reader{Source: s, viewer: viewer, visible: map[string]bool{}}
}

// Doubt, unless nil, is why the forge could not be asked about a repository,
// which was left out. It may name that repository, so it is for the log.
func (r *Reader) Doubt() error { return r.doubt }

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
	// Next is empty unless the viewer can see a further item. It stands for the
	// last of Items, and so tells of nothing hidden.
	Next string
}

// look is one reading of the store. Like a Tx, it keeps its first error.
type look struct {
	*Reader
	ctx context.Context
	tx  *record.Tx
	now time.Time
	err error
}

func read[T any](ctx context.Context, r *Reader, find func(*look) T) (none T, err error) {
	if err := r.knock(ctx); err != nil {
		return none, err
	}
	l := &look{Reader: r, ctx: ctx, now: time.Now()}
	found, err := record.View(ctx, r.Store, func(tx *record.Tx) T {
		l.tx = tx
		return find(l)
	})
	if err != nil {
		return found, err
	}
	return found, l.err
}

// knock finds a silent store in seconds. Each read of a look would wait out the store's own timeout.
func (s Source) knock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := record.View(ctx, s.Store, (*record.Tx).Installation)
	return err
}

func (l *look) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// all returns every record under a prefix.
func all[T any](l *look, prefix string) (found []record.Listed[T]) {
	for one, err := range record.All[T](l.ctx, l.Store, store.Span{Prefix: prefix}) {
		if l.fail(err); err == nil {
			found = append(found, one)
		}
	}
	return found
}

// scan pages through a span. It shows each record whose owner the viewer may
// read and the query picks, unless show returns false.
func scan[R, T any](l *look, span store.Span, q Query, owner func(*R) record.Ref, show func(*R) (T, bool)) (page Page[T]) {
	if q.Cursor != "" {
		span.After = l.after(span.Prefix, q.Cursor)
	}
	var last string
	for span.Limit = 200; l.err == nil; {
		batch, err := record.List[R](l.ctx, l.Store, span)
		l.fail(err)
		learn(l, batch, func(one record.Listed[R]) record.Ref { return owner(one.Record) })
		for _, one := range batch {
			if span.After = one.Key; !l.picks(q, owner(one.Record)) {
				continue
			}
			item, ok := show(one.Record)
			if ok && len(page.Items) == q.Limit {
				page.Next = cursor(last)
				return page
			}
			if ok {
				page.Items, last = append(page.Items, item), one.Key
			}
		}
		if len(batch) < span.Limit {
			break
		}
	}
	return page
}

// cut pages through items that are in the order of their keys.
func cut[T any](l *look, items []T, list string, q Query, key func(T) string) (page Page[T]) {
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
func (l *look) after(prefix, cursor string) string {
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

func (l *look) repo(ref record.Ref) Repo {
	if path := l.tx.Repository(ref).Path; path != "" {
		return Repo{ref.Forge, path}
	}
	return Repo{ref.Forge, ref.Repo}
}

func (l *look) name(ref record.Ref) string {
	sigil := l.Dialects[ref.Forge].Sigil
	if sigil == "" {
		sigil = "#"
	}
	return fmt.Sprint(l.repo(ref).Path, sigil, ref.Number)
}

func (l *look) request(ref record.Ref) Request {
	facts := l.tx.Request(ref).Facts
	return Request{Ref: ref, Repo: l.repo(ref), Name: l.name(ref), Title: facts.Title, URL: facts.URL}
}
