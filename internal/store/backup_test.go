package store_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

func (s subject) backup() []byte {
	var backup bytes.Buffer
	s.is(nil, store.Backup(s.ctx, s.Store, &backup))
	return backup.Bytes()
}

func restore(t testing.TB, path string, backup []byte, amendment error) (store.Restored, error) {
	t.Helper()
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Write(backup); err != nil {
		t.Fatal(err)
	}
	return store.Restore(t.Context(), path, file, func(ctx context.Context, s store.Store) error {
		return errors.Join(s.Commit(ctx, putting("amended", nil)), amendment)
	})
}

// restored returns a new embedded store that is made from a backup of s.
func (s subject) restored() subject {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "store.db")
	_, err := restore(s.t, path, s.backup(), nil)
	s.is(nil, err)
	return openEmbedded(s.t, path)
}

func backsUp(s subject) {
	s.put("a\xff", "\x00\xff")
	s.put("empty", "")
	s.wake("claimed", 0)
	s.claims("claimed", long)
	s.wake("claimed", time.Hour)
	s.wake("overdue", -time.Hour)
	s.wake("later", time.Hour)
	s.commit(store.Change{Wake: []store.Wake{{Queue: "another queue", Key: "k"}}})

	restored := s.restored()
	restored.lists("", "amended", "a\xff", "empty")
	if got := string(restored.get("a\xff").Value); got != "\x00\xff" {
		s.t.Errorf("the value is %q", got)
	}
	for _, key := range []string{"overdue", "claimed", ""} {
		restored.claims(key, long)
	}
	restored.waits("later")
	if keys, err := restored.Waiting(s.ctx, "another queue"); err != nil || len(keys) != 1 {
		s.t.Errorf("the other queue has %q, %v", keys, err)
	}
}

// Each commit changes records at both ends of a store that takes several calls to read.
func backsUpOneMoment(s subject) {
	filler := store.Change{Put: map[string][]byte{}}
	for i := range 500 {
		filler.Put["m/"+strconv.Itoa(i)] = nil
	}
	s.commit(filler)
	step := func(i int) {
		n := strconv.Itoa(i)
		s.commit(store.Change{
			Put:    map[string][]byte{"first": []byte(n), "b/" + n: nil, "z": []byte(n)},
			Delete: []string{"b/" + strconv.Itoa(i-1)},
			Wake:   []store.Wake{{Queue: "q", Key: n}},
		})
	}
	step(1)
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 2; !done.Load(); i++ {
			step(i)
		}
	})
	restored := s.restored()
	done.Store(true)
	writer.Wait()

	steps := string(restored.get("z").Value)
	restored.lists("b/", "b/"+steps)
	woken, err := restored.Waiting(s.ctx, "q")
	first := string(restored.get("first").Value)
	if err != nil || first != steps || strconv.Itoa(len(woken)) != steps {
		s.t.Errorf("the backup has steps %s and %s, and %d wake-ups: %v", first, steps, len(woken), err)
	}
}

func TestABackupFindsTheQueuesOfTheFirstRelease(t *testing.T) {
	server := redis.Start(t)
	s := openRedis(t, server.URL())
	s.put("run/gitea:1:1:1", `{"format":1,"record":{"host":"HOST"}}`)
	queues := []string{"effects", "orphans-HOST"}
	for _, queue := range queues {
		server.Do("ZADD", "planwarden:queue:"+queue+":due", time.Now().UnixMicro(), "k")
	}
	restored := s.restored()
	for _, queue := range queues {
		if keys, err := restored.Waiting(s.ctx, queue); err != nil || len(keys) != 1 {
			t.Errorf("the queue %s has %q, %v", queue, keys, err)
		}
	}

	server.Stop()
	var written bytes.Buffer
	if err := store.Backup(s.ctx, s.Store, &written); err == nil || written.Len() > 0 {
		t.Errorf("with Redis down, Backup wrote %d bytes: %v", written.Len(), err)
	}
}

func TestRestoreBringsBackRecordsAndWakeUps(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s, large := openEmbedded(t, path), strings.Repeat("x", 5<<20)
	s.put("a\xff", "\x00\xff")
	s.put("empty", "")
	s.put("large", large)
	s.put("last", "v")
	s.wake("claimed", 0)
	s.claims("claimed", long)
	s.wake("later", time.Hour)
	backup := s.backup()
	s.put("newer", "v")

	_, err := restore(t, path, backup, nil)
	s.is(store.ErrInUse, err)
	s.is(nil, s.Close())
	done, err := restore(t, path, backup, nil)
	if err != nil || done.Records != 4 || done.Taken.IsZero() {
		t.Fatalf("Restore = %+v, %v", done, err)
	}
	s = openEmbedded(t, path)
	s.lists("", "amended", "a\xff", "empty", "large", "last")
	if string(s.get("a\xff").Value) != "\x00\xff" || string(s.get("large").Value) != large {
		t.Error("a value changed")
	}
	s.claims("claimed", long)
	s.claims("", long)
	s.waits("later")
	openEmbedded(t, done.Former).lists("n", "newer")
}

func TestRestoreReplacesADamagedOrMissingStore(t *testing.T) {
	s := openEmbedded(t, filepath.Join(t.TempDir(), "store.db"))
	s.put("k", "v")
	damaged, missing := filepath.Join(t.TempDir(), "store.db"), filepath.Join(t.TempDir(), "new", "store.db")
	s.is(nil, os.WriteFile(damaged, bytes.Repeat([]byte("junk"), 1<<14), 0o600))
	_, err := store.OpenEmbedded(damaged)
	s.fails(err, "planwarden restore")
	for _, path := range []string{damaged, missing} {
		if done, err := restore(t, path, s.backup(), nil); err != nil || (done.Former == "") != (path == missing) {
			t.Fatalf("Restore = %+v, %v", done, err)
		}
		openEmbedded(t, path).lists("k", "k")
	}
}

func TestAFailedRestoreChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s := openEmbedded(t, path)
	good := s.backup()
	s.put("k", "v")
	s.is(nil, s.Close())
	flipped := bytes.Clone(good)
	flipped[30] ^= 1
	for _, c := range []struct {
		backup []byte
		want   string
	}{
		{nil, "not a file that"},
		{[]byte("forges: {}\n"), "not a file that"},
		{good[:25], "cut short"},
		{good[:len(good)-1], "cut short"},
		{flipped, "damaged"},
		{bytes.Replace(good, []byte("backup 1"), []byte("backup 2"), 1), "format 2"},
		{good, "cannot amend"},
	} {
		_, err := restore(t, path, c.backup, errors.New("cannot amend"))
		s.fails(err, c.want)
	}
	if left, err := os.ReadDir(filepath.Dir(path)); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
	openEmbedded(t, path).lists("", "k")
}
