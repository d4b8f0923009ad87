package store

import (
	"bytes"
	"context"
	"time"
)

// batchBytes is about how much commitAll writes in one commit.
const batchBytes = 4 << 20

// entry is a line of a backup. The first has Taken, and each other is a
// record or, with Queue, a wake-up. Keys are bytes, since they need not be UTF-8.
type entry struct {
	Taken time.Time `json:"taken,omitzero"`
	Queue string    `json:"queue,omitempty"`
	Key   []byte    `json:"key,omitempty"`
	Value []byte    `json:"value,omitempty"`
	Due   time.Time `json:"due,omitzero"`
}

// entries calls visit for each entry in turn, and stops at the first error.
// An entry is valid only during its visit.
type entries func(visit func(entry) error) error

// commitAll writes records and wake-ups to a store, in as many commits as it takes.
// It returns the number of records.
func commitAll(ctx context.Context, s Store, contents entries) (records int, err error) {
	batch := Change{Put: map[string][]byte{}}
	size := 0
	err = contents(func(e entry) error {
		if e.Queue == "" {
			batch.Put[string(e.Key)] = bytes.Clone(e.Value)
			records++
		} else {
			batch.Wake = append(batch.Wake, Wake{Queue: e.Queue, Key: string(e.Key), At: e.Due})
		}
		size += len(e.Key) + len(e.Value)
		if size < batchBytes {
			return nil
		}
		full := batch
		batch = Change{Put: map[string][]byte{}}
		size = 0
		return s.Commit(ctx, full)
	})
	if err != nil {
		return 0, err
	}
	return records, s.Commit(ctx, batch)
}
