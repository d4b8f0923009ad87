package local

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

const day = 24 * time.Hour

// protectedBackups returns a host whose cluster has the guest 100, and our protected backups of it, one for each age.
func protectedBackups(t *testing.T, ages ...time.Duration) (h *Host, pve *proxmox.Server, archives []string) {
	t.Helper()
	pve = proxmox.New(t, "9.0.3")
	pve.AddStorage(proxmox.Storage{Name: "pbs-local", Content: "backup", FreeGB: 900})
	pve.Put(proxmox.Guest{VMID: 100, Name: "web"})
	for _, age := range ages {
		archive := pve.AddArchive("pbs-local", 100, age)
		pve.Protect(archive, "planwarden MARK: a reason - protected for a time by planwarden@pve!backup")
		archives = append(archives, archive)
	}
	box, err := seal.New(strings.Repeat("k", seal.MinSecretLength))
	if err != nil {
		t.Fatal(err)
	}
	section := &config.Proxmox{
		URLs: config.Addresses{pve.URL()}, URL: pve.URL(), Token: pve.DocumentedTokens(t, proxmox.OwnRoles)["backup"],
		BackupStorage: "pbs-local", BackupTimeout: time.Minute, BackupProtection: 30 * day,
	}
	h, err = New(Options{
		Config: &config.Server{DataDir: t.TempDir(), Proxmox: section, Repos: []config.Repo{{}}},
		Client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
		Box:    box, Log: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		t.Fatal(err)
	}
	return h, pve, archives
}

func needing(archives ...string) executor.NeededArchives {
	return func(context.Context) ([]string, error) { return archives, nil }
}

func TestProtectionLastsAsLongAsAnyRepositoryAsks(t *testing.T) {
	h, pve, archives := protectedBackups(t, 90*day, 80*day, 20*day)
	cfg := h.opts.Config
	shorter := *cfg.Proxmox
	shorter.BackupProtection = day
	cfg.Repos = []config.Repo{{Proxmox: &shorter}, {Proxmox: &config.Proxmox{}}, {}}

	err := h.LiftProtection(t.Context(), needing(archives[0]))
	if got, want := pve.Protected(100), []string{archives[0], archives[2]}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q are protected, want %q: %v", got, want, err)
	}
}

func TestABackupMakesRoomWithTheOldestThatIsNotNeeded(t *testing.T) {
	h, pve, archives := protectedBackups(t, 5*day, 4*day, 3*day, 2*day, day)
	r := h.For(executor.Target{Repo: config.Repo{Proxmox: h.opts.Config.Proxmox}, Log: h.opts.Log}).Run(1).(*run)
	r.restoring = archives[1:2]
	loss := cluster.Loss{Action: plan.Delete, Guest: plan.Guest{Kind: plan.VM, Name: "web", VMID: "100"}}
	backup := &record.Backup{Loss: loss, State: record.BackupWaiting}

	refusals, err := r.BackUp(t.Context(), executor.Backups{
		List: []*record.Backup{backup}, Needed: needing(archives[0]), Save: func(context.Context) error { return nil },
	})
	if refusals != nil || err != nil {
		t.Fatalf("refused with %+v, %v", refusals, err)
	}
	want := []string{archives[0], archives[1], archives[3], archives[4], backup.Archive}
	if got := pve.Protected(100); !slices.Equal(got, want) {
		t.Errorf("%q are protected, want %q", got, want)
	}
}
