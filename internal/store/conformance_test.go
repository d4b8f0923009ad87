package store_test

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// Leases that never run out within a test, and that have run out by its next step.
const (
	long   = time.Hour
	lapsed = -time.Second
)

func TestConformance(t *testing.T) {
	backEnds := map[string]func(*testing.T) subject{
		"redis": func(t *testing.T) subject { return openRedis(t, leastUser(t, redis.Start(t))) },
		"embedded": func(t *testing.T) subject {
			return openEmbedded(t, filepath.Join(t.TempDir(), "new", "store.db"))
		},
	}
	suite := map[string]func(subject){
		"versions never repeat":                     versionsNeverRepeat,
		"a conflict writes nothing":                 conflictWritesNothing,
		"reads many records at once":                readsMany,
		"lists by prefix in key order":              listsByPrefix,
		"pages in both directions":                  pagesBothWays,
		"keeps values of any size":                  keepsAnyValue,
		"no update is lost":                         losesNoUpdate,
		"claims the longest due":                    claimsLongestDue,
		"claims a chosen key":                       claimsAChosenKey,
		"a wake-up during a claim stays":            keepsWakeDuringClaim,
		"finishing can wake again":                  finishWakesAgain,
		"a lapsed claim passes on":                  lapsedClaimPassesOn,
		"a lapsed claim that nobody took goes on":   lapsedClaimGoesOn,
		"leases and wake-ups come due by the clock": comesDueByTheClock,
		"a key goes to one worker":                  claimsAreExclusive,
		"a backup has records and wake-ups":         backsUp,
		"a backup is of one moment":                 backsUpOneMoment,
		"refuses empty names and ended contexts":    refusesBadCalls,
	}
	for backEnd, open := range backEnds {
		for name, test := range suite {
			t.Run(backEnd+"/"+name, func(t *testing.T) { test(open(t)) })
		}
	}
}

func versionsNeverRepeat(s subject) {
	seen := []int64{s.get("k").Version}
	for range 3 {
		s.commit(store.Change{Expect: map[string]int64{"k": 0}, Put: map[string][]byte{"k": []byte("v")}})
		seen = append(seen, s.get("k").Version)
		s.commit(store.Change{
			Expect: map[string]int64{"k": seen[len(seen)-1]}, Put: map[string][]byte{"k": []byte("v")},
		})
		seen = append(seen, s.get("k").Version)
		s.commit(store.Change{Delete: []string{"k", "absent"}})
	}
	if slices.Sort(seen); seen[0] != 0 || len(slices.Compact(seen)) != 7 {
		s.t.Errorf("versions %v, want 0 and six others", seen)
	}
}

func conflictWritesNothing(s subject) {
	s.put("a", "1")
	version := s.get("a").Version
	for _, expect := range []map[string]int64{{"a": 0}, {"a": version + 1}, {"a": version, "b": version}} {
		s.is(store.ErrConflict, s.Commit(s.ctx, store.Change{
			Expect: expect, Put: map[string][]byte{"b": nil}, Delete: []string{"a"},
			Wake: []store.Wake{{Queue: "q", Key: "k"}},
		}))
	}
	s.lists("", "a")
	s.waits()
}

func readsMany(s subject) {
	s.put("b\xff", "\x00\xff")
	s.put("a", "1")
	s.put("empty", "")
	keys := []string{"b\xff", "absent", "a", "", "empty", "a"}
	// This is more than Lua can unpack at once.
	for i := range 10_000 {
		keys = append(keys, strconv.Itoa(i))
	}
	records, err := s.GetMany(s.ctx, keys)
	if err != nil || len(records) != len(keys) {
		s.t.Fatalf("GetMany gave %d of %d records: %v", len(records), len(keys), err)
	}
	for i, key := range keys[:7] {
		if want := s.get(key); !reflect.DeepEqual(records[i], want) {
			s.t.Errorf("record %d is %+v, want %+v", i, records[i], want)
		}
	}
	if records[1].Version != 0 || records[4].Version == 0 {
		s.t.Errorf("an absent and an empty record are %+v and %+v", records[1], records[4])
	}
	if none, err := s.GetMany(s.ctx, nil); err != nil || len(none) > 0 {
		s.t.Errorf("GetMany(nil) = %v, %v", none, err)
	}
}

func listsByPrefix(s subject) {
	for _, key := range []string{"a/é", "a/2", "a/\xff\xff", "a/10", "a0", "a", "a*[", "gone"} {
		s.put(key, "of "+key)
	}
	s.commit(store.Change{Delete: []string{"gone"}})
	s.lists("a/", "a/10", "a/2", "a/é", "a/\xff\xff")
	s.lists("a/\xff", "a/\xff\xff")
	s.lists("a*", "a*[")
	s.lists("g")
	s.lists("", "a", "a*[", "a/10", "a/2", "a/é", "a/\xff\xff", "a0")
}

func pagesBothWays(s subject) {
	for _, key := range []string{"a", "a/", "a/1", "a/2", "a/2x", "a/4", "a0", "z/1", "z/\xff\xff\xff\xff\xff"} {
		s.put(key, "of "+key)
	}
	for span, want := range map[store.Span]string{
		{Prefix: "a/", Limit: 2}:                               "a/ a/1",
		{Prefix: "a/", Limit: 2, After: "a/1"}:                 "a/2 a/2x",
		{Prefix: "a/", After: "a/2"}:                           "a/2x a/4",
		{Prefix: "a/", After: "a/3"}:                           "a/4",
		{Prefix: "a/", After: "a/4"}:                           "",
		{Prefix: "a/", After: "elsewhere", Limit: 1}:           "a/",
		{Prefix: "a/", Backward: true}:                         "a/4 a/2x a/2 a/1 a/",
		{Prefix: "a/", Backward: true, After: "a/3", Limit: 2}: "a/2x a/2",
		{Prefix: "a/", Backward: true, After: "a/1"}:           "a/",
		{Prefix: "a/", Backward: true, After: "a/"}:            "",
		{Prefix: "z/", Backward: true}:                         "z/\xff\xff\xff\xff\xff z/1",
		{Prefix: "m", Backward: true}:                          "",
		{Backward: true, After: "z/1", Limit: 1}:               "a0",
		{Limit: 1}:                                             "a",
	} {
		page, err := s.Page(s.ctx, span)
		var keys []string
		for _, record := range page {
			if keys = append(keys, record.Key); string(record.Value) != "of "+record.Key || record.Version == 0 {
				s.t.Errorf("Page(%+v) has %+v", span, record)
			}
		}
		if got := strings.Join(keys, " "); err != nil || got != want {
			s.t.Errorf("Page(%+v) = %q, %v; want %q", span, got, err, want)
		}
	}
}

func keepsAnyValue(s subject) {
	for _, value := range [][]byte{nil, {0, 0xff, '\r', '\n'}, bytes.Repeat([]byte("0123456789"), 3<<20)} {
		s.commit(store.Change{Put: map[string][]byte{"k": value}, Delete: []string{"k"}})
		if got := s.get("k"); got.Key != "k" || got.Version == 0 || !bytes.Equal(got.Value, value) {
			s.t.Errorf("got %d bytes at version %d, want %d bytes", len(got.Value), got.Version, len(value))
		}
	}
}

func losesNoUpdate(s subject) {
	var workers sync.WaitGroup
	for range 20 {
		workers.Go(func() {
			err := store.ErrConflict
			for errors.Is(err, store.ErrConflict) {
				old := s.get("k")
				err = s.Commit(s.ctx, store.Change{
					Expect: map[string]int64{"k": old.Version}, Put: map[string][]byte{"k": append(old.Value, 'x')},
				})
			}
			s.is(nil, err)
		})
	}
	workers.Wait()
	if got := len(s.get("k").Value); got != 20 {
		s.t.Errorf("%d of 20 updates are there", got)
	}
}

func claimsLongestDue(s subject) {
	s.wake("now", 0)
	s.wake("later", time.Hour)
	s.wake("old", -time.Minute)
	s.wake("old", time.Hour)
	s.wake("oldest", time.Hour)
	s.wake("oldest", -time.Hour)
	s.commit(store.Change{Wake: []store.Wake{{Queue: "other", Key: "elsewhere"}}})
	s.commit(store.Change{Wake: []store.Wake{{Queue: "q", Key: "1969", At: time.Unix(-1, 0)}}})
	s.waits("1969", "later", "now", "old", "oldest")
	for _, key := range []string{"1969", "oldest", "old", "now", ""} {
		s.claims(key, long)
	}
	s.waits("later")
}

func claimsAChosenKey(s subject) {
	due := func(want ...string) {
		if got, err := s.Due(s.ctx, "q"); err != nil || !slices.Equal(got, want) {
			s.t.Errorf("%q are due, not %q: %v", got, want, err)
		}
	}
	claims := func(key string, lease time.Duration, want bool) {
		if _, ok, err := s.ClaimKey(s.ctx, "q", key, lease); err != nil || ok != want {
			s.t.Errorf("claiming %s gives %t: %v", key, ok, err)
		}
	}
	s.wake("now", 0)
	s.wake("old", -time.Minute)
	s.wake("later", time.Hour)
	due("old", "now")
	claims("now", long, true)
	s.wake("now", 0)
	due("old")
	for _, key := range []string{"now", "later", "absent"} {
		claims(key, long, false)
	}
	claims("old", time.Millisecond, true)
	s.eventually("the lease has run out", func() bool {
		keys, _ := s.Due(s.ctx, "q")
		return len(keys) > 0
	})
	claims("old", long, true)
	due()
}

func keepsWakeDuringClaim(s subject) {
	s.wake("k", 0)
	claim := s.claims("k", long)
	s.wake("k", -time.Hour)
	s.wake("behind", 0)
	s.claims("behind", long)
	s.claims("", long)
	s.is(nil, s.Finish(s.ctx, claim, time.Now().Add(time.Hour)))
	s.is(nil, s.Finish(s.ctx, s.claims("k", long), time.Time{}))
	s.waits()
}

func finishWakesAgain(s subject) {
	s.wake("k", 0)
	s.is(nil, s.Finish(s.ctx, s.claims("k", long), time.Now().Add(-time.Second)))
	claim := s.claims("k", long)
	s.is(nil, s.Finish(s.ctx, claim, time.Now().Add(time.Hour)))
	s.is(store.ErrClaimLost, s.Finish(s.ctx, claim, time.Now()))
	s.claims("", long)
	s.waits("k")
}

func lapsedClaimPassesOn(s subject) {
	s.wake("k", 0)
	first := s.claims("k", lapsed)
	s.waits("k")
	s.wake("newer", 0)
	s.wake("k", time.Hour)
	second := s.claims("k", long)
	s.is(store.ErrClaimLost, s.Extend(s.ctx, first, long))
	s.is(store.ErrClaimLost, s.Finish(s.ctx, first, time.Time{}))
	s.is(nil, s.Finish(s.ctx, second, time.Time{}))
	s.waits("k", "newer")
}

func lapsedClaimGoesOn(s subject) {
	s.wake("k", 0)
	s.is(nil, s.Extend(s.ctx, s.claims("k", lapsed), long))
	s.claims("", long)
	s.waits()
}

func comesDueByTheClock(s subject) {
	s.wake("leased", 0)
	s.claims("leased", 10*time.Millisecond)
	s.wake("woken", 10*time.Millisecond)
	time.Sleep(30 * time.Millisecond)
	s.claims("leased", long)
	s.claims("woken", long)
}

func claimsAreExclusive(s subject) {
	const keys = 20
	for i := range keys {
		s.wake(strconv.Itoa(i), 0)
	}
	claimed := make([]string, 2*keys)
	var workers sync.WaitGroup
	for i := range claimed {
		workers.Go(func() {
			claim, _, err := s.Claim(s.ctx, "q", long)
			s.is(nil, err)
			claimed[i] = claim.Key
		})
	}
	workers.Wait()
	if slices.Sort(claimed); claimed[keys-1] != "" || len(slices.Compact(slices.Clone(claimed))) != keys+1 {
		s.t.Errorf("claimed %q, want each of %d keys once", claimed, keys)
	}
}

func refusesBadCalls(s subject) {
	if s.Commit(s.ctx, store.Change{Put: map[string][]byte{"k": nil}, Wake: []store.Wake{{Queue: "q"}}}) == nil {
		s.t.Error("an empty key was woken")
	}
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	s.is(context.Canceled, s.Commit(ended, store.Change{Put: map[string][]byte{"k": nil}}))
	s.is(nil, s.Ping(s.ctx))
	s.lists("")
}
