// Package memory is an in-memory store. Its leases follow time.Now, so it works with a virtual clock.
package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// Store implements store.Store.
type Store struct {
	mu      sync.Mutex
	records map[string]store.Record
	places  map[Place]*state
	// serial numbers versions and claims.
	serial int64
}

// Place is a key in a queue.
type Place struct{ Queue, Key string }

type state struct {
	// wake is zero without a wake-up, and token empty without a claim.
	wake, leaseEnd time.Time
	token          string
}

// next returns when the key can be claimed.
func (s *state) next() time.Time {
	if s.token != "" {
		return s.leaseEnd
	}
	return s.wake
}

// New returns an empty store.
func New() *Store { return &Store{records: map[string]store.Record{}, places: map[Place]*state{}} }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (store.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.records[key]
	record.Key = key
	return record, ctx.Err()
}

// GetMany implements store.Store.
func (s *Store) GetMany(ctx context.Context, keys []string) ([]store.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := make([]store.Record, len(keys))
	for i, key := range keys {
		records[i] = s.records[key]
		records[i].Key = key
	}
	return records, ctx.Err()
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, prefix string) ([]store.Record, error) {
	return s.Page(ctx, store.Span{Prefix: prefix})
}

// Page implements store.Store.
func (s *Store) Page(ctx context.Context, span store.Span) (page []store.Record, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	direction := 1
	if span.Backward {
		direction = -1
	}
	for key, record := range s.records {
		if strings.HasPrefix(key, span.Prefix) && (span.After == "" || strings.Compare(key, span.After) == direction) {
			page = append(page, record)
		}
	}
	slices.SortFunc(page, func(a, b store.Record) int { return direction * strings.Compare(a.Key, b.Key) })
	if span.Limit > 0 {
		page = page[:min(len(page), span.Limit)]
	}
	return page, ctx.Err()
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, change store.Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, version := range change.Expect {
		if s.records[key].Version != version {
			return store.ErrConflict
		}
	}
	for _, key := range change.Delete {
		delete(s.records, key)
	}
	s.serial++
	for key, value := range change.Put {
		s.records[key] = store.Record{Key: key, Version: s.serial, Value: value}
	}
	for _, wake := range change.Wake {
		s.wake(Place{wake.Queue, wake.Key}, cmp.Or(wake.At, time.Now()))
	}
	return nil
}

func (s *Store) wake(place Place, at time.Time) {
	if s.places[place] == nil {
		s.places[place] = &state{}
	}
	if was := s.places[place]; was.wake.IsZero() || at.Before(was.wake) {
		was.wake = at
	}
}

// AllDue lists the keys that can be claimed now, the longest due first. next is when the next other key becomes due.
func (s *Store) AllDue() (due []Place, next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for place, state := range s.places {
		if at := state.next(); !at.After(now) {
			due = append(due, place)
		} else if next.IsZero() || at.Before(next) {
			next = at
		}
	}
	slices.SortFunc(due, func(a, b Place) int {
		byTime := s.places[a].next().Compare(s.places[b].next())
		return cmp.Or(byTime, strings.Compare(a.Queue, b.Queue), strings.Compare(a.Key, b.Key))
	})
	return due, next
}

// Queued lists the keys that have a wake-up or a claim.
func (s *Store) Queued() []Place {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.places))
}

// Take claims a key that is due.
func (s *Store) Take(place Place, lease time.Duration) store.Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.places[place]
	if !state.wake.After(time.Now()) {
		state.wake = time.Time{}
	}
	s.serial++
	state.token = strconv.FormatInt(s.serial, 10)
	state.leaseEnd = time.Now().Add(lease)
	return store.Claim{Queue: place.Queue, Key: place.Key, Token: state.token}
}

// Claim implements store.Store, for one goroutine at a time.
func (s *Store) Claim(ctx context.Context, queue string, lease time.Duration) (store.Claim, bool, error) {
	due, err := s.Due(ctx, queue)
	if len(due) == 0 || err != nil {
		return store.Claim{}, false, err
	}
	return s.ClaimKey(ctx, queue, due[0], lease)
}

// ClaimKey implements store.Store, for one goroutine at a time.
func (s *Store) ClaimKey(ctx context.Context, queue, key string, lease time.Duration) (store.Claim, bool, error) {
	if due, err := s.Due(ctx, queue); !slices.Contains(due, key) || err != nil {
		return store.Claim{}, false, err
	}
	return s.Take(Place{queue, key}, lease), true, nil
}

// Due implements store.Store.
func (s *Store) Due(ctx context.Context, queue string) (keys []string, err error) {
	due, _ := s.AllDue()
	for _, place := range due {
		if place.Queue == queue {
			keys = append(keys, place.Key)
		}
	}
	return keys, ctx.Err()
}

// Extend implements store.Store.
func (s *Store) Extend(_ context.Context, claim store.Claim, lease time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.places[Place{claim.Queue, claim.Key}]
	if state == nil || state.token != claim.Token {
		return store.ErrClaimLost
	}
	state.leaseEnd = time.Now().Add(lease)
	return nil
}

// Finish implements store.Store.
func (s *Store) Finish(_ context.Context, claim store.Claim, again time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := Place{claim.Queue, claim.Key}
	state := s.places[place]
	if state == nil || state.token != claim.Token {
		return store.ErrClaimLost
	}
	state.token = ""
	if !again.IsZero() {
		s.wake(place, again)
	}
	if state.wake.IsZero() {
		delete(s.places, place)
	}
	return nil
}

// Waiting implements store.Store.
func (s *Store) Waiting(ctx context.Context, queue string) (keys []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for place, state := range s.places {
		if place.Queue == queue && (!state.wake.IsZero() || !state.leaseEnd.After(time.Now())) {
			keys = append(keys, place.Key)
		}
	}
	slices.Sort(keys)
	return keys, ctx.Err()
}

// Ping implements store.Store.
func (s *Store) Ping(ctx context.Context) error { return ctx.Err() }

// Close implements store.Store.
func (s *Store) Close() error { return nil }
