package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"UTF-8":             "aé",
		"UTF-8 with a BOM":  "\xef\xbb\xbfaé",
		"PowerShell":        "\xff\xfea\x00\xe9\x00",
		"big-endian UTF-16": "\xfe\xff\x00a\x00\xe9",
	} {
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(file))))
		if whole := ToUTF8([]byte(file)); string(streamed) != "aé" || string(whole) != "aé" || err != nil {
			t.Errorf("%s: got %q and %q, %v", name, streamed, whole, err)
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for name, file := range map[string]string{
		"Windows-1252":         "caf\xe9 au lait",
		"the same at the end":  "caf\xe9",
		"UTF-16 without a BOM": "a\x00b\x00",
		"UTF-32":               "\xff\xfe\x00\x00a\x00\x00\x00",
	} {
		if _, err := io.ReadAll(NewReader(strings.NewReader(file))); !errors.Is(err, ErrEncoding) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestToUTF8LeavesABinaryKeyAlone(t *testing.T) {
	const key = "\x9c\x00\xff\xfe\x80"
	if got := string(ToUTF8([]byte(key))); got != key {
		t.Errorf("got %q", got)
	}
}
