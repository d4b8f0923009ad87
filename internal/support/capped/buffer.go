// Package capped collects input of unknown length in memory, up to a limit.
package capped

import (
	"bytes"
	"errors"
	"io"
)

// ErrFull is returned for a write that would take a Buffer past its limit.
var ErrFull = errors.New("the buffer is full")

const chunkBytes = 1 << 20

// Buffer refuses to grow past Limit bytes. It stores them in chunks, because
// one slice that is grown by copying takes several times its size.
type Buffer struct {
	Limit int64

	chunks     [][]byte
	written    int64
	overflowed bool
}

// Write stores all of p, or else none of it.
func (b *Buffer) Write(p []byte) (int, error) {
	if b.overflowed || b.written+int64(len(p)) > b.Limit {
		b.overflowed = true
		return 0, ErrFull
	}
	b.written += int64(len(p))
	last := len(b.chunks) - 1
	if last >= 0 && len(b.chunks[last])+len(p) <= cap(b.chunks[last]) {
		b.chunks[last] = append(b.chunks[last], p...)
	} else {
		chunk := make([]byte, 0, min(b.written, chunkBytes))
		b.chunks = append(b.chunks, append(chunk, p...))
	}
	return len(p), nil
}

// Overflowed reports whether a write was refused.
func (b *Buffer) Overflowed() bool { return b.overflowed }

// Bytes returns a copy of the unread bytes.
func (b *Buffer) Bytes() []byte { return bytes.Join(b.chunks, nil) }

// Read frees each chunk when it has been read.
func (b *Buffer) Read(p []byte) (int, error) {
	if len(b.chunks) == 0 {
		return 0, io.EOF
	}
	n := copy(p, b.chunks[0])
	b.chunks[0] = b.chunks[0][n:]
	if len(b.chunks[0]) == 0 {
		b.chunks[0] = nil
		b.chunks = b.chunks[1:]
	}
	return n, nil
}
