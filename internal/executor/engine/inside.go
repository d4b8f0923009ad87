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

// The service runs outside the sandbox, and a job's code can leave links in the job's folders. So the service reads and
// writes there only through the functions in this file.

// maxSource is the size limit for a file of code or settings.
const maxSource = 64 << 20

var errOversized = errors.New("the file is too large")

// inside calls do with the job's folder that contains path, and with the path relative to that folder.
func (s *Session) inside(path string, do func(root *os.Root, name string) error) error {
	if paths.Within(s.job.Scratch, path) {
		return under(s.job.Scratch, path, do)
	}
	return under(s.job.Tree, path, do)
}

// under calls do with dir, and with the path relative to dir.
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

// openRegular opens a regular file. It refuses a named pipe without blocking on it.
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

// into returns a callback for inside or under, which reads a file of at most limit bytes into content.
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

// read returns the content of a regular file in the job's folders, and nil for any other path.
func (s *Session) read(path string) (content []byte) {
	_ = s.inside(path, into(&content, maxSource))
	return content
}

// replace writes a file in the job's folders, after removing whatever is at its path.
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

// readRegular returns the content of a regular file, and nil for any other path. It follows links, so use it only for
// the operator's files and planwarden's own.
func readRegular(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(path)
	return content
}

func hashOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
