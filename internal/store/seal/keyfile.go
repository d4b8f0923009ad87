package seal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// KeyFile returns the secret in the file at path. Where there is no file it
// generates one that only its owner can read. It never replaces a file.
func KeyFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := generate(path); err != nil {
			return "", fmt.Errorf("generate the key file %s: %w", path, err)
		}
		data, err = os.ReadFile(path)
	}
	return secretIn(path, data, err)
}

// OldKeyFile is KeyFile for an old key, which is only used to decrypt. Without a file it returns "".
func OldKeyFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return secretIn(path, data, err)
}

func secretIn(path string, data []byte, readErr error) (string, error) {
	if readErr != nil {
		return "", fmt.Errorf("read the key file: %w", readErr)
	}
	secret := strings.TrimSpace(string(data))
	if utf8.RuneCountInString(secret) < MinSecretLength {
		return "", fmt.Errorf("the key file %s holds fewer than %d characters: restore it, "+
			"or delete it to get a new key, after which saved plans must be made again", path, MinSecretLength)
	}
	return secret, nil
}

// generate links a finished file into place, so that a crash leaves no half
// of a key, and of two processes that start together only one succeeds.
func generate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := atomicfile.Draft(filepath.Dir(path), []byte(rand.Text()+rand.Text()+"\n"), 0o600)
	if err != nil {
		return err
	}
	err = os.Link(draft, path)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return errors.Join(err, os.Remove(draft))
}
