package plan

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// The limits on a plan. One of 10,000 VMs has about 120 MiB, and nests 14 deep.
const (
	// MaxBytes bounds a plan's text, after unzipping.
	MaxBytes    = 512 << 20
	maxRunBytes = 32 << 20
	maxDepth    = 200
)

const inSmallerParts = "split the root, or plan a part of it with -target"

var (
	// ErrTooLarge is returned for a plan of more than MaxBytes.
	ErrTooLarge = fmt.Errorf("the plan is larger than the limit of %d MiB: %s", MaxBytes>>20, inSmallerParts)
	// ErrSaved is returned for the engine's own plan file, which only the engine can read.
	ErrSaved = errors.New("this is a saved plan file, not its JSON: " + howToExport)

	errLongRun = fmt.Errorf("a value or a run of blanks in the plan is longer than the limit of %d MiB: pass a file's path to the provider, not its contents", maxRunBytes>>20)
	errTooDeep = fmt.Errorf("the plan nests deeper than the limit of %d levels: %s", maxDepth, howToExport)
)

const bufferBytes = 64 << 10

// Saved reports whether r begins as the engine's own plan file, a zip archive, does.
func Saved(r *bufio.Reader) bool { return opensWith(r, "PK\x03\x04") }

func opensWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic)) // a failure comes back with the next read
	return string(head) == magic
}

// plainText returns a file's contents unzipped and in UTF-8, failing beyond limit bytes.
func plainText(file io.Reader, limit int64) (*bufio.Reader, error) {
	r := bufio.NewReaderSize(file, bufferBytes)
	if opensWith(r, "\x1f\x8b") {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return nil, err
		}
		r = bufio.NewReaderSize(unzipped, bufferBytes)
	}
	if Saved(r) {
		return nil, ErrSaved
	}
	return bufio.NewReaderSize(&bounded{textfile.NewReader(r), limit}, bufferBytes), nil
}

// bounded is an io.LimitedReader that fails, where that one would seem to end.
type bounded struct {
	io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
