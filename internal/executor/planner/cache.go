package planner

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
)

const (
	// keptSources is how many opened sources are kept, and keptFiles how many
	// files they may list together. The newest is kept whatever its size.
	keptSources = 32
	keptFiles   = 40_000
	// keptParses bounds, in bytes, the parsed files that discoveries share.
	keptParses = 4 << 20
)

// sourceKey holds all that an opened source is made from.
type sourceKey struct {
	mirror     *git.Repo
	configHash string
	source     record.Source
}

// opening is a source that is being opened, until done is closed.
type opening struct {
	key  sourceKey
	done chan struct{}
	code *code
	err  error
}

func (o *opening) finished() bool {
	select {
	case <-o.done:
		return true
	default:
		return false
	}
}

// worthRetrying reports whether git failed, which may not happen again.
func (o *opening) worthRetrying() bool {
	if !o.finished() {
		return false
	}
	if o.err == nil {
		return o.code.err() != nil
	}
	_, conflict := errors.AsType[*git.ConflictError](o.err)
	_, mistake := errors.AsType[*ProjectError](o.err)
	return !conflict && !mistake
}

// sources keeps opened sources, the most recently used first, so that a survey
// and all of its plans discover once.
type sources struct {
	mu     sync.Mutex
	recent []*opening
}

func (p *Planner) open(ctx context.Context, repo Repo, source record.Source) (*code, error) {
	o, isNew := p.sources.find(sourceKey{mirror: repo.Mirror, configHash: repo.configHash(), source: source})
	if isNew {
		// Others may be waiting for it, and it reaches no network.
		o.code, o.err = p.openCode(context.WithoutCancel(ctx), repo, source, p.sources.sameTip(o.key))
		close(o.done)
		p.sources.trim()
	}
	select {
	case <-o.done:
		return o.code, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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

// sameTip returns an opened source whose base side can serve key too, or nil.
func (s *sources) sameTip(key sourceKey) *code {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.recent {
		key.source.Head = o.key.source.Head
		if o.key == key && o.finished() && o.err == nil && o.code.policyErr == nil {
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
