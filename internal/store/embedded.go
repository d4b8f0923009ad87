package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The layout of the file.
const (
	recordsBucket = "records" // key → version, then value
	queuesBucket  = "queues"  // a bucket for each queue: key → slot
	dueBucket     = "due"     // a bucket for each queue: its keys in order of due time; see slot.indexEntry
	versionSize   = 8
)

// lockWait lets a process that is just ending give up the file.
const lockWait = time.Second

// probeSize is enough space for a few webhooks.
const probeSize = 64 << 10

// ErrInUse means that a process has the embedded store open.
var ErrInUse = errors.New("in use by another planwarden")

type embedded struct {
	db     *bbolt.DB
	writer *writer
}

// OpenEmbedded returns a store in the file at path, which it creates if need
// be. It serves one process, so the claims of a former one are due at once.
func OpenEmbedded(path string) (Store, error) {
	s, err := openEmbedded(path)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func openEmbedded(path string) (*embedded, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("make the store's folder: %w", err)
	}
	db, err := openFile(path)
	if err != nil {
		return nil, err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range []string{recordsBucket, queuesBucket} {
			if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
				return err
			}
		}
		return resetQueues(tx)
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the store %s: %w", path, err), db.Close())
	}
	return &embedded{db: db, writer: startWriter(db)}, nil
}

func openFile(path string) (*bbolt.DB, error) {
	before, _ := os.Stat(path)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:      lockWait,
		FreelistType: bbolt.FreelistMapType,
		// Growing the file and writing the list of free pages both keep webhooks waiting for the disk.
		InitialMmapSize: 16 << 20,
		NoFreelistSync:  true,
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the store %s is %w: "+
			"stop that one, choose another data_dir, or set redis_url to run several", path, ErrInUse)
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum):
		return nil, fmt.Errorf("the store %s is damaged (%w): "+
			"put a backup in its place with `planwarden restore`", path, err)
	case err != nil:
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	// A restore may have replaced the file while we waited for its lock.
	if after, err := os.Stat(path); before != nil && err == nil && !os.SameFile(before, after) {
		_ = db.Close()
		return openFile(path)
	}
	return db, nil
}

func (s *embedded) Get(ctx context.Context, key string) (Record, error) {
	records, err := s.GetMany(ctx, []string{key})
	if err != nil {
		return Record{}, err
	}
	return records[0], nil
}

func (s *embedded) GetMany(ctx context.Context, keys []string) ([]Record, error) {
	var records []Record
	err := s.view(ctx, func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(recordsBucket))
		for _, key := range keys {
			record := Record{Key: key}
			if stored := bucket.Get([]byte(key)); stored != nil {
				record = embeddedRecord(key, stored)
			}
			records = append(records, record)
		}
		return nil
	})
	return records, err
}

func (s *embedded) List(ctx context.Context, prefix string) ([]Record, error) {
	return s.Page(ctx, Span{Prefix: prefix})
}

func (s *embedded) Page(ctx context.Context, span Span) ([]Record, error) {
	var records []Record
	err := s.view(ctx, func(tx *bbolt.Tx) error {
		cursor := tx.Bucket([]byte(recordsBucket)).Cursor()
		next := cursor.Next
		if span.Backward {
			next = cursor.Prev
		}
		prefix := []byte(span.Prefix)
		for key, stored := seekSpan(cursor, span); key != nil && bytes.HasPrefix(key, prefix); key, stored = next() {
			records = append(records, embeddedRecord(string(key), stored))
			if len(records) == span.Limit {
				break
			}
		}
		return nil
	})
	return records, err
}

// seekSpan moves the cursor to where a span starts.
func seekSpan(cursor *bbolt.Cursor, span Span) (key, stored []byte) {
	switch {
	case span.Backward && span.continues():
		return seekBefore(cursor, span.After)
	case span.Backward:
		return seekBefore(cursor, pastPrefix(span.Prefix))
	case span.continues():
		return cursor.Seek([]byte(span.After + "\x00"))
	}
	return cursor.Seek([]byte(span.Prefix))
}

// seekBefore moves the cursor to the last key before end, or to the last of all if end is empty.
func seekBefore(cursor *bbolt.Cursor, end string) (key, stored []byte) {
	if end == "" {
		return cursor.Last()
	}
	if key, _ := cursor.Seek([]byte(end)); key == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

func (s *embedded) Commit(ctx context.Context, change Change) error {
	if err := checkNames(change); err != nil {
		return err
	}
	return s.writer.update(ctx, func(tx *bbolt.Tx) error {
		records := tx.Bucket([]byte(recordsBucket))
		for key, version := range change.Expect {
			if versionOf(records.Get([]byte(key))) != version {
				return ErrConflict
			}
		}
		if err := writeRecords(records, change); err != nil {
			return err
		}
		return wakeAll(tx, change.Wake)
	})
}

// Ping tests the disk with a separate file, since the store's file can have free pages for one write on a full disk.
func (s *embedded) Ping(ctx context.Context) error {
	err := probeDisk(filepath.Dir(s.db.Path()))
	if err == nil {
		err = s.writer.check(ctx)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("write to data_dir: %w", errno)
	}
	return err
}

func probeDisk(dir string) error {
	file, err := os.CreateTemp(dir, ".probe-*")
	if err != nil {
		return err
	}
	err = os.Remove(file.Name())
	if err == nil {
		_, err = file.Write(make([]byte, probeSize))
	}
	return errors.Join(err, file.Close())
}

func (s *embedded) Close() error {
	s.writer.stop()
	return s.db.Close()
}

func (s *embedded) view(ctx context.Context, read func(*bbolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.db.View(read)
}

func writeRecords(records *bbolt.Bucket, change Change) error {
	version, err := records.NextSequence()
	if err != nil {
		return err
	}
	for _, key := range change.Delete {
		if err := records.Delete([]byte(key)); err != nil {
			return fmt.Errorf("delete %s: %w", key, err)
		}
	}
	for key, value := range change.Put {
		stored := binary.BigEndian.AppendUint64(make([]byte, 0, versionSize+len(value)), version)
		if err := records.Put([]byte(key), append(stored, value...)); err != nil {
			return fmt.Errorf("write %s: %w", key, err)
		}
	}
	return nil
}

// embeddedRecord copies the value, since stored lives only as long as its transaction.
func embeddedRecord(key string, stored []byte) Record {
	return Record{Key: key, Version: versionOf(stored), Value: bytes.Clone(stored[versionSize:])}
}

func versionOf(stored []byte) int64 {
	if stored == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(stored))
}
