package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// liftLimit bounds the work on one storage. A backup server may take long to list all that it has.
const liftLimit = 5 * time.Minute

// makeRoom keeps a guest below the storage's cap on protected backups.
// If the cluster will not do that, the backup's own task says what is wrong.
func (b *backups) makeRoom(ctx context.Context, job *backupJob) error {
	needed, err := b.wanted.Needed(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*callLimit)
	defer cancel()
	lifted, err := b.client.MakeRoom(ctx, job.attempt, slices.Concat(needed, b.restoring))
	for _, archive := range lifted {
		b.Log.Info("lifted a backup's protection, to make room for another", "archive", job.hide(archive))
	}
	if err != nil {
		b.Log.Warn("cannot make room for a protected backup", "guest", job.Label, "error", job.hide(err.Error()))
	}
	return nil
}

// LiftProtection implements executor.Host.
func (h *Host) LiftProtection(ctx context.Context, needed executor.NeededArchives) error {
	var failures []error
	for _, section := range backupStorages(h.opts.Config) {
		// Ask again for each storage, since the one before may have taken minutes.
		archives, err := needed(ctx)
		if err != nil {
			return err
		}
		if err := h.liftOn(ctx, section, archives); err != nil {
			cause := h.opts.Secrets.String(err.Error())
			failures = append(failures,
				fmt.Errorf("the storage %s at %s: %s", section.BackupStorage, section.URL, cause))
		}
	}
	return errors.Join(failures...)
}

func (h *Host) liftOn(ctx context.Context, section config.Proxmox, needed proxmox.Needed) error {
	client, err := proxmox.ForConfig(&section, h.opts.Client)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, liftLimit)
	defer cancel()
	lifted, err := client.LiftExpired(ctx, section.BackupStorage, time.Now().Add(-section.BackupProtection), needed)
	if len(lifted) > 0 {
		// An archive's name has a VMID, which may be a secret of its root.
		h.opts.Log.Info("lifted the protection of backups", "storage", section.BackupStorage, "count", len(lifted))
	}
	return err
}

// backupStorages returns a section for each cluster, storage and token: a token lifts only its own protection.
// Roots that share all three get the longest of their times.
func backupStorages(cfg *config.Server) (sections []config.Proxmox) {
	var variants []config.Repo
	for _, repo := range cfg.Repos {
		variants = append(variants, repo.Variants()...)
	}
	for _, repo := range variants {
		inForce := cmp.Or(repo.Proxmox, cfg.Proxmox)
		if !inForce.BacksUp() {
			continue
		}
		section := *inForce
		same := slices.IndexFunc(sections, func(other config.Proxmox) bool {
			return other.URL == section.URL && other.BackupStorage == section.BackupStorage &&
				other.Token == section.Token
		})
		if same < 0 {
			sections = append(sections, section)
		} else {
			sections[same].BackupProtection = max(sections[same].BackupProtection, section.BackupProtection)
		}
	}
	return sections
}
