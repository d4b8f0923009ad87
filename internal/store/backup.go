package store

import (
	"context"
	"fmt"
	"io"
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
