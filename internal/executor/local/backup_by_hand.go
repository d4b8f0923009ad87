package local

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// manualRestore returns the command with which root@pam restores a new archive, or nil if planwarden's token may
// restore it. It is also nil if the cluster does not answer. The reply to a /restore then has the command.
func (b *backups) manualRestore(ctx context.Context, job *backupJob) *record.ManualRestore {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	guests, err := b.client.Guests(ctx)
	may := true
	if guest, listed := guests[job.VMID]; listed {
		may, err = b.client.MayRestore(ctx, guest)
	}
	var original proxmox.Original
	if err == nil && !may {
		original, err = b.client.Describe(ctx, job.VMID)
	}
	if err != nil {
		b.Log.Warn("cannot tell whether the token may restore a guest",
			"guest", job.Label, "error", job.hide(err.Error()))
	}
	if err != nil || may {
		return nil
	}
	restore := proxmox.Restore{Original: original, Archive: job.attempt.Archive}
	command := b.client.RestoreCommand(ctx, restore, cluster.Guest{})
	return &record.ManualRestore{Command: job.Hide(job.secrets.String(command)), Running: original.Running}
}
