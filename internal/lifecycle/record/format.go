package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/planwarden/planwarden/internal/store"
)

// Format is the version of every record's layout. A release refuses a record of a newer format.
const Format = 2

// ErrUnreadable means that the store answered, with a record that is damaged or of a newer format.
var ErrUnreadable = errors.New("a record cannot be read")

// asEncodingJSON makes version 2 of encoding/json accept the same input as version 1. Version 2 takes half the
// time, and a transaction spends most of its time decoding records.
var asEncodingJSON = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

type envelope[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

// FormatOf returns the format of a stored record, or 0 if it has none.
func FormatOf(stored store.Record) int {
	var e envelope[json.RawMessage]
	_ = json.Unmarshal(stored.Value, &e) // A value that is not an envelope has no format.
	return e.Format
}

func (tx *Tx) encode(value any) []byte {
	data, err := json.Marshal(envelope[any]{Format: Format, Record: value})
	tx.fail(err)
	return data
}

// emptyRecord returns the encoding of a record that nothing has changed.
func emptyRecord[T any](tx *Tx) []byte { return tx.encode(new(T)) }

func decode[T any](tx *Tx, stored store.Record, into *T) (found bool) {
	if stored.Version == 0 {
		return false
	}
	e := envelope[*T]{Record: into}
	err := jsonv2.Unmarshal(stored.Value, &e, asEncodingJSON)
	if e.Format > Format {
		err = fmt.Errorf("it has format %d and this planwarden reads up to %d: upgrade planwarden", e.Format, Format)
	}
	if old, changed := any(into).(upgrader); changed && err == nil && e.Format == 1 {
		err = old.upgrade(tx, stored.Value)
	}
	if err != nil {
		tx.fail(fmt.Errorf("%w: %s: %w", ErrUnreadable, stored.Key, err))
	}
	return err == nil
}

// sameWhenStored reports whether two values have the same encoding, in which an empty list equals a nil one.
func sameWhenStored[T any](a, b T) bool {
	first, _ := json.Marshal(a) // Records always encode.
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
