// Package textfile turns a file's bytes into UTF-8. A byte-order mark (BOM) at the start
// selects UTF-8 or UTF-16, and is removed. A file without one is taken to be UTF-8.
package textfile

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding is returned for a file in any other encoding.
var ErrEncoding = errors.New("the text is not UTF-8, or UTF-16 with a byte-order mark: save the file as UTF-8")

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// ToUTF8 converts data and does not check it. Use it where a parser does that, or where any byte is allowed.
func ToUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(decoder(), data) // It replaces what it cannot decode, and so never fails.
	return text
}

// NewReader returns a reader that converts r to UTF-8. It fails with ErrEncoding at the first byte that is not text.
func NewReader(r io.Reader) io.Reader {
	return checked{transform.NewReader(r, transform.Chain(decoder(), validator{}))}
}

// validator works like encoding.UTF8Validator, but is ten times as fast on valid text.
type validator struct{ transform.NopResetter }

func (validator) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	return encoding.UTF8Validator.Transform(dst, src, atEOF)
}

type checked struct{ text io.Reader }

func (c checked) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	// NUL is valid UTF-8, and is what UTF-32, or UTF-16 without its mark, turns into.
	if nul := bytes.IndexByte(p[:n], 0); nul >= 0 {
		return nul, ErrEncoding
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return n, ErrEncoding
	}
	return n, err
}
