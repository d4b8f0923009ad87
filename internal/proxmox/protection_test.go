package proxmox_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// vault is a cluster with the VM 100 and the backup storage "store".
type vault struct {
	t *testing.T
	*fake.Server
	client *proxmox.Client
}

func newVault(t *testing.T, storage fake.Storage) vault {
	pve := fake.New(t, "9.0.3")
	storage.Name, storage.Content = "store", "backup"
	pve.AddStorage(storage)
	pve.Put(fake.Guest{VMID: 100, Pool: "terraform"})
	return vault{t, pve, connectToAll(t, pve, everywhere)}
}

// try backs the VM up, and returns the archive or why there is none.
func (v vault) try(needed ...string) (archive, cause string) {
	v.t.Helper()
	ctx := v.t.Context()
	b, prepareErr := v.client.Prepare(ctx, cluster.Guest{VMID: 100, Kind: plan.VM, Node: "pve01"}, "store", "MARK")
	_, roomErr := v.client.MakeRoom(ctx, b, needed)
	task, err := v.client.Start(ctx, b, "before a test")
	b.Task = task
	var progress proxmox.Progress
	for err == nil && !progress.Ended {
		progress, err = v.client.Progress(ctx, b)
	}
	if err == nil && progress.Succeeded() {
		archive, err = v.client.Archive(ctx, b, progress)
	}
	if err := cmp.Or(prepareErr, roomErr, err); err != nil {
		v.t.Fatal(err)
	}
	return archive, progress.Cause()
}

func (v vault) backUp(needed ...string) string {
	v.t.Helper()
	archive, cause := v.try(needed...)
	if archive == "" {
		v.t.Fatal(cause)
	}
	return archive
}

// byHand adds an archive that a person has protected.
func (v vault) byHand(age time.Duration, notes string) string {
	id := v.AddArchive("store", 100, age)
	v.Protect(id, notes)
	return id
}

// expire lifts what is not needed, as if every archive were old enough.
func (v vault) expire(needed ...string) []string {
	v.t.Helper()
	lifted, err := v.client.LiftExpired(v.t.Context(), "store", time.Now().Add(time.Hour), needed)
	if err != nil {
		v.t.Fatal(err)
	}
	return lifted
}

func (v vault) wantProtected(ids ...string) {
	v.t.Helper()
	if got := v.Protected(100); !slices.Equal(got, ids) {
		v.t.Errorf("protected are %q, want %q", got, ids)
	}
	if slices.ContainsFunc(v.Calls(), func(call string) bool { return strings.HasPrefix(call, "DELETE") }) {
		v.t.Errorf("something was deleted: %q", v.Calls())
	}
}

func TestABackupFitsAFullRetentionAndSurvivesTheNight(t *testing.T) {
	v := newVault(t, fake.Storage{KeepDaily: 2})
	older := []string{v.AddArchive("store", 100, 48*time.Hour), v.AddArchive("store", 100, 24*time.Hour)}
	archive := v.backUp()
	if got := v.Archives(100); !slices.Equal(got, append(older, archive)) {
		t.Errorf("the storage has %q", got)
	}
	v.RunNightlyJob("store", 100)
	v.wantProtected(archive)
}

func TestAtTheCapTheOldestThatIsNotNeededIsLifted(t *testing.T) {
	v := newVault(t, fake.Storage{})
	theirs := v.byHand(time.Hour, "before the upgrade")
	needed, oldest, third, fourth := v.backUp(), v.backUp(), v.backUp(), v.backUp()
	v.wantProtected(theirs, needed, oldest, third, fourth)
	newest := v.backUp(needed)
	v.wantProtected(theirs, needed, third, fourth, newest)
	if !slices.Contains(v.Archives(100), oldest) {
		t.Errorf("%s is gone", oldest)
	}
}

func TestTheStoragesOwnCapCounts(t *testing.T) {
	low := newVault(t, fake.Storage{MaxProtected: 1})
	low.backUp()
	low.wantProtected(low.backUp())

	high := newVault(t, fake.Storage{MaxProtected: 6})
	var all []string
	for range 6 {
		all = append(all, high.backUp())
	}
	high.wantProtected(all...)
}

func TestNothingIsLiftedWhereThatMakesNoRoom(t *testing.T) {
	v := newVault(t, fake.Storage{MaxProtected: 2})
	needed, spare := v.backUp(), v.backUp()
	theirs := v.byHand(time.Hour, "")
	if archive, cause := v.try(needed); archive != "" || !strings.Contains(cause, "protected backups") {
		t.Errorf("got %q, %q", archive, cause)
	}
	v.wantProtected(needed, spare, theirs)
}

func TestOnlyOurOwnProtectionExpires(t *testing.T) {
	v := newVault(t, fake.Storage{MaxProtected: 9})
	kept := []string{
		v.byHand(4*time.Hour, "before the upgrade"),
		v.byHand(3*time.Hour, "planwarden MARK: an earlier release made it, and a person protected it"),
		v.byHand(2*time.Hour, "planwarden MARK: before a test - protected for a time by pw@pve!backup2"),
		v.backUp(),
		v.backUp(),
	}
	spare := v.backUp()
	lifted, err := v.client.LiftExpired(t.Context(), "store", time.Now().Add(-time.Minute), nil)
	if len(lifted) > 0 || err != nil {
		t.Errorf("before their time, lifted %q: %v", lifted, err)
	}

	v.Remove(100)
	v.SetNode("pve01", fake.Crashed)
	if lifted := v.expire(kept[3], strings.Replace(kept[4], "-100-", "-"+redact.Mask+"-", 1)); len(lifted) != 1 {
		t.Errorf("lifted %q", lifted)
	}
	v.wantProtected(kept...)

	// A person protects it again, and leaves its notes as they are.
	v.Protect(spare, v.Notes(spare))
	v.expire()
	v.wantProtected(kept[0], kept[1], kept[2], spare)
}

func TestProtectionExpiresOnEachNodesOwnStorage(t *testing.T) {
	v := newVault(t, fake.Storage{Node: "pve01"})
	v.AddStorage(fake.Storage{Name: "store", Node: "pve02", Content: "backup"})
	first := v.backUp()
	v.Put(fake.Guest{VMID: 100, Node: "pve02"})
	second := v.byHand(time.Hour, v.Notes(first))
	if lifted := v.expire(); !slices.Equal(lifted, []string{first, second}) {
		t.Errorf("lifted %q", lifted)
	}
}
