package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

const (
	// keptSources is how many opened sources are kept, and keptFiles how many
	// files they may list together. The newest is kept whatever its size.
	keptSources = 32
	keptFiles   = 40_000
	// keptParses limits, in bytes, the cache of parsed files that discoveries share.
	keptParses = 4 << 20
	// refetchPause is the shortest time before a source is opened again after a failed fetch.
	refetchPause = 30 * time.Second
)

// sourceKey holds all the inputs of an opened source.
type sourceKey struct {
	mirror     *git.Repo
	configHash string
	// sites hashes the submodule sites. They are not in configHash, since they affect only roots that read a submodule.
	sites  string
	source record.Source
}

// opening is an attempt to open a source. Its other fields may be read once done is closed.
type opening struct {
	key  sourceKey
	done chan struct{}
	code *code
	err  error
	// abandoned is true when the attempt failed because its caller's context ended.
	abandoned bool
	// ended is when done was closed, and took is how long the attempt took.
	ended time.Time
	took  time.Duration
}

func (o *opening) finished() bool {
	select {
	case <-o.done:
		return true
	default:
		return false
	}
}

// worthRetrying reports whether the attempt failed in git or in a fetch, and so may succeed the next time.
func (o *opening) worthRetrying() bool {
	if !o.finished() {
		return false
	}
	if o.abandoned {
		return true
	}
	// The pause grows with the attempt's duration, so that a hanging host takes up only a small part of the time.
	mayRefetch := time.Since(o.ended) > max(refetchPause, 20*o.took)
	if o.err == nil {
		return o.code.err() != nil || o.code.incomplete() && mayRefetch
	}
	if bad, ok := errors.AsType[*ProjectError](o.err); ok {
		_, inSubmodule := errors.AsType[*git.MissingError](bad.error)
		return inSubmodule && mayRefetch
	}
	_, conflict := errors.AsType[*git.ConflictError](o.err)
	return !conflict
}

// sources caches opened sources, the most recently used first, so that discovery runs only once for a
// survey and all of its plans.
type sources struct {
	mu     sync.Mutex
	recent []*opening
}

// open returns an opened source, from the cache if possible. Concurrent callers share one attempt.
func (p *Planner) open(ctx context.Context, repo Repo, source record.Source) (*code, error) {
	key := sourceKey{mirror: repo.Mirror, configHash: repo.configHash(), source: source}
	key.sites = hashing.Sum(fmt.Sprintf("%q", repo.sites()))
	for {
		o, isNew := p.sources.find(key)
		if isNew {
			began := time.Now()
			o.code, o.err = p.openCode(ctx, repo, source, p.sources.sameTip(key))
			o.abandoned = o.err != nil && ctx.Err() != nil
			o.ended = time.Now()
			o.took = time.Since(began)
			close(o.done)
			p.sources.trim()
			return o.code, o.err
		}
		select {
		case <-o.done:
			if !o.abandoned {
				return o.code, o.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// forget removes a source from the cache, so that the next caller opens it again.
func (s *sources) forget(c *code) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.DeleteFunc(s.recent, func(o *opening) bool { return o.finished() && o.code == c })
}

func (s *sources) find(key sourceKey) (o *opening, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.DeleteFunc(s.recent, (*opening).worthRetrying)
	i := slices.IndexFunc(s.recent, func(o *opening) bool { return o.key == key })
	if i < 0 {
		o = &opening{key: key, done: make(chan struct{})}
	} else {
		o = s.recent[i]
		s.recent = slices.Delete(s.recent, i, i+1)
	}
	s.recent = slices.Insert(s.recent, 0, o)
	return o, i < 0
}

// sameTip returns a cached source that differs from key only in its head, or nil. Its base side can be reused.
func (s *sources) sameTip(key sourceKey) *code {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.recent {
		key.source.Head = o.key.source.Head
		if o.key == key && o.finished() && o.err == nil && o.code.policyErr == nil && !o.code.base.tree.Incomplete() {
			return o.code
		}
	}
	return nil
}

func (s *sources) trim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	files := 0
	for i, o := range s.recent {
		if o.finished() && o.err == nil {
			files += len(o.code.merged.blobs)
		}
		if i > 0 && (i >= keptSources || files > keptFiles) {
			s.recent = slices.Delete(s.recent, i, len(s.recent))
			return
		}
	}
}
