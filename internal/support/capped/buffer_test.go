package capped

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/iotest"
)

func TestBufferHoldsUpToItsLimit(t *testing.T) {
	data := bytes.Repeat([]byte("0123456789"), 1000)
	for _, size := range []int{1, 7, 4096, len(data)} {
		b := Buffer{Limit: int64(len(data))}
		for part := range slices.Chunk(data, size) {
			if n, err := b.Write(part); n != len(part) || err != nil {
				t.Fatalf("writes of %d bytes: %d, %v", size, n, err)
			}
		}
		if b.Overflowed() || !bytes.Equal(b.Bytes(), data) {
			t.Errorf("writes of %d bytes: the contents differ", size)
		}
		if _, err := b.Write([]byte("x")); !errors.Is(err, ErrFull) || !b.Overflowed() {
			t.Errorf("one byte past the limit: %v", err)
		}
		if err := iotest.TestReader(&b, data); err != nil {
			t.Error(err)
		}
	}
}
