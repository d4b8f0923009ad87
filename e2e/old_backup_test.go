package e2e

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/migrate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed"
)

// oldBackup is a backup of an oldSite, as the binary of oldRelease wrote it. Its secret_key is secretKey.
// Every later release must open it, so it is never made again to fix a test. This command made it:
//
//	go test ./e2e -run TestWriteOldBackup -write-old-backup
const oldBackup = "testdata/" + oldRelease + ".backup"

var writeOldBackup = flag.Bool("write-old-backup", false, "let TestWriteOldBackup replace "+oldBackup)

func TestWriteOldBackup(t *testing.T) {
	if !*writeOldBackup {
		t.Skip("it needs -write-old-backup")
	}
	// Records name the engine, its configuration and data_dir, so those are in the same place on any machine.
	const dir = "/tmp/planwarden-fixture"
	must(t, os.Mkdir(dir, 0o700))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.WriteFile(dir+"/tofu", []byte(contentOf(testbed.Tool(t, "tofu"))), 0o700))
	must(t, os.WriteFile(dir+"/tofurc", nil, 0o600))
	t.Setenv("TF_CLI_CONFIG_FILE", dir+"/tofurc")

	s := quietOldSite(t, setup{embedded: true, top: "engines: [{path: tofu}]\nsecret_key: " + secretKey})
	s.service.dir = dir
	s.service.configure(s.config())
	s.play()
	s.service.storeCommand("backup", oldBackup, 0)
	s.service.kill()
}

func TestTheOldReleasesBackupOpensWhole(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{embedded: true, top: "secret_key: " + secretKey})
	w.service.storeCommand("restore", oldBackup, 0)
	restored, err := store.OpenEmbedded(filepath.Join(w.service.dataDir(), "planwarden.db"))
	must(t, err)
	defer func() { must(t, restored.Close()) }()

	now := contentsOf(t, restored)
	for key := range contentsOf(t, openOldBackup(t)) {
		if now[key] == "" {
			t.Errorf("the record %s is gone", key)
		}
	}
	wantOldHolds(t, restored)
	wantOldPlan(t, restored)
	wantOldDebts(t, restored)

	freezes, err := record.View(t.Context(), restored, (*record.Tx).Freezes)
	must(t, err)
	if len(*freezes) != 1 || (*freezes)[0].Reason != oldFreeze {
		t.Errorf("the freezes are %+v", *freezes)
	}
	wantOne(t, restored, record.AuditPrefix, "the old refusal", func(a *record.Audit) bool {
		return strings.Contains(a.Detail, oldRefusal)
	})
	wantOne(t, restored, record.RunPrefix, "the old refusal", func(r *record.Run) bool {
		return slices.ContainsFunc(r.Refusals, func(refusal record.Refusal) bool {
			return strings.Contains(refusal.Reason, oldRefusal)
		})
	})
	wantOne(t, restored, record.RunPrefix, "the apply that was running", func(r *record.Run) bool {
		return r.Step("running") != nil && r.Phase == record.Started
	})
}

func wantOldHolds(t *testing.T, s store.Store) {
	t.Helper()
	holds := map[string]record.HoldKind{}
	for _, lock := range listed[record.Lock](t, s, record.RootLockPrefix) {
		if hold := lock.Record.Hold(); hold != nil {
			holds[lock.Key[strings.LastIndex(lock.Key, ":")+1:]] = hold.Kind
		}
	}
	want := map[string]record.HoldKind{
		"held": record.HoldUnmerged, "ticketed": record.HoldUnmerged, "unticketed": record.HoldUnmerged,
		"unsaved": record.HoldUnsaved, "running": record.HoldApplying,
	}
	if diff := cmp.Diff(want, holds); diff != "" {
		t.Errorf("the holds differ (-want +got):\n%s", diff)
	}
}

// wantOldPlan fails unless the plan that waits is still its root's, and can be unsealed.
func wantOldPlan(t *testing.T, s store.Store) {
	t.Helper()
	root := wantOne(t, s, record.RequestPrefix, "the plan that waits", func(r *record.Request) bool {
		return r.Root("approved") != nil && r.Root("approved").State == record.RootPlanned && len(r.Showings) > 0
	}).Root("approved")
	box, err := seal.New(secretKey)
	must(t, err)
	unsealing, err := record.View(t.Context(), s, func(tx *record.Tx) error {
		_, err := box.Open(tx.Bundle(root.Plan), tx.Plan(root.Plan).Binding())
		return err
	})
	must(t, errors.Join(err, unsealing))
}

// wantOldDebts fails unless the open ticket is followed, and all that was undelivered is due.
func wantOldDebts(t *testing.T, s store.Store) {
	t.Helper()
	open := wantOne(t, s, record.TicketPrefix, "the open ticket", func(ticket *record.Ticket) bool {
		return ticket.Receipt.Name == "I-000001" && ticket.Open()
	})
	followed, err := s.Waiting(t.Context(), lifecycle.TicketQueue)
	must(t, err)
	if !slices.Contains(followed, record.RunKey(open.Ref, open.ID)) {
		t.Errorf("the open ticket is not among %q", followed)
	}

	due, err := s.Waiting(t.Context(), lifecycle.OutboxQueue)
	must(t, err)
	var replies, chats, tickets string
	for _, effect := range listed[record.Effect](t, s, record.EffectPrefix) {
		if !effect.Record.Pending() || !slices.Contains(due, strings.TrimPrefix(effect.Key, record.EffectPrefix)) {
			continue
		}
		switch want := effect.Record.Want; {
		case want.Reply != nil:
			replies += want.Reply.Text
		case want.Chat != nil:
			chats += string(want.Chat.News.Text)
		case want.Ticket != nil:
			tickets += string(want.Ticket.Text)
		}
	}
	wantAll(t, replies, "was refused", oldFreeze)
	wantAll(t, chats, "The apply failed", "unticketed")
	wantAll(t, tickets, "db02")
}

func TestAMigrationCanBeCutOffAtAnyCommit(t *testing.T) {
	t.Parallel()
	now := time.Now()
	run := func(s store.Store) (backups int, err error) {
		service := lifecycle.Offline(s, &config.Server{}, func() time.Time { return now })
		err = migrate.Run(t.Context(), service, func(context.Context) error {
			backups++
			for key, value := range contentsOf(t, s) {
				if strings.HasPrefix(value, `{"format":2,`) {
					t.Errorf("%s was rewritten before the backup", key)
				}
			}
			return nil
		})
		return backups, err
	}
	whole := &failingStore{Store: openOldBackup(t), failAt: -1}
	backups, err := run(whole)
	if err != nil || backups != 1 || whole.commits < 2 {
		t.Fatalf("the migration took %d backups and made %d commits: %v", backups, whole.commits, err)
	}

	for commit := 1; commit <= whole.commits; commit++ {
		s := openOldBackup(t)
		if _, err := run(&failingStore{Store: s, failAt: commit}); !errors.Is(err, errCutOff) {
			t.Fatalf("cut off at commit %d, the migration returned %v", commit, err)
		}
		_, err := run(s)
		must(t, err)
		if diff := cmp.Diff(contentsOf(t, whole), contentsOf(t, s)); diff != "" {
			t.Fatalf("cut off at commit %d, the store differs (-whole +resumed):\n%s", commit, diff)
		}
	}
}

var errCutOff = errors.New("cut off")

// failingStore counts commits from 1, and fails the one numbered failAt.
type failingStore struct {
	store.Store
	commits, failAt int
}

func (s *failingStore) Commit(ctx context.Context, change store.Change) error {
	s.commits++
	if s.commits == s.failAt {
		return errCutOff
	}
	return s.Store.Commit(ctx, change)
}

// openOldBackup returns a store with the contents of oldBackup, not migrated.
func openOldBackup(t *testing.T) store.Store {
	t.Helper()
	file, err := os.Open(oldBackup)
	must(t, err)
	defer func() { _ = file.Close() }()
	path := filepath.Join(t.TempDir(), "planwarden.db")
	_, err = store.Restore(t.Context(), path, file, func(context.Context, store.Store) error { return nil })
	must(t, err)
	s, err := store.OpenEmbedded(path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// contentsOf returns each record by its key, and the keys that wait in each queue that a migration wakes.
func contentsOf(t *testing.T, s store.Store) map[string]string {
	t.Helper()
	records, err := s.List(t.Context(), "")
	must(t, err)
	contents := map[string]string{}
	for _, r := range records {
		contents[r.Key] = string(r.Value)
	}
	queues := []string{lifecycle.ReconcileQueue, lifecycle.RunQueue, lifecycle.OutboxQueue, lifecycle.TicketQueue}
	for _, queue := range queues {
		keys, err := s.Waiting(t.Context(), queue)
		must(t, err)
		for _, key := range keys {
			contents[queue+" queue: "+key] = "waiting"
		}
	}
	return contents
}

func listed[T any](t *testing.T, s store.Store, prefix string) []record.Listed[T] {
	t.Helper()
	all, err := record.List[T](t.Context(), s, store.Span{Prefix: prefix})
	must(t, err)
	return all
}

// wantOne reads every record under a prefix, and returns the first that matches.
func wantOne[T any](t *testing.T, s store.Store, prefix, what string, matches func(*T) bool) *T {
	t.Helper()
	for _, found := range listed[T](t, s, prefix) {
		if matches(found.Record) {
			return found.Record
		}
	}
	t.Fatalf("no record under %s has %s", prefix, what)
	return nil
}
