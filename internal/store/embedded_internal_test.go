package store

import (
	"path/filepath"
	"testing"
	"time"
)

func TestAnIdleClaimTakesNoWriteTransaction(t *testing.T) {
	s, err := openEmbedded(filepath.Join(t.TempDir(), "store.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	later := Wake{Queue: "q", Key: "k", At: time.Now().Add(time.Hour)}
	if err := s.Commit(t.Context(), Change{Wake: []Wake{later}}); err != nil {
		t.Fatal(err)
	}
	// With the writer gone, any call that needs a write transaction fails.
	s.writer.stop()
	if _, ok, err := s.Claim(t.Context(), "q", time.Hour); ok || err != nil {
		t.Errorf("Claim = %v, %v", ok, err)
	}
}
