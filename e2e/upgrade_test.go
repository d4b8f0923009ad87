package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestUpgradeOfTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	s := newOldSite(t, setup{embedded: true})
	s.service.kill()
	s.startNewRelease()
	s.wantApplyFollowed()
	s.wantAllCarriedOver()
	s.service.stop()

	s.service.program = oldProgram(t)
	s.wantWayBack(s.migrationBackup())
}

func TestUpgradeOfRedisThatIsKilledHalfway(t *testing.T) {
	t.Parallel()
	s := newOldSite(t, setup{})
	s.service.kill()

	// The requests are rewritten by then, and the locks and runs are not.
	proxy, stalled := stallingProxy(t, s.redis.Addr(), `{"format":2,"record":{"state":"applying"`)
	s.service.program = ""
	s.service.configure(strings.Replace(s.config(), s.redis.Addr(), proxy, 1))
	s.service.start()
	select {
	case <-stalled:
	case <-time.After(deadline):
		t.Fatal("the migration never came to the locks")
	}
	s.service.kill()
	wantAll(t, s.stored("request/"), `{"format":2,`)
	wantAll(t, s.stored("run/"), `{"format":1,`)
	backup := contentOf(s.migrationBackup())

	s.service.configure(s.config())
	s.startNewRelease()
	s.wantApplyFollowed()
	s.wantAllCarriedOver()
	s.service.stop()
	if contentOf(s.migrationBackup()) != backup {
		t.Fatal("the second start replaced the backup with one of a half-migrated store")
	}

	// The old release restores only into an embedded store.
	s.redis = nil
	s.setup.top = "secret_key: " + secretKey
	s.service.configure(s.config())
	s.service.program = oldProgram(t)
	s.wantWayBack(s.migrationBackup())
}

func TestUpgradeFromABackupOfTheOldRelease(t *testing.T) {
	t.Parallel()
	s := newOldSite(t, setup{embedded: true, top: "secret_key: " + secretKey})
	backup := filepath.Join(t.TempDir(), "backup")
	s.service.storeCommand("backup", backup, 0)
	s.service.kill()

	// The backup is all that the new machine has.
	s.service = newService(t)
	s.service.configure(s.config())
	s.listen()
	s.service.storeCommand("restore", backup, 0)
	s.startNewRelease()
	s.running.reply(s.runningApply, "The outcome of the apply is unknown")
	s.running.refused("/apply", "may still be running")
	s.wantAllCarriedOver()
	if s.latch.runs() != 1 {
		t.Fatalf("the apply ran %d times", s.latch.runs())
	}
}

func TestUpgradeOfOneReplicaAtATime(t *testing.T) {
	t.Parallel()
	s := newOldSite(t, setup{})
	rival := s.open(testbed.Files{"held/rival.tf": vm("rival", "1", "a")})
	s.endOutages()
	rival.summary("stale: held by")
	rival.approve(testbed.Reviewer)

	old := s.service
	s.service = s.startReplica(s.config())
	upgraded := s.service
	s.listen()
	s.run([]string{"freeze", "lift", "infra/**"})
	s.held.reply(s.held.say(testbed.Operator, "/help"), "/apply")
	// A claim of the old replica would have run out by now.
	time.Sleep(6 * time.Second)
	wantNone(t, s.running.reply(s.runningApply), "unknown")

	// Left alone with the migrated store, the old replica applies nothing: no free root, and no held one.
	upgraded.stop()
	s.service = old
	s.listen()
	logged := len(old.log())
	forFree := s.approved.say(testbed.Operator, "/apply")
	forHeld := rival.say(testbed.Operator, "/apply")
	eventually(t, "the old replica to refuse the records", func() bool {
		return holds(old.log()[logged:], "it has format 2", "upgrade planwarden")
	})
	s.latch.open()
	eventually(t, "the engine to end", func() bool {
		return len(s.live("running")) == 1 && !s.states.Locked("running")
	})
	time.Sleep(3 * time.Second)
	s.wantLive("approved")
	s.wantLive("held", "web01=1")

	upgraded.start()
	s.approved.outcome(forFree, "Applied")
	rival.outcome(forHeld, "was refused", "is held by")
	old.stop()
	s.startNewRelease()
	s.wantApplyFollowed()
	s.wantLive("approved", "web03="+oldValue)
	s.wantLive("held", "web01=1")
}

// startNewRelease starts the built binary in place of the old release.
func (s *oldSite) startNewRelease() {
	s.endOutages()
	s.service.program = ""
	s.service.start()
}

func (s *oldSite) migrationBackup() string {
	path := filepath.Join(s.service.dataDir(), "before-format-2.backup")
	_, err := os.Stat(path)
	must(s.t, err)
	return path
}

// wantApplyFollowed lets the old release's apply end, and fails unless its true outcome is the only one told.
func (s *oldSite) wantApplyFollowed() {
	s.t.Helper()
	s.latch.open()
	s.running.outcome(s.runningApply, "✅ Applied")
	s.running.outcome(s.queuedApply, "was refused")
	s.running.status("apply", "success")
	s.wantLive("running", "web04=1")
	s.heard("Applied", "running")
	for _, message := range s.chat.Messages() {
		wantNone(s.t, message.Text, "unknown")
	}
	if s.latch.runs() != 1 {
		s.t.Fatalf("the apply ran %d times", s.latch.runs())
	}
}

// wantAllCarriedOver takes up the rest of the old release's unfinished business.
func (s *oldSite) wantAllCarriedOver() {
	s.t.Helper()
	// What was owed is delivered, in the old release's words.
	s.approved.outcome(s.unanswered, "was refused", oldFreeze)
	s.heard("The apply failed", "unticketed")
	wantNone(s.t, s.unticketed.reply(s.unticketedApply, "I-000002"), "could not be opened")
	wantAll(s.t, s.itop.Tickets()[1].Description, "db02")

	wantAll(s.t, s.oldAudit, oldRefusal)
	entries := strings.Split(s.oldAudit, "\n")
	s.run([]string{"audit", "--format", "csv"}, entries...)
	s.run([]string{"audit", "--format", "csv", "--repo", s.repo.Path()}, oldRefusal)

	// The approval still counts, and what it approved is the plan that the old release sealed.
	wantNone(s.t, s.approved.refused("/apply", oldFreeze), "approval")
	s.run([]string{"freeze", "lift", "infra/**"})
	s.approved.applied("/apply")
	s.wantLive("approved", "web03="+oldValue)

	s.wantHoldsCarriedOver()

	s.ticketed.summary("db01 is missing", "I-000001")
	s.ticketed.push(testbed.Files{"ticketed/main.tf": vm("db01", "1", "fixed")})
	confirm := confirmationOf.FindString(s.ticketed.planned(`"fixed"`, "--confirm"))
	s.ticketed.approve(testbed.Reviewer)
	s.ticketed.applied(confirm)
	wantAll(s.t, s.logOf(0, 1)[0], "Applied")
	s.wantTickets(2)
	wantNone(s.t, s.service.log(), "damaged", "lost records", "panic")
}

func (s *oldSite) wantHoldsCarriedOver() {
	s.t.Helper()
	forHeld := s.open(testbed.Files{"held/rival.tf": vm("rival", "1", "a")})
	forUnsaved := s.open(testbed.Files{"unsaved/rival.tf": vm("rival", "1", "a")})
	forHeld.summary("stale: held by")
	forHeld.refused("/apply", "is held by", fmt.Sprintf("/%d)", s.held.number), "not merged yet")
	s.held.merge()
	wantNone(s.t, forHeld.planned("Nothing is lost: 1 to add"), "stale")

	// The hold on an unsaved state outlasts its request.
	forUnsaved.summary("held by")
	s.repo.Close(testbed.Author, s.unsaved.number)
	s.unsaved.refused("/apply", "is closed")
	forUnsaved.refused("/apply", "could not save its state")
}

// wantWayBack fails unless the old release restores a backup, and then has what it had before the upgrade.
func (s *oldSite) wantWayBack(backup string) {
	s.t.Helper()
	s.service.storeCommand("restore", backup, 0)
	logged := len(s.service.log())
	s.service.start()
	s.run([]string{"freeze"}, oldFreeze)
	s.run([]string{"locks"}, "unsaved")
	s.run([]string{"audit", "--format", "csv"}, strings.Split(s.oldAudit, "\n")...)
	s.approved.reply(s.approved.say(testbed.Operator, "/help"), "/apply")
	wantNone(s.t, s.service.log()[logged:], "upgrade planwarden")
}

// stallingProxy forwards connections to a server, until a client sends a text. That is never passed on.
func stallingProxy(t *testing.T, server, text string) (address string, stalled <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	seen := make(chan struct{})
	stall := sync.OnceFunc(func() { close(seen) })
	forward := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		go func() { _, _ = io.Copy(client, upstream) }()
		var sent []byte
		for chunk := make([]byte, 64<<10); ; {
			n, err := client.Read(chunk)
			sent = append(sent, chunk[:n]...)
			if bytes.Contains(sent, []byte(text)) {
				stall()
			} else {
				_, _ = upstream.Write(chunk[:n])
			}
			if err != nil {
				return
			}
		}
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(client)
		}
	}()
	return listener.Addr().String(), seen
}
