package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// take returns once every backup is done, or with the refusals of those that cannot be.
func (b *backups) take(ctx context.Context) (refusals []record.Refusal, err error) {
	var states, steps string
	var shown time.Time
	for pause := 200 * time.Millisecond; ; pause = min(pause*5/4, 5*time.Second) {
		b.poll(ctx)
		if err := errors.Join(b.begin(ctx), ctx.Err()); err != nil {
			return nil, err
		}
		for _, job := range b.jobs {
			if job.failed() {
				refusals = append(refusals, b.refusal(record.RefuseBackupFailed, job))
			}
		}
		if len(refusals) > 0 {
			return refusals, nil
		}
		nowStates, nowSteps := b.progressKeys()
		if nowStates != states || nowSteps != steps && time.Since(shown) > progressInterval {
			if err := b.save(ctx); err != nil {
				return nil, err
			}
			states, steps, shown = nowStates, nowSteps, time.Now()
		}
		if !slices.ContainsFunc(b.jobs, (*backupJob).Due) {
			return nil, nil
		}
		if !retry.Sleep(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

// progressKeys returns two texts that change with the backups. A change of states must be stored at once, and a change
// of steps may wait.
func (b *backups) progressKeys() (states, steps string) {
	for _, job := range b.jobs {
		states += fmt.Sprintln(job.State, job.attempt.Task, job.Step != "")
		steps += job.Step
	}
	return states, steps
}

// begin starts the next backup on each idle node, since a node runs one at a time.
// While any guest cannot be backed up, it starts none.
func (b *backups) begin(ctx context.Context) error {
	busy := func(node string) bool {
		return slices.ContainsFunc(b.jobs,
			func(j *backupJob) bool { return j.State == record.BackupRunning && j.attempt.Node == node })
	}
	ready := func(j *backupJob) bool { return j.State == record.BackupWaiting && !busy(j.guest.Node) }
	faulty := func() bool { return slices.ContainsFunc(b.jobs, (*backupJob).failed) }
	if faulty() || !slices.ContainsFunc(b.jobs, ready) || !b.locate(ctx) {
		return nil
	}
	for _, job := range b.jobs {
		if faulty() || !ready(job) {
			continue
		}
		twin := slices.IndexFunc(b.jobs,
			func(j *backupJob) bool { return j.VMID == job.VMID && j.State == record.BackupDone })
		if twin >= 0 {
			job.Node = job.hide(job.guest.Node)
			job.attempt = b.jobs[twin].attempt
			job.Archive = job.hide(b.jobs[twin].Archive)
			job.ByHand = b.jobs[twin].ByHand
			job.end(record.BackupDone)
		} else if err := b.request(ctx, job); err != nil {
			return err
		}
	}
	return nil
}

// locate finds each waiting guest's real node, and reports whether the cluster answered.
func (b *backups) locate(ctx context.Context) (answered bool) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	guests, err := b.client.Guests(ctx)
	for _, job := range b.jobs {
		if job.State != record.BackupWaiting {
			continue
		}
		if err == nil {
			err = b.place(ctx, job, guests)
		}
		if err != nil {
			// Stop at the first error, so that an unreachable cluster causes only one refusal.
			job.countCall(err)
			return false
		}
	}
	return true
}

func (b *backups) place(ctx context.Context, job *backupJob, guests map[int64]cluster.Guest) error {
	g, listed := guests[job.VMID]
	job.guest = g
	switch {
	case job.VMID == 0:
		job.fail(record.BackupNoVMID, "")
	case job.Elsewhere:
		job.fail(record.BackupElsewhere, "")
	case listed && !g.Is(job.Guest):
		job.fail(record.BackupOtherGuest, "")
	case !listed:
		switch taken, err := b.client.Taken(ctx, job.VMID); {
		case err != nil:
			return err
		case taken:
			job.fail(record.BackupHidden, "")
		case job.Seen:
			job.end(record.BackupNeedless)
		default:
			// The provider saw the guest and planwarden never did, so it may exist in another cluster.
			job.fail(record.BackupElsewhere, "")
		}
	}
	return nil
}

// identify checks that the live guest is the one in the plan, and records which of the lost disks the backup leaves
// out.
func (b *backups) identify(ctx context.Context, job *backupJob) error {
	config, err := b.client.Config(ctx, job.guest)
	if proxmox.Final(err) {
		return nil // If the guest has just moved, vzdump tells.
	}
	if config.Contradicts(job.MACs) {
		job.fail(record.BackupOtherGuest, "")
	}
	for _, disk := range config.Disks {
		among := func(slots []string) bool {
			return slices.Contains(slots, disk.Slot) || slices.Contains(slots, disk.Path)
		}
		if !disk.Saved && !among(job.Unsaved) && (job.Whole() || among(job.Disks)) {
			job.Unsaved = append(slices.Clip(job.Unsaved), disk.Slot)
		}
	}
	return err
}

// request commits a backup as running, and only then asks for its task.
func (b *backups) request(ctx context.Context, job *backupJob) (err error) {
	if err = b.identify(ctx, job); err == nil {
		job.attempt, err = b.client.Prepare(ctx, job.guest, b.section.BackupStorage, rand.Text()[:12])
	}
	job.countCall(err)
	if err != nil || job.failed() {
		return nil
	}
	if err := b.makeRoom(ctx, job); err != nil {
		return err
	}
	job.State = record.BackupRunning
	job.Asked = time.Now()
	job.Node = job.hide(job.guest.Node)
	job.looks = 0
	if err := b.save(ctx); err != nil {
		return err
	}
	b.Log.Info("backing up", "guest", job.Label)
	job.attempt.Task, err = b.client.Start(ctx, job.attempt, b.wanted.Reason)
	job.starts++
	switch {
	case errors.Is(err, proxmox.ErrWrongNode):
		job.again(err)
	case proxmox.Final(err):
		job.end(record.BackupStopped)
		job.fail(record.BackupFailed, err.Error())
	case err != nil:
		// The task may run all the same, so the next round looks for it.
		job.unanswered = err
	}
	return nil
}
