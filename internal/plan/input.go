package plan

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/planwarden/planwarden/internal/support/capped"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

// The limits on a plan. A plan of 10,000 VMs has about 120 MiB, and nests 14 levels deep.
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

	errLongRun = fmt.Errorf("a value or a run of blanks in the plan is longer than the limit of %d MiB: "+
		"pass a file's path to the provider, not its contents", maxRunBytes>>20)
	errTooDeep = fmt.Errorf("the plan nests deeper than the limit of %d levels: %s", maxDepth, howToExport)
)

const (
	bufferBytes = 64 << 10
	gzipMagic   = "\x1f\x8b"
)

// Saved reports whether r starts like the engine's saved plan file, which is a zip archive.
func Saved(r *bufio.Reader) bool { return opensWith(r, "PK\x03\x04") }

func opensWith(r *bufio.Reader, magic string) bool {
	head, _ := r.Peek(len(magic)) // a failure comes back with the next read
	return string(head) == magic
}

// withinLimit returns a reader of the whole file, or ErrTooLarge if the file has over limit bytes after unzipping.
// The size is checked before anything is decoded, because decoded JSON can take eight times its text.
func withinLimit(file io.Reader, limit int64) (io.Reader, error) {
	if seeker, ok := file.(io.ReadSeeker); ok {
		// A pipe has the method too, and fails here.
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			return seeker, checkFileSize(seeker, start, limit)
		}
	}
	held := &capped.Buffer{Limit: limit}
	err := checkSize(io.TeeReader(file, held), limit)
	if held.Overflowed() {
		return nil, ErrTooLarge
	}
	return held, err
}

// checkFileSize is checkSize for a file that is at start, and leaves it there.
func checkFileSize(file io.ReadSeeker, start, limit int64) error {
	isZipped := opensWith(bufio.NewReader(file), gzipMagic)
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if end-start > limit {
		return ErrTooLarge
	}
	if _, err := file.Seek(start, io.SeekStart); err != nil || !isZipped {
		return err
	}
	if err := checkSize(file, limit); err != nil {
		return err
	}
	_, err = file.Seek(start, io.SeekStart)
	return err
}

// checkSize reads a file to its end, or until it has given more than limit bytes after unzipping.
func checkSize(file io.Reader, limit int64) error {
	r, err := unzipped(file)
	if err == nil {
		_, err = io.Copy(io.Discard, &bounded{r, limit})
	}
	return err
}

// unzipped returns a file's contents, whether it is gzipped or not.
func unzipped(file io.Reader) (*bufio.Reader, error) {
	r := bufio.NewReaderSize(file, bufferBytes)
	if !opensWith(r, gzipMagic) {
		return r, nil
	}
	contents, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(contents, bufferBytes), nil
}

// plainText returns a file's contents unzipped and in UTF-8, failing beyond limit bytes.
func plainText(file io.Reader, limit int64) (*bufio.Reader, error) {
	r, err := unzipped(file)
	if err != nil {
		return nil, err
	}
	if Saved(r) {
		return nil, ErrSaved
	}
	return bufio.NewReaderSize(&bounded{textfile.NewReader(r), limit}, bufferBytes), nil
}

// bounded is like io.LimitedReader, but returns ErrTooLarge at the limit instead of io.EOF.
type bounded struct {
	io.Reader
	left int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.left -= int64(n)
	if b.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}
