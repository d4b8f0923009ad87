package store

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// A backup is a line of backupMagic and backupFormat, then gzipped JSON with an
// entry a line, then the SHA-256 of both.
const (
	backupMagic  = "planwarden backup "
	backupFormat = 1
)

// Backup writes the records and wake-ups of a store as they are at one moment,
// while work goes on. A claimed key is written as due. When the store cannot be
// read, nothing is written to w.
//
// The store must be one that this package opened, not a wrapper around it.
func Backup(ctx context.Context, s Store, w io.Writer) error {
	switch s := s.(type) {
	case *embedded:
		return s.backup(ctx, w)
	case *redisStore:
		return s.backup(ctx, w)
	}
	return fmt.Errorf("a store of type %T cannot be backed up", s)
}

// writeBackup writes a backup file with the contents that a store had at the time taken.
func writeBackup(w io.Writer, taken time.Time, contents entries) error {
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", backupMagic, backupFormat); err != nil {
		return err
	}
	packed := gzip.NewWriter(summed)
	lines := json.NewEncoder(packed)
	if err := lines.Encode(entry{Taken: taken.UTC()}); err != nil {
		return err
	}
	err := contents(func(e entry) error { return lines.Encode(e) })
	if err := errors.Join(err, packed.Close()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}
