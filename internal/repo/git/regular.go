package git

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// copyRegular copies a regular file of a known size. It opens the file without blocking, since a process that a plan
// left running may have replaced it with a named pipe.
func copyRegular(to io.Writer, root *os.Root, name string, size int64) error {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() != size {
		return errors.New("it changed while it was read")
	}
	_, err = io.CopyN(to, file, size)
	return err
}
