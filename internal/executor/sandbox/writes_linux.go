package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// WriteCounter counts how often a file is opened for writing. A rule cannot give a file to a program and deny it to
// that program's children. But if the program is known to write the file once, a second write must come from a child.
type WriteCounter struct {
	path    string
	inotify int
	// leases is true if the file system can tell whether the file is still open for writing.
	leases bool
}

// CountWrites starts counting for a file that exists and that nobody has open. The caller must call Stop.
func CountWrites(path string) (*WriteCounter, error) {
	inotify, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("watch a file: %w (raise fs.inotify.max_user_instances)", err)
	}
	// inotify merges consecutive equal events. Watching the folder too makes two kinds of event alternate.
	for _, watched := range []string{path, filepath.Dir(path)} {
		if _, err := unix.InotifyAddWatch(inotify, watched, unix.IN_CLOSE_WRITE); err != nil {
			_ = unix.Close(inotify)
			return nil, fmt.Errorf("watch %s: %w (see fs.inotify.max_user_watches)", watched, err)
		}
	}
	return &WriteCounter{path: path, inotify: inotify, leases: tryLease(path) == nil}, nil
}

// Stop returns the number of writes. Call it when the writers have ended.
func (w *WriteCounter) Stop() (writes int, err error) {
	// Closing takes the kernel some milliseconds.
	defer func() { go func() { _ = unix.Close(w.inotify) }() }()
	// A descriptor that was sent over a socket can outlive every process, so its close event may not have come yet.
	if w.leases && errors.Is(tryLease(w.path), unix.EAGAIN) {
		writes++
	}
	buffer := make([]byte, 64<<10)
	for {
		n, err := unix.Read(w.inotify, buffer)
		if errors.Is(err, unix.EAGAIN) {
			return writes, nil
		} else if err != nil {
			return 0, err
		}
		for events := buffer[:n]; len(events) > 0; {
			// struct inotify_event has the fields wd, mask, cookie and len, and then a padded name.
			mask, length := binary.NativeEndian.Uint32(events[4:]), binary.NativeEndian.Uint32(events[12:])
			name := strings.TrimRight(string(events[unix.SizeofInotifyEvent:][:length]), "\x00")
			if mask&unix.IN_Q_OVERFLOW != 0 {
				return 0, fmt.Errorf("%s was written too often to count", filepath.Base(w.path))
			}
			if mask&unix.IN_CLOSE_WRITE != 0 && name == "" {
				writes++
			}
			events = events[unix.SizeofInotifyEvent+length:]
		}
	}
}

// tryLease takes a read lease and releases it. That fails with EAGAIN while the file is open for writing.
func tryLease(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err
}
