package gitea

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"syscall"
)

// nobodyID is the user and group id of "nobody" on Linux.
const nobodyID = 65534

// account is the system user that Gitea runs as.
type account struct {
	name string
	// credential is nil when that user is ourselves.
	credential *syscall.Credential
}

func findAccount() (account, error) {
	if os.Geteuid() == 0 {
		return account{"nobody", &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}, nil
	}
	if current, err := user.Current(); err == nil {
		return account{name: current.Username}, nil
	}
	// A container may run under an id without a name. Gitea only compares this with $USER.
	return account{name: "gitea"}, nil
}

// makeHome makes a folder that the account owns. It is in dir if the account can enter dir, and otherwise in a
// temporary folder.
func (a account) makeHome(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	for _, parent := range []string{dir, os.TempDir(), "/tmp", "/var/tmp"} {
		parent, err := resolve(parent)
		if err != nil || !a.reaches(parent) {
			continue
		}
		home, err := os.MkdirTemp(parent, "gitea-")
		if err != nil {
			return "", err
		}
		return home, a.own(home)
	}
	return "", fmt.Errorf("the user %s can enter neither %s nor a temporary folder: set TMPDIR to one that it can",
		a.name, dir)
}

// provide returns a path at which the account can run program. If necessary, it links or copies the program into home.
// An open file descriptor is not enough, because git's hooks run Gitea by its path.
func (a account) provide(program, home string) (string, error) {
	program, err := resolve(program)
	if err != nil || a.reaches(program) {
		return program, err
	}
	path := filepath.Join(home, "gitea")
	if othersExecute(program) && os.Link(program, path) == nil {
		return path, nil
	}
	if err := copyProgram(program, path); err != nil {
		return "", err
	}
	return path, a.own(path)
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, nobodyID, nobodyID)
}

// reaches reports whether the account may enter or run path, which must be resolved.
func (a account) reaches(path string) bool {
	if a.credential == nil {
		return true
	}
	parent := filepath.Dir(path)
	return othersExecute(path) && (parent == path || a.reaches(parent))
}

func othersExecute(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o001 != 0
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func copyProgram(from, to string) error {
	// A child forked meanwhile would hold the copy open for writing, and running it would fail.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
