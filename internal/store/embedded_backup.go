package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
)

// backup writes to a temporary file first. The store's file cannot grow while
// it is being read, so the reading must not wait for a slow w.
func (s *embedded) backup(ctx context.Context, w io.Writer) error {
	spool, err := os.CreateTemp(filepath.Dir(s.db.Path()), ".backup-*")
	if err != nil {
		return fmt.Errorf("make room for the backup: %w", err)
	}
	defer func() { _ = spool.Close() }()
	if err := os.Remove(spool.Name()); err != nil {
		return fmt.Errorf("make room for the backup: %w", err)
	}
	if err := writeBackup(spool, time.Now(), s.contents(ctx)); err != nil {
		return fmt.Errorf("copy the store: %w", err)
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	if _, err := io.Copy(w, spool); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	return nil
}

// contents reads all records and wake-ups in one transaction.
func (s *embedded) contents(ctx context.Context) entries {
	return func(visit func(entry) error) error {
		return s.view(ctx, func(tx *bbolt.Tx) error {
			err := tx.Bucket([]byte(recordsBucket)).ForEach(func(key, stored []byte) error {
				return errors.Join(ctx.Err(), visit(entry{Key: key, Value: stored[versionSize:]}))
			})
			if err != nil {
				return err
			}
			return visitWakes(tx, visit)
		})
	}
}

func visitWakes(tx *bbolt.Tx, visit func(entry) error) error {
	now := time.Now().UnixMicro()
	for _, q := range allQueues(tx) {
		for key, slot := range q.all() {
			if slot.claimed() {
				slot = slot.released(now)
			}
			err := visit(entry{Queue: q.name, Key: []byte(key), Due: time.UnixMicro(slot.wake).UTC()})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
