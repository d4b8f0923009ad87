package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// highestPID is the largest possible value of kernel.pid_max.
const highestPID = 1 << 22

// procFolder returns the folder in /proc of a thread, or else of its process.
//
// If a PID namespace could not mount its own /proc, the folders there have the host's IDs.
func procFolder(thread int) (string, error) {
	if self, _ := os.Readlink("/proc/self"); self == strconv.Itoa(os.Getpid()) {
		return fmt.Sprint("/proc/", thread), nil
	}
	return procFolderByDescriptor(thread)
}

func procFolderByDescriptor(thread int) (string, error) {
	process, err := processOf(thread)
	if err != nil {
		return "", err
	}
	fd, err := unix.PidfdOpen(process, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = unix.Close(fd) }()
	var pid int
	err = scanField(fmt.Sprint("/proc/self/fdinfo/", fd), "Pid", "%d", &pid)
	return fmt.Sprint("/proc/", pid), err
}

// processOf finds a thread's process without /proc. It searches backwards, because the process got its ID before the
// thread did, and usually just before.
func processOf(thread int) (int, error) {
	for back := range highestPID {
		if process := (thread - back + highestPID) % highestPID; unix.Tgkill(process, thread, 0) == nil {
			return process, nil
		}
	}
	return 0, unix.ESRCH
}

// scanField reads the line "NAME: VALUE" of a file in /proc.
func scanField(file, name, format string, value any) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	_, rest, _ := bytes.Cut(text, []byte("\n"+name+":"))
	_, err = fmt.Sscanf(string(rest), format, value)
	return err
}

func ownDescriptor(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// liesWithin reports whether the file of a descriptor is one of the paths, or under one.
func liesWithin(paths []string, fd int) bool {
	location, err := os.Readlink(ownDescriptor(fd))
	return err == nil && withinAny(paths, location)
}
