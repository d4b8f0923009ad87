package store_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// subject is a store under test. Its helpers use the queue "q".
type subject struct {
	store.Store
	t   testing.TB
	ctx context.Context
}

func openRedis(t testing.TB, url string, caFiles ...string) subject {
	return open(t, func(url string) (store.Store, error) { return store.OpenRedis(url, caFiles...) }, url)
}

func openEmbedded(t testing.TB, path string) subject { return open(t, store.OpenEmbedded, path) }

func open(t testing.TB, backEnd func(string) (store.Store, error), where string) subject {
	t.Helper()
	opened, err := backEnd(where)
	if err != nil {
		t.Fatal(err)
	}
	s := subject{Store: opened, t: t, ctx: t.Context()}
	t.Cleanup(func() { s.is(nil, s.Close()) })
	return s
}

func (s subject) is(want, got error) {
	s.t.Helper()
	if !errors.Is(got, want) {
		s.t.Errorf("got error %v, want %v", got, want)
	}
}

func (s subject) commit(change store.Change) {
	s.t.Helper()
	s.is(nil, s.Commit(s.ctx, change))
}

func (s subject) put(key, value string) {
	s.t.Helper()
	s.commit(store.Change{Put: map[string][]byte{key: []byte(value)}})
}

func (s subject) get(key string) store.Record {
	s.t.Helper()
	record, err := s.Get(s.ctx, key)
	s.is(nil, err)
	return record
}

func (s subject) wake(key string, in time.Duration) {
	s.t.Helper()
	wake := store.Wake{Queue: "q", Key: key}
	if in != 0 {
		wake.At = time.Now().Add(in)
	}
	s.commit(store.Change{Wake: []store.Wake{wake}})
}

func (s subject) lists(prefix string, want ...string) {
	s.t.Helper()
	records, err := s.List(s.ctx, prefix)
	s.is(nil, err)
	if !slices.EqualFunc(records, want, func(listed store.Record, key string) bool {
		read := s.get(key)
		return listed.Key == key && listed.Version == read.Version && slices.Equal(listed.Value, read.Value)
	}) {
		s.t.Errorf("List(%q) = %v, want %q", prefix, records, want)
	}
}

// claims expects to get the key want, or nothing for "".
func (s subject) claims(want string, lease time.Duration) store.Claim {
	s.t.Helper()
	claim, ok, err := s.Claim(s.ctx, "q", lease)
	if err != nil || claim.Key != want || ok != (want != "") {
		s.t.Fatalf("Claim = %q, %v, %v; want %q", claim.Key, ok, err, want)
	}
	return claim
}

func (s subject) waits(want ...string) {
	s.t.Helper()
	if got, err := s.Waiting(s.ctx, "q"); err != nil || !slices.Equal(got, want) {
		s.t.Errorf("Waiting = %q, %v; want %q", got, err, want)
	}
}

// fails expects an error that holds a text.
func (s subject) fails(err error, text string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		s.t.Errorf("got error %v, want one with %q", err, text)
	}
}

func (s subject) eventually(what string, done func() bool) {
	s.t.Helper()
	for limit := time.Now().Add(90 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			s.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (s subject) writable() bool { return s.Ping(s.ctx) == nil }

func putting(key string, value []byte) store.Change {
	return store.Change{Put: map[string][]byte{key: value}}
}
