package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

var (
	// ErrNotEmpty means that nothing was moved, since Redis has records already.
	ErrNotEmpty = errors.New("there are records in Redis already")
	// ErrMoveInterrupted means that Redis failed during a move, or is busy with another. Try again.
	ErrMoveInterrupted = errors.New("the move to Redis cannot go on")
)

// NotEmptyRemedy tells an operator what to do about ErrNotEmpty.
const NotEmptyRemedy = "To use the file's records, stop every instance, point redis_url at an empty database, " +
	"and start this instance first. To keep Redis's records, rename the file."

// Moved tells what MoveToRedis did. It is zero if there was no embedded store.
type Moved struct {
	Records int
	// KeptAs is the new name of the embedded store's file.
	KeptAs string
}

// MoveToRedis copies the records and wake-ups of the embedded store at path,
// unchanged, into an empty Redis store, and then renames the file.
//
// From its first write to its last, Redis refuses all other calls, those of
// other processes too. After an error or a crash, a second call finishes the move.
func MoveToRedis(ctx context.Context, path string, to Store) (Moved, error) {
	target, ok := to.(*redisStore)
	if !ok {
		return Moved{}, fmt.Errorf("records cannot be moved to a store of type %T", to)
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return Moved{}, nil
	}
	source, err := openEmbedded(path)
	if err != nil {
		return Moved{}, target.explainUnreadable(ctx, err)
	}
	// The file stays locked until it has its new name. Closing it writes nothing.
	defer func() { _ = source.Close() }()

	id, records, err := fingerprint(source.contents(ctx))
	if err != nil {
		return Moved{}, fmt.Errorf("read the store %s: %w", path, err)
	}
	err = target.receive(ctx, id, records, source.contents(ctx))
	if errors.Is(err, ErrNotEmpty) {
		return Moved{}, err
	}
	if err != nil {
		return Moved{}, fmt.Errorf("%w: %w", ErrMoveInterrupted, err)
	}
	keptAs := path + ".moved-" + fileStamp(time.Now())
	if err := atomicfile.Replace(path, keptAs); err != nil {
		return Moved{}, fmt.Errorf("rename the store that was moved to Redis: %w", err)
	}
	return Moved{Records: records, KeptAs: keptAs}, nil
}

// fingerprint identifies a store by its records, and counts them. It leaves out
// the wake-ups, since opening the store changes those.
func fingerprint(contents entries) (id string, records int, err error) {
	sum := sha256.New()
	err = contents(func(e entry) error {
		if e.Queue != "" {
			return nil
		}
		records++
		_, err := fmt.Fprintf(sum, "%q %x\n", e.Key, sha256.Sum256(e.Value))
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), records, err
}

// receive makes the move with this ID, unless it is finished. An ID always stands
// for the same records, so a move can start over on top of what it has written.
func (s *redisStore) receive(ctx context.Context, id string, records int, contents entries) error {
	mover := *s
	mover.moveID = id
	answer, err := mover.write(ctx, beginMoveScript, []string{indexKey})
	switch {
	case err != nil:
		return s.wrap("begin the move", err)
	case answer[0] == "occupied":
		return ErrNotEmpty
	case answer[0] == "finished":
		return nil
	}
	if _, err := commitAll(ctx, &mover, contents); err != nil {
		return err
	}
	_, err = mover.write(ctx, finishMoveScript, []string{indexKey}, records)
	return s.wrap("finish the move", err)
}

// explainUnreadable returns the error for a file that cannot be opened. Such a
// file is no reason to stop if it would not have been moved anyway.
func (s *redisStore) explainUnreadable(ctx context.Context, cause error) error {
	empty, err := IsEmpty(ctx, s)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrMoveInterrupted, err)
	case !empty:
		return ErrNotEmpty
	}
	return fmt.Errorf("move the embedded store to Redis: %w", cause)
}
