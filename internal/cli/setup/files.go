package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// access is a file's owner and mode. New files take those of the main file,
// so that the service can read what root has written.
type access struct {
	uid, gid int
	mode     fs.FileMode
}

// accessOf returns the owner and mode of a file, or fallback if the file cannot be examined.
func accessOf(path string, fallback access) access {
	info, err := os.Stat(path)
	if err != nil {
		return fallback
	}
	owner := info.Sys().(*syscall.Stat_t)
	return access{uid: int(owner.Uid), gid: int(owner.Gid), mode: info.Mode().Perm()}
}

// private is the access of a new configuration file. An id of -1 leaves the owner as it is.
var private = access{uid: -1, gid: -1, mode: 0o600}

// forSecrets returns the access for secret files. The group may read them only if it may read the main file and other
// users may not, which shows that the group was chosen on purpose.
func (a access) forSecrets() access {
	if a.mode&0o044 == 0o040 {
		a.mode = 0o640
	} else {
		a.mode = 0o600
	}
	return a
}

func (a access) write(path, text string) error {
	if err := a.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := atomicfile.Draft(filepath.Dir(path), []byte(text), a.mode)
	if err != nil {
		return err
	}
	_ = os.Chown(draft, a.uid, a.gid) // Only root may give a file away. Anyone else keeps it.
	if err := os.Rename(draft, path); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return nil
}

// makeDir makes a folder and its parents, and opens them to everyone who may read the files.
func (a access) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := a.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	_ = os.Chown(dir, a.uid, a.gid) // As in write.
	readers := a.mode & 0o044
	return os.Chmod(dir, 0o700|readers|readers>>2)
}

// writeSecrets puts each secret in a file of its own, in a folder that git ignores.
func (a access) writeSecrets(dir string, secrets map[string]string) error {
	if len(secrets) == 0 {
		return nil
	}
	a = a.forSecrets()
	if err := a.write(filepath.Join(dir, ".gitignore"), "*\n"); err != nil {
		return err
	}
	for name, secret := range secrets {
		if err := a.write(filepath.Join(dir, name), secret+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// replace keeps the owner and the mode of a file that exists, and any link to it.
func (a access) replace(path, text string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return accessOf(path, a).write(path, text)
}
