package store_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/planwarden/planwarden/internal/store"
)

func TestEmbeddedReopens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	before := openEmbedded(t, path)
	before.put("record", "kept")
	before.wake("claimed", 0)
	before.wake("later", time.Hour)
	old := before.claims("claimed", long)
	before.is(nil, before.Close())

	after := openEmbedded(t, path)
	after.lists("", "record")
	after.is(store.ErrClaimLost, after.Extend(t.Context(), old, long))
	after.claims("claimed", long)
	after.claims("", long)
	after.waits("later")
}

// The first release keeps no index by due time. After a downgrade, it also leaves ours out of date.
func TestEmbeddedOpensAQueueOfTheFirstRelease(t *testing.T) {
	const never = math.MaxInt64
	now := time.Now()
	slots := map[string]struct {
		wake, leaseEnd int64
		token          string
	}{
		"claimed": {never, now.Add(time.Hour).UnixMicro(), "TOKEN"},
		"later":   {now.Add(time.Hour).UnixMicro(), never, ""},
		"old":     {now.Add(-time.Minute).UnixMicro(), never, ""},
		"oldest":  {now.Add(-time.Hour).UnixMicro(), never, ""},
	}
	writeQueue := func(tx *bbolt.Tx) error {
		queues, err := tx.CreateBucketIfNotExists([]byte("queues"))
		if err != nil {
			return err
		}
		queue, err := queues.CreateBucketIfNotExists([]byte("q"))
		if err != nil {
			return err
		}
		for key, slot := range slots {
			stored := binary.BigEndian.AppendUint64(nil, uint64(slot.wake))
			stored = binary.BigEndian.AppendUint64(stored, uint64(slot.leaseEnd))
			err = errors.Join(err, queue.Put([]byte(key), append(stored, slot.token...)))
		}
		return err
	}
	for _, path := range []string{
		filepath.Join(t.TempDir(), "store.db"),
		fileWith(t, func(s subject) { s.wake("later", -2*time.Hour) }),
	} {
		db, err := bbolt.Open(path, 0o600, nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(db.Update(writeQueue), db.Close()); err != nil {
			t.Fatal(err)
		}
		s := openEmbedded(t, path)
		for _, key := range []string{"oldest", "old", "claimed", ""} {
			s.claims(key, long)
		}
		s.waits("later")
	}
}

func TestEmbeddedRefusesASecondUser(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	openEmbedded(t, path)
	if _, err := store.OpenEmbedded(path); err == nil ||
		!strings.Contains(err.Error(), "in use by another planwarden") {
		t.Errorf("got %v", err)
	}
}

func TestOneBadCommitSpoilsNoOther(t *testing.T) {
	s := openEmbedded(t, filepath.Join(t.TempDir(), "store.db"))
	var writers sync.WaitGroup
	for i := range 60 {
		writers.Go(func() {
			change := putting(fmt.Sprint(i%3, "/", i), nil)
			switch i % 3 {
			case 0:
				s.is(nil, s.Commit(s.ctx, change))
			case 1:
				change.Expect = map[string]int64{"absent": 1}
				s.is(store.ErrConflict, s.Commit(s.ctx, change))
			default:
				change.Wake = []store.Wake{{Queue: "q", Key: strings.Repeat("k", 1<<16)}}
				s.fails(s.Commit(s.ctx, change), "too large")
			}
		})
	}
	writers.Wait()
	if all, err := s.List(s.ctx, ""); err != nil || len(all) != 20 || all[19].Key[0] != '0' {
		t.Errorf("List = %v, %v; want the 20 good ones", all, err)
	}
}
