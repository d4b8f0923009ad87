package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// never stands for no wake-up, and for no lease.
	never = math.MaxInt64
	// timeSize is the length of a stored time.
	timeSize = 8
)

// slot is the state of one key in a queue. Its times are Unix microseconds.
type slot struct {
	wake     int64
	leaseEnd int64
	token    string
}

// emptySlot is the slot of a key that is not in the queue.
var emptySlot = slot{wake: never, leaseEnd: never}

func (s slot) claimed() bool { return s.token != "" }

func (s slot) claimable(now int64) bool {
	return s.dueSince() <= now && (!s.claimed() || s.leaseEnd <= now)
}

// dueSince orders the keys of a queue.
func (s slot) dueSince() int64 { return min(s.wake, s.leaseEnd) }

// released returns the slot without its claim, and woken no later than wake.
func (s slot) released(wake int64) slot { return slot{wake: min(s.wake, wake), leaseEnd: never} }

func (s slot) encode() []byte {
	stored := binary.BigEndian.AppendUint64(nil, uint64(s.wake))
	stored = binary.BigEndian.AppendUint64(stored, uint64(s.leaseEnd))
	return append(stored, s.token...)
}

func decodeSlot(stored []byte) slot {
	return slot{
		wake:     int64(binary.BigEndian.Uint64(stored)),
		leaseEnd: int64(binary.BigEndian.Uint64(stored[timeSize:])),
		token:    string(stored[2*timeSize:]),
	}
}

// indexEntry is a key's entry in the index by due time. Flipping the sign bit makes times sort as bytes.
func (s slot) indexEntry(key string) []byte {
	entry := binary.BigEndian.AppendUint64(nil, uint64(s.dueSince())^(1<<63))
	return append(entry, key...)
}

// queue is one queue within a transaction. Its buckets are made on the first put.
type queue struct {
	tx   *bbolt.Tx
	name string
}

// bucket returns the queue's part of queuesBucket or dueBucket, or nil.
func (q queue) bucket(parent string) *bbolt.Bucket {
	return q.tx.Bucket([]byte(parent)).Bucket([]byte(q.name))
}

func (q queue) makeBucket(parent string) (*bbolt.Bucket, error) {
	return q.tx.Bucket([]byte(parent)).CreateBucketIfNotExists([]byte(q.name))
}

func (q queue) get(key string) slot {
	slots := q.bucket(queuesBucket)
	if slots == nil {
		return emptySlot
	}
	stored := slots.Get([]byte(key))
	if stored == nil {
		return emptySlot
	}
	return decodeSlot(stored)
}

// put replaces a key's slot and its entry in the index.
func (q queue) put(key string, next slot) error {
	slots, err := q.makeBucket(queuesBucket)
	if err != nil {
		return err
	}
	index, err := q.makeBucket(dueBucket)
	if err != nil {
		return err
	}
	if err := index.Delete(q.get(key).indexEntry(key)); err != nil {
		return err
	}
	if next == emptySlot {
		return slots.Delete([]byte(key))
	}
	if err := index.Put(next.indexEntry(key), nil); err != nil {
		return err
	}
	return slots.Put([]byte(key), next.encode())
}

// longestDue returns the key to claim next.
func (q queue) longestDue(now int64) (key string, ok bool) {
	for key := range q.due(now) {
		return key, true
	}
	return "", false
}

// due yields the keys that can be claimed, longest due first. It passes over claimed keys only.
func (q queue) due(now int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		index := q.bucket(dueBucket)
		if index == nil {
			return
		}
		cursor := index.Cursor()
		for entry, _ := cursor.First(); entry != nil; entry, _ = cursor.Next() {
			key := string(entry[timeSize:])
			slot := q.get(key)
			if slot.dueSince() > now || slot.claimable(now) && !yield(key) {
				return
			}
		}
	}
}

// all yields the queue's slots in key order.
func (q queue) all() iter.Seq2[string, slot] {
	return func(yield func(string, slot) bool) {
		slots := q.bucket(queuesBucket)
		if slots == nil {
			return
		}
		cursor := slots.Cursor()
		for key, stored := cursor.First(); key != nil; key, stored = cursor.Next() {
			if !yield(string(key), decodeSlot(stored)) {
				return
			}
		}
	}
}

func allQueues(tx *bbolt.Tx) []queue {
	var queues []queue
	cursor := tx.Bucket([]byte(queuesBucket)).Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		queues = append(queues, queue{tx, string(name)})
	}
	return queues
}

// resetQueues makes every claimed key due, and builds the index anew: the file
// may last have been written by a release that keeps none.
func resetQueues(tx *bbolt.Tx) error {
	if err := tx.DeleteBucket([]byte(dueBucket)); err != nil && !errors.Is(err, bolterrors.ErrBucketNotFound) {
		return err
	}
	if _, err := tx.CreateBucket([]byte(dueBucket)); err != nil {
		return err
	}
	now := time.Now().UnixMicro()
	for _, q := range allQueues(tx) {
		if err := q.reset(now); err != nil {
			return err
		}
	}
	return nil
}

func (q queue) reset(now int64) error {
	slots := maps.Collect(q.all())
	for key, slot := range slots {
		if slot.claimed() {
			slots[key] = slot.released(now)
		}
	}
	// Within one transaction, bbolt takes quadratic time for keys that come out of order.
	keys := slices.SortedFunc(maps.Keys(slots), func(a, b string) int {
		return cmp.Or(cmp.Compare(slots[a].dueSince(), slots[b].dueSince()), cmp.Compare(a, b))
	})
	for _, key := range keys {
		if err := q.put(key, slots[key]); err != nil {
			return err
		}
	}
	return nil
}
