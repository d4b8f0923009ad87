package seal

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func box(t *testing.T, letter string) *Box {
	t.Helper()
	b, err := New(strings.Repeat(letter, MinSecretLength))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestOpensWhatAnotherReplicaSealed(t *testing.T) {
	for _, plain := range []string{"", "cipassword = hunter2"} {
		sealed := box(t, "a").Seal([]byte(plain), "plan/1")
		if got, err := box(t, "a").Open(sealed, "plan/1"); err != nil || string(got) != plain {
			t.Errorf("Open = %q, %v; want %q", got, err, plain)
		}
		if bytes.Contains(sealed, []byte("hunter2")) || bytes.Equal(sealed, box(t, "a").Seal([]byte(plain), "plan/1")) {
			t.Errorf("%q is readable, or sealed the same way twice", plain)
		}
	}
}

func TestSaysWhyItCannotOpen(t *testing.T) {
	b := box(t, "a")
	sealed := b.Seal([]byte("plan"), "plan/1")
	fails := func(want error, b *Box, sealed []byte, boundTo string) {
		t.Helper()
		if got, err := b.Open(sealed, boundTo); got != nil || !errors.Is(err, want) {
			t.Errorf("Open(%x) = %q, %v; want %v", sealed, got, err, want)
		}
	}
	fails(ErrAltered, b, sealed, "plan/2")
	fails(ErrOtherKey, box(t, "b"), sealed, "plan/1")
	fails(ErrFormat, b, bytes.Repeat([]byte{version + 1}, 100), "plan/1")
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i] ^= 1
		fails(ErrAltered, b, flipped, "plan/1")
		fails(ErrAltered, b, sealed[:i], "plan/1")
	}
}

func TestRefusesAShortSecret(t *testing.T) {
	if _, err := New(strings.Repeat("é", MinSecretLength-1)); err == nil {
		t.Error("no error")
	}
}

func TestKeyFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "secret.key")
	first, err := KeyFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := generate(path); err != nil {
		t.Errorf("losing the race to generate: %v", err)
	}
	if second, err := KeyFile(path); err != nil || second != first {
		t.Errorf("the key changed: %v", err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("Stat = %v, %v; want mode 0600", info, err)
	}
	if err := os.Truncate(path, 5); err != nil {
		t.Fatal(err)
	}
	if _, err := KeyFile(path); err == nil || !strings.Contains(err.Error(), "restore it") {
		t.Errorf("a damaged file gave %v", err)
	}
}

func TestOldKeysOpenButDoNotSeal(t *testing.T) {
	key := func(letter string) string { return strings.Repeat(letter, MinSecretLength) }
	rotated, err := New(key("c"), key("b"), key("a"))
	if err != nil {
		t.Fatal(err)
	}
	for letter, want := range map[string]error{"a": nil, "b": nil, "c": nil, "d": ErrOtherKey} {
		got, err := rotated.Open(box(t, letter).Seal([]byte("plan"), "plan/1"), "plan/1")
		if !errors.Is(err, want) || err == nil && string(got) != "plan" {
			t.Errorf("under the key %s: Open = %q, %v; want %v", letter, got, err, want)
		}
	}
	if _, err := rotated.Open(box(t, "a").Seal(nil, "plan/1"), "plan/2"); !errors.Is(err, ErrAltered) {
		t.Errorf("an old key opened another record's data: %v", err)
	}
	if _, err := box(t, "c").Open(rotated.Seal(nil, "plan/1"), "plan/1"); err != nil {
		t.Errorf("the newest key alone cannot open: %v", err)
	}
	if _, err := New(key("c"), "short"); err == nil || !strings.Contains(err.Error(), "old_secret_keys") {
		t.Errorf("a short old key gave %v", err)
	}
}
