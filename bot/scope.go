package bot

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// scope is the bot at work on one merge request.
type scope struct {
	*Bot
	ref record.Ref
	// path and repoID are the repository's on the forge today.
	path   string
	repoID int64
	forge  forge.Forge
	repo   config.Repo
	mirror *git.Repo
	log    *slog.Logger
}

// change is a transaction on one merge request's records. Its methods decide
// and write, and never reach the network.
type change struct {
	*scope
	tx      *record.Tx
	request *record.Request
}

// errUnserved keeps a key in its queue, so that mending the configuration is all it takes.
var errUnserved = retry.After(5*time.Minute, errors.New("the repository no longer matches the configuration"))

// errOvertaken means that the records moved on while we were reading the forge.
var errOvertaken = errors.New("the merge request changed meanwhile")

// scope returns errUnserved for a request that the configuration does not cover.
func (b *Bot) scope(ctx context.Context, ref record.Ref) (*scope, error) {
	known, err := record.View(ctx, b.opts.Store, func(tx *record.Tx) *record.Repository { return tx.Repository(ref) })
	if err != nil {
		return nil, err
	}
	f, configured := b.opts.Forges[ref.Forge]
	repo, served := b.opts.Config.Repo(ref.Forge, known.Path)
	if !configured || !served {
		return nil, errUnserved
	}
	return &scope{
		Bot: b, ref: ref, path: known.Path, repoID: known.ID, forge: f, repo: repo,
		mirror: b.mirrors.Repo(ref.Forge + "/" + ref.Repo),
		log:    b.opts.Log.With("forge", ref.Forge, "repo", known.Path, "request", ref.Number),
	}, nil
}

// offline returns a scope that has only the records, for a request that may no longer be served.
func (b *Bot) offline(ref record.Ref) *scope { return &scope{Bot: b, ref: ref} }

// key returns the key of something that belongs to the request.
func (s *scope) key(name string) string { return s.ref.Key() + ":" + name }

func (s *scope) within(tx *record.Tx) change {
	return change{scope: s, tx: tx, request: tx.Request(s.ref)}
}

func (b *Bot) update(ctx context.Context, change func(*record.Tx) error) error {
	woken, err := record.Update(ctx, b.opts.Store, change)
	b.workers.Nudge(woken...)
	return err
}

// commit runs do, perhaps several times, and stores what it changed.
func (s *scope) commit(ctx context.Context, do func(change) error) error {
	return s.update(ctx, func(tx *record.Tx) error { return do(s.within(tx)) })
}

// read returns what look finds in the request's records.
func read[T any](ctx context.Context, s *scope, look func(change) T) (T, error) {
	return record.View(ctx, s.opts.Store, func(tx *record.Tx) T { return look(s.within(tx)) })
}

// while returns a context that ends when the records, which any replica may change, no longer bear out wanted.
func (s *scope) while(ctx context.Context, wanted func(change) bool) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for retry.Sleep(ctx, 300*time.Millisecond) {
			if still, err := read(ctx, s, wanted); err == nil && !still {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

// explain returns an error's text, fit to leave the process.
func (s *scope) explain(err error) string { return s.opts.Secrets.String(err.Error()) }

func (c change) audit(actor forge.User, comment int64, event, detail string) {
	c.tx.Audit(record.Audit{Ref: c.ref, Actor: actor.Login, Comment: comment, Event: event, Detail: c.opts.Secrets.String(detail)})
}
