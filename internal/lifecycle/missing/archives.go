package missing

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// NeededArchives lists the backups that must stay protected, in any repository: those of
// missing guests, and those that a run which has not ended took or restores.
func NeededArchives(ctx context.Context, s *lifecycle.Service) ([]string, error) {
	var needed, running []string
	for listed, err := range record.All[record.Lock](ctx, s.Store, store.Span{Prefix: record.RootLockPrefix}) {
		if err != nil {
			return nil, err
		}
		for _, m := range listed.Record.Missing {
			needed = append(needed, m.Archive)
		}
		running = append(running, listed.Record.Queue...)
	}
	return record.View(ctx, s.Store, func(tx *record.Tx) []string {
		for _, key := range running {
			needed = append(needed, archivesOf(tx.Run(key))...)
		}
		return slices.DeleteFunc(needed, func(archive string) bool { return archive == "" })
	})
}

func archivesOf(run *record.Run) (archives []string) {
	for _, backup := range run.Backups.List {
		archives = append(archives, backup.Archive)
	}
	if run.Restore != nil {
		for _, guest := range run.Restore.Guests {
			archives = append(archives, guest.Lost.Archive)
		}
	}
	return archives
}
