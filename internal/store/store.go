// Package store keeps versioned records and queues of due keys, in Redis or in
// an embedded file. A wake-up commits together with the records it is about.
package store

import (
	"context"
	"errors"
	"strings"
	"time"
)

var (
	// ErrConflict means that a record changed since it was read. Nothing was written.
	ErrConflict = errors.New("a record changed since it was read")
	// ErrClaimLost means that a claim's lease ran out and another worker took the key.
	ErrClaimLost = errors.New("the claim has passed to another worker")
)

// Store is safe for use by many goroutines, and the Redis one by many processes.
type Store interface {
	// Get returns the record under key. One that is absent has version 0.
	Get(ctx context.Context, key string) (Record, error)
	// GetMany is Get for several keys, in one round trip and as of one moment.
	// The records are in the order of keys.
	GetMany(ctx context.Context, keys []string) ([]Record, error)
	// List returns the records whose keys start with prefix, in key order.
	List(ctx context.Context, prefix string) ([]Record, error)
	// Page is List for a part of those records.
	Page(ctx context.Context, span Span) ([]Record, error)
	// Commit makes all of the change durable, or none of it. In Redis that includes
	// its replicas. After an error other than ErrConflict it may have been made or
	// not, and may yet be lost: nothing that must happen only once may rest on it.
	Commit(ctx context.Context, change Change) error

	// Claim takes the longest-due key of a queue that nobody else has. A claim
	// that is neither extended nor finished within its lease makes the key due again.
	// In Redis, a lease does not run while no process can write.
	Claim(ctx context.Context, queue string, lease time.Duration) (claim Claim, ok bool, err error)
	// Due lists the keys that Claim could take now. Those that were woken come in the order of their wake-ups.
	Due(ctx context.Context, queue string) ([]string, error)
	// ClaimKey is Claim for one key. It is not ok unless that key is due, and nobody else has it.
	ClaimKey(ctx context.Context, queue, key string, lease time.Duration) (claim Claim, ok bool, err error)
	// Extend renews a claim's lease from now.
	Extend(ctx context.Context, claim Claim, lease time.Duration) error
	// Finish ends a claim. A wake-up that came during the claim stays. Unless
	// again is zero, the key is also woken for that time.
	Finish(ctx context.Context, claim Claim, again time.Time) error
	// Waiting lists the keys of a queue that have a wake-up, due yet or not.
	Waiting(ctx context.Context, queue string) ([]string, error)

	// Ping reports whether the store can be written. Its error names no record.
	Ping(ctx context.Context) error
	Close() error
}

// IsEmpty reports whether a store has no records.
func IsEmpty(ctx context.Context, s Store) (bool, error) {
	first, err := s.Page(ctx, Span{Limit: 1})
	return err == nil && len(first) == 0, err
}

// Record is a value and its version. A key never has one version twice, even
// when it is deleted and written again. Versions have no order.
type Record struct {
	Key     string
	Version int64
	Value   []byte
}

// Span is a range of the records under a prefix.
type Span struct {
	Prefix string
	// After, unless empty, is the last key of the page before.
	After string
	// Limit is the most records to return, or 0 for all.
	Limit int
	// Backward starts from the last key.
	Backward bool
}

// continues reports whether the span starts after a key under its prefix.
func (s Span) continues() bool {
	return s.After != "" && strings.HasPrefix(s.After, s.Prefix)
}

// Change is one atomic commit.
type Change struct {
	// Expect holds the version that each key must have, 0 for absent. Keys that
	// it leaves out are written whatever their version.
	Expect map[string]int64
	Put    map[string][]byte
	Delete []string
	Wake   []Wake
}

// Wake makes a key due. Of several wake-ups for one key, the earliest stands.
type Wake struct {
	Queue string
	Key   string
	// At is zero for "now".
	At time.Time
}

// Claim is one worker's exclusive turn on a key.
type Claim struct {
	Queue string
	Key   string
	Token string
}
