package missing

import (
	"context"
	"slices"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

// NeededArchives lists the backups that must stay protected, in the repositories for which inScope is true. These
// are the backups of missing guests, and those that an unfinished run has taken or restores.
func NeededArchives(
	ctx context.Context, s *lifecycle.Service, inScope func(*record.Tx, record.Ref) bool,
) ([]string, error) {
	var lost []record.Missing
	var running []string
	for listed, err := range record.All[record.Lock](ctx, s.Store, store.Span{Prefix: record.RootLockPrefix}) {
		if err != nil {
			return nil, err
		}
		lost = append(lost, listed.Record.Missing...)
		running = append(running, listed.Record.Queue...)
	}
	return record.View(ctx, s.Store, func(tx *record.Tx) (needed []string) {
		for _, m := range lost {
			if inScope(tx, m.Ref) {
				needed = append(needed, m.Archive)
			}
		}
		for _, key := range running {
			if run := tx.Run(key); inScope(tx, run.Ref) {
				needed = append(needed, archivesOf(run)...)
			}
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
