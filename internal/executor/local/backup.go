package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// callLimit is the timeout for a few quick calls to a cluster.
	callLimit = 10 * time.Second
	// progressInterval keeps the edits of a run's reply within GitHub's 500 writes an hour.
	progressInterval = 15 * time.Second
)

var errNoSection = errors.New("the root has no `proxmox` section any more")

// backups is a run's backups being taken.
type backups struct {
	*run
	wanted executor.Backups
	jobs   []*backupJob
	// section and client belong to the cluster of these guests.
	section *config.Proxmox
	client  *proxmox.Client
}

func (r *run) GuestsToBackUp(ctx context.Context, p *record.Plan) ([]cluster.Loss, error) {
	section := r.settingsOf(p).Proxmox
	if len(p.Guests.PossibleLosses) == 0 || !section.BacksUp() {
		return p.Guests.Losses, nil
	}
	doubts := slices.Clone(p.Guests.PossibleLosses)
	for i := range doubts {
		if err := r.openVMID(&doubts[i].Loss); err != nil {
			return nil, err
		}
	}
	client, err := r.cluster(section)
	if err != nil {
		return nil, err
	}
	return slices.Concat(p.Guests.Losses, client.ConfirmLosses(ctx, doubts)), ctx.Err()
}

func (r *run) BackUp(ctx context.Context, wanted executor.Backups) ([]record.Refusal, error) {
	b, err := r.openBackups(ctx, wanted)
	if err != nil {
		return nil, err
	}
	refusals, err := b.take(ctx)
	if err != nil || len(refusals) == 0 {
		return nil, err
	}
	refusals = append(refusals, b.halt(ctx)...)
	return refusals, b.save(ctx)
}

func (r *run) StopBackups(ctx context.Context, wanted executor.Backups) error {
	b, err := r.openBackups(ctx, wanted)
	if err != nil {
		return err
	}
	b.halt(ctx)
	return b.save(ctx)
}

// openBackups decrypts the sealed parts of the backups' records, and connects to their cluster.
func (r *run) openBackups(ctx context.Context, wanted executor.Backups) (b *backups, err error) {
	secrets := map[string]*redact.Redactor{}
	for _, step := range wanted.Steps {
		if secrets[step.Plan.Root], _, err = r.secretsOf(ctx, step); err != nil {
			return nil, err
		}
	}
	b = &backups{run: r, wanted: wanted}
	for _, backup := range wanted.List {
		job := &backupJob{Backup: backup, secrets: secrets[backup.Root]}
		if co := r.checkouts[backup.Root]; co != nil && job.secrets == nil {
			job.secrets = co.Redactor() // A restore has no step.
		}
		if err := r.unsealJob(job); err != nil {
			return nil, err
		}
		b.jobs = append(b.jobs, job)
	}
	if len(wanted.List) == 0 {
		return b, nil
	}
	if b.section = wanted.List[0].Cluster(r.Repo); b.section == nil {
		return nil, retry.Final(fmt.Errorf("%w, so its guests cannot be backed up", errNoSection))
	}
	b.client, err = r.cluster(b.section)
	return b, err
}

func (r *run) unsealJob(job *backupJob) error {
	if err := r.openVMID(&job.Loss); err != nil || job.Attempt == nil {
		return err
	}
	attempt, err := r.opts.Box.Open(job.Attempt, r.key())
	if err != nil {
		return retry.Final(fmt.Errorf("reading the backup task of %s: %w", job.Address, err))
	}
	return json.Unmarshal(attempt, &job.attempt)
}

// save stores the backups. It seals the details of each running task, and of each whose archive or node has a secret
// in its name.
func (b *backups) save(ctx context.Context) error {
	for _, job := range b.jobs {
		job.Attempt = nil
		masked := job.State == record.BackupDone && strings.Contains(job.Archive+job.Node, redact.Mask)
		if job.State != record.BackupRunning && !masked {
			continue
		}
		attempt, err := json.Marshal(job.attempt)
		if err != nil {
			return err
		}
		job.Attempt = b.opts.Box.Seal(attempt, b.key())
	}
	return b.wanted.Save(ctx)
}

func (b *backups) refusal(kind record.RefusalKind, job *backupJob) record.Refusal {
	settings := b.section
	fault := &record.BackupFault{
		Kind: job.fault, Cause: job.cause, Guest: job.Label, Node: job.Node,
		Storage: settings.BackupStorage, Timeout: settings.BackupTimeout, Required: settings.RequireBackup,
	}
	return record.Refusal{Kind: kind, Backup: fault}
}
