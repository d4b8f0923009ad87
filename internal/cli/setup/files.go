package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// writeSecrets puts each secret in a file that only its owner can read, in a folder that git ignores.
func writeSecrets(dir string, secrets map[string]string) error {
	if len(secrets) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	for name, secret := range secrets {
		if err := atomicfile.Write(filepath.Join(dir, name), []byte(secret+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile keeps a file's mode, and any link to it.
func replaceFile(path, text string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return atomicfile.Write(path, []byte(text), 0o600)
	} else if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), info.Mode().Perm())
}
