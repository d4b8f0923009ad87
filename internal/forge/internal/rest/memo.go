package rest

import (
	"maps"
	"sync"
	"time"
)

const (
	// Briefly is about how long the work after one push lasts.
	Briefly = time.Minute
	// Longest is the maximum time for which a Memo keeps a value.
	Longest = time.Hour
)

// Memo is a cache whose values expire. Its zero value is ready for use.
type Memo[T any] struct {
	mu      sync.Mutex
	answers map[string]answer[T]
	pruned  time.Time
}

type answer[T any] struct {
	value T
	at    time.Time
}

// Get returns what was put under key in the last minute.
func (m *Memo[T]) Get(key string) (value T, ok bool) { return m.within(key, Briefly) }

func (m *Memo[T]) within(key string, maxAge time.Duration) (value T, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.answers[key]; ok && time.Since(known.at) < maxAge {
		return known.value, true
	}
	return value, false
}

// Put remembers a value.
func (m *Memo[T]) Put(key string, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[string]answer[T]{}
	}
	if time.Since(m.pruned) > Longest {
		maps.DeleteFunc(m.answers, func(_ string, a answer[T]) bool { return time.Since(a.at) > Longest })
		m.pruned = time.Now()
	}
	m.answers[key] = answer[T]{value, time.Now()}
}

// Recall returns the cached value if it is younger than maxAge. Otherwise it calls ask, and caches a successful
// result.
func (m *Memo[T]) Recall(key string, maxAge time.Duration, ask func() (T, error)) (T, error) {
	if value, ok := m.within(key, maxAge); ok {
		return value, nil
	}
	value, err := ask()
	if err == nil {
		m.Put(key, value)
	}
	return value, err
}
