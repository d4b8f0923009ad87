package git

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFileThatWasSwappedIsNotRead(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err = errors.Join(err, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600),
		os.WriteFile(filepath.Join(dir, "grown"), []byte("x"), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	for _, name := range []string{"pipe", "grown"} {
		if copyRegular(io.Discard, root, name, 0) == nil {
			t.Errorf("%s passed for an empty file", name)
		}
	}
}
