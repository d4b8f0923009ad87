package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// storeCommand runs backup or restore on a file, and fails unless it has the exit code and says the words.
func (s *service) storeCommand(name, file string, code int, words ...string) {
	s.t.Helper()
	cmd := s.command(name, file)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		s.t.Fatalf("%s: exit code %d, want %d:\n%s", name, got, code, out)
	}
	wantAll(s.t, string(out), words...)
}

func TestAnOldBackupAppliesNothingAgain(t *testing.T) {
	t.Parallel()
	l, backup := newLatch(t), filepath.Join(t.TempDir(), "backup")
	w := newWorld(t, setup{roots: []string{"web", "dns"}, embedded: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	running := r.say(testbed.Operator, "/apply")
	l.reached()
	waiting := r.say(testbed.Operator, "/apply")
	r.reply(waiting, "waiting")
	w.service.storeCommand("backup", backup, 0, "secret.key")
	w.service.storeCommand("restore", backup, 1, "stop the service first")

	l.open()
	r.outcome(running, "Applied")
	r.outcome(waiting, "nothing to apply")
	later := w.open(testbed.Files{"dns/main.tf": vm("dns01", "1", "a", l.script())})
	later.planned()
	later.applied("/apply")
	later.status("apply", "success")
	w.service.stop()

	// With no state, the old commands would have something to apply.
	w.states.Forget("dns")
	w.service.storeCommand("restore", backup, 0, "planwarden.db.before-")
	w.service.start()
	r.reply(running, "unknown")
	r.await(fmt.Sprint("dropped:", waiting), "a word on the dropped command",
		func(body string) bool { return holds(body, "restored from a backup") })
	r.reply(waiting, "nothing to apply")
	later.status("apply", "pending")
	later.summary("**Next:** `/apply`")
	if l.runs() != 2 {
		t.Fatalf("two applies ran their script %d times", l.runs())
	}
	later.applied("/apply")
}

func TestAPlanOutlivesARestoreAndANewKey(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}, embedded: true})
	backup, key := filepath.Join(t.TempDir(), "backup"), filepath.Join(w.service.dataDir(), "secret.key")
	w.service.storeCommand("backup", backup, 1, "there is no store")
	w.service.start()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	w.service.stop()

	w.service.storeCommand("backup", key, 1, "is not a backup")
	w.service.storeCommand("backup", backup, 0)
	generated, err := os.ReadFile(key)
	must(t, err)
	must(t, os.RemoveAll(w.service.dataDir()))
	w.service.storeCommand("restore", backup, 0, "secret.key back")
	must(t, os.WriteFile(key+".old", generated, 0o600))
	w.service.start()
	r.applied("/apply")
}

func TestServeRefusesAnUnsafeRedis(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{})
	refused := func(words ...string) {
		t.Helper()
		exits(t, w.inFolder("", "", "serve"), 1, words...)
		exits(t, w.inFolder("", "", "doctor"), 1, words...)
	}
	w.redis.Do("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
	refused("maxmemory-policy allkeys-lru", "noeviction")
	w.redis.Do("CONFIG", "SET", "maxmemory", 0, "requirepass", "")
	refused("without a password", "requirepass")
}

func TestTheEmbeddedStoreMovesToRedis(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	exits(t, w.inFolder("", "", "freeze", "set", "infra/**", "--reason", "Storage migration", "--until", "4h"), 0)
	w.service.stop()

	backup, file := filepath.Join(t.TempDir(), "backup"), filepath.Join(w.service.dataDir(), "planwarden.db")
	w.redis = redis.Start(t)
	w.service.configure(w.config())
	w.service.storeCommand("backup", backup, 1, "no records in Redis")
	w.service.start()
	r.refused("/apply", "Storage migration")
	w.service.storeCommand("backup", backup, 0)
	exits(t, w.inFolder("", "", "freeze", "lift", "infra/**"), 0)
	r.applied("/apply")
	w.service.stop()
	if _, err := os.Stat(file); err == nil {
		t.Error("the file was not renamed")
	}

	w.service.storeCommand("restore", backup, 1, "empty database")
	w.redis.Do("FLUSHALL")
	w.service.storeCommand("restore", backup, 0, "move to Redis")
	w.redis.Do("ZADD", "planwarden:index", 0, "other")
	w.redis.Do("HSET", "planwarden:record:other", "version", 1, "value", "")
	w.service.start()
	wantAll(t, w.service.log(), "NOT moved to Redis", "empty database")
	w.service.stop()

	w.redis.Do("FLUSHALL")
	w.service.start()
	wantAll(t, exits(t, w.inFolder("", "", "freeze"), 0), "Storage migration")
}

// smallDisk mounts a tmpfs at dir, or skips the test.
func smallDisk(t *testing.T, dir string) {
	must(t, os.MkdirAll(dir, 0o700))
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs",
		dir).CombinedOutput(); err != nil {
		t.Skipf("no tmpfs can be mounted here: %v: %s", err, out)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", "--lazy", dir).Run()) })
}

func TestWorkGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}, embedded: true})
	smallDisk(t, w.service.dataDir())
	w.service.start()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r.planned()
	r.status("apply", "pending")

	filler := filepath.Join(w.service.dataDir(), "filler")
	if os.WriteFile(filler, bytes.Repeat([]byte{1}, 9<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	// The store has some room of its own.
	for comment := int64(noComment); r.deliverEdit(comment) != http.StatusServiceUnavailable; comment++ {
		if comment > noComment+20_000 {
			t.Fatal("every delivery was accepted")
		}
	}
	wantNone(t, w.service.awaitReadiness(http.StatusServiceUnavailable, "no space left on device"), w.service.dataDir())
	help := r.say(testbed.Operator, "/help")

	must(t, os.Remove(filler))
	w.service.awaitReadiness(http.StatusOK)
	r.reply(help, "/apply")
	r.planned("1 to add")
	r.applied("/apply")
	w.wantLive("web", "web01=1")
}
