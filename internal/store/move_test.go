package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// fileWith returns the path of a closed embedded store that fill has filled.
func fileWith(t *testing.T, fill func(subject)) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.db")
	s := openEmbedded(t, path)
	fill(s)
	s.is(nil, s.Close())
	return path
}

func (s subject) move(path string) (store.Moved, error) {
	return store.MoveToRedis(s.ctx, path, s.Store)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestMoveTakesRecordsAndWakeUpsOnce(t *testing.T) {
	path := fileWith(t, func(s subject) {
		s.put("a\xff", "\x00\xff")
		s.put("empty", "")
		s.wake("claimed", 0)
		s.claims("claimed", long)
		s.wake("later", time.Hour)
	})
	s := openRedis(t, leastUser(t, redis.Start(t)))
	moved, err := s.move(path)
	if err != nil || moved.Records != 2 || exists(path) {
		t.Fatalf("MoveToRedis = %+v, %v; the file exists: %v", moved, err, exists(path))
	}
	s.lists("", "a\xff", "empty")
	if got := string(s.get("a\xff").Value); got != "\x00\xff" {
		t.Errorf("the value is %q", got)
	}
	s.claims("claimed", long)
	s.claims("", long)
	s.waits("later")
	if again, err := s.move(path); err != nil || again != (store.Moved{}) || exists(path) {
		t.Errorf("with no file, MoveToRedis = %+v, %v", again, err)
	}

	// A crash just before the renaming leaves the file, while other instances go on.
	s.is(nil, os.Rename(moved.KeptAs, path))
	s.commit(store.Change{Delete: []string{"empty"}})
	moved, err = s.move(path)
	if err != nil || exists(path) {
		t.Fatalf("MoveToRedis = %+v, %v; the file exists: %v", moved, err, exists(path))
	}
	s.lists("", "a\xff")
	openEmbedded(t, moved.KeptAs).lists("", "a\xff", "empty")
}

func TestMoveLeavesARedisWithRecordsAlone(t *testing.T) {
	s := openRedis(t, redis.Start(t).URL())
	good := fileWith(t, func(s subject) { s.put("file", "v") })
	damaged := filepath.Join(t.TempDir(), "store.db")
	s.is(nil, os.WriteFile(damaged, bytes.Repeat([]byte("junk"), 1<<14), 0o600))
	_, err := s.move(damaged)
	s.fails(err, "is damaged")

	s.put("redis", "v")
	for _, path := range []string{good, damaged} {
		_, err := s.move(path)
		s.is(store.ErrNotEmpty, err)
	}
	s.lists("", "redis")
	openEmbedded(t, good).lists("", "file")
}

func TestAHalfMovedRedisServesNobody(t *testing.T) {
	path := fileWith(t, func(s subject) {
		for i := range 6 {
			s.put(strconv.Itoa(i), strings.Repeat("x", 4<<20))
		}
		s.wake("k", 0)
	})
	server := redis.Start(t, "--maxmemory", "22mb")
	s, other := openRedis(t, server.URL()), openRedis(t, server.URL())
	_, err := s.move(path)
	s.is(store.ErrMoveInterrupted, err)
	s.fails(err, "raise maxmemory")
	if copied := server.Do("ZCARD", "planwarden:index"); copied == "0" || copied == "6" {
		t.Fatalf("%s of 6 records were copied, want some", copied)
	}
	server.Do("CONFIG", "SET", "maxmemory", 0)

	_, getErr := other.Get(s.ctx, "5")
	_, listErr := other.List(s.ctx, "")
	_, _, claimErr := other.Claim(s.ctx, "q", long)
	_, waitingErr := other.Waiting(s.ctx, "q")
	_, moveErr := other.move(fileWith(t, func(s subject) { s.put("another", "store") }))
	for _, err := range []error{
		getErr, listErr, claimErr, waitingErr, moveErr,
		other.Ping(s.ctx), other.Commit(s.ctx, putting("k", nil)), store.Backup(s.ctx, other.Store, nil),
	} {
		s.fails(err, "only partly moved")
	}
	if facts, err := store.InspectRedis(s.ctx, server.URL()); err != nil || !facts.HalfMoved || facts.Empty {
		t.Errorf("InspectRedis = %v, %v, %v", facts.HalfMoved, facts.Empty, err)
	}

	_, err = s.move(path)
	s.is(nil, err)
	other.lists("", "0", "1", "2", "3", "4", "5")
	other.claims("k", long)
}

func TestOfSeveralMovesAtOnceOneWins(t *testing.T) {
	server := redis.Start(t)
	paths := map[string]string{}
	for _, name := range []string{"a", "b", "c"} {
		paths[name] = fileWith(t, func(s subject) {
			s.put(name+"1", "v")
			s.put(name+"2", "v")
		})
	}
	var movers sync.WaitGroup
	for _, path := range paths {
		s := openRedis(t, server.URL())
		movers.Go(func() {
			_, err := s.move(path)
			for errors.Is(err, store.ErrMoveInterrupted) && s.ctx.Err() == nil {
				_, err = s.move(path)
			}
			if exists(path) {
				s.is(store.ErrNotEmpty, err)
			}
		})
	}
	movers.Wait()
	var winners []string
	for name, path := range paths {
		if !exists(path) {
			winners = append(winners, name)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("the stores %q were moved, want one", winners)
	}
	openRedis(t, server.URL()).lists("", winners[0]+"1", winners[0]+"2")
}
