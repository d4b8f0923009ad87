package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/planwarden/planwarden/internal/support/paths"
)

// The service is in no sandbox, and a job's code can leave links in the job's
// folders. So what the service reads and writes there, it does through these.

// maxSource bounds a file of code or settings.
const maxSource = 64 << 20

var errOversized = errors.New("the file is too large")

// inside calls do with the job's folder that path lies in, and its name there.
func (s *Session) inside(path string, do func(root *os.Root, name string) error) error {
	if paths.Within(s.job.Scratch, path) {
		return under(s.job.Scratch, path, do)
	}
	return under(s.job.Tree, path, do)
}

func under(dir, path string, do func(root *os.Root, name string) error) error {
	name, err := filepath.Rel(dir, path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(do(root, name), root.Close())
}

// openRegular waits for no pipe.
func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), err, file.Close())
	}
	return file, nil
}

// into returns what reads a file of at most limit bytes.
func into(content *[]byte, limit int64) func(*os.Root, string) error {
	return func(root *os.Root, name string) error {
		file, err := openRegular(root, name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return errOversized
		}
		*content, err = io.ReadAll(io.LimitReader(file, limit))
		return err
	}
}

// read returns nil for what is no regular file of the job's.
func (s *Session) read(path string) (content []byte) {
	_ = s.inside(path, into(&content, maxSource))
	return content
}

// replace puts content at path, in the place of whatever is there.
func (s *Session) replace(path string, content []byte, mode fs.FileMode) error {
	return s.inside(path, func(root *os.Root, name string) error {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	})
}

// readRegular is for the operator's files and our own. It returns nil for what is no regular file.
func readRegular(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(path)
	return content
}

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
