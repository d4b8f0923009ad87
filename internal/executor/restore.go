package executor

import (
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Restorer keeps what a restore will need, and brings guests back.
type Restorer interface {
	// Snapshot returns a sealed copy of a staged step's state, and of how the guests of its backups are set up.
	Snapshot(context.Context, Step, []*record.Backup) ([]byte, error)
	// Examine checks the state and the cluster, and changes nothing. If the guest was examined before, the earlier
	// site's Current is kept. A fault says why the guest cannot be restored. An error is worth a retry.
	Examine(context.Context, Restoration) (*record.RestoreSite, *record.RestoreFault, error)
	// Restore takes an examined guest through every stage, and returns RestoreDone or RestoreFailed. It displaces
	// only the guest that the site names. It is safe to repeat after an error or a crash at any point.
	// report is told of each new stage, and now and then within one.
	Restore(ctx context.Context, r Restoration, report func(record.RestoreProgress)) (record.RestoreProgress, error)
}

// Restoration is one guest to bring back.
type Restoration struct {
	record.GuestRestore
	// Backup is the one that was taken before its loss.
	Backup *record.Backup
	// Snapshot is what Snapshot returned to the run that lost it, in that run's request.
	Snapshot []byte
}

// NeededArchives lists the backups whose protection must not be lifted.
type NeededArchives func(context.Context) ([]string, error)
