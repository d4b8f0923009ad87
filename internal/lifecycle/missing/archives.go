package missing

import (
	"context"
	"regexp"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store"
)

// NeededArchives lists the backups that must stay protected: those of missing guests, and those that an unfinished run
// has taken or restores. It lists those of every repository, since several may share a storage and a token. Where
// maySee is false, it masks all of an archive's ID but its time.
func NeededArchives(
	ctx context.Context, s *lifecycle.Service, maySee func(*record.Tx, record.Ref) bool,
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
		add := func(ref record.Ref, archive string) {
			if !maySee(tx, ref) {
				archive = onlyTimeOf(archive)
			}
			if archive != "" {
				needed = append(needed, archive)
			}
		}
		for _, m := range lost {
			add(m.Ref, m.Archive)
		}
		for _, key := range running {
			run := tx.Run(key)
			for _, archive := range archivesOf(run) {
				add(run.Ref, archive)
			}
		}
		return needed
	})
}

// archiveTime matches 2026-03-01T10:00:00 in an ID from a backup server, and 2026_03_01-10_00_00 in a file's name.
var archiveTime = regexp.MustCompile(`\d{4}[-_]\d\d[-_]\d\d[T-]\d\d[:_]\d\d[:_]\d\d`)

func onlyTimeOf(archive string) string {
	if at := archiveTime.FindString(archive); at != "" {
		return redact.Mask + at + redact.Mask
	}
	return ""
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
