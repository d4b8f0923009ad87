package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervisor answers the system calls that change a file's mode, owner, times or size, which Landlock does not cover.
// It also answers the calls on signals and Unix sockets, if Landlock is too old to cover them. See seccomp_unotify(2).
//
// It never lets a call with a path continue, because the caller could swap the path after the check. It opens the file
// itself, checks its location, and makes the change through its own descriptor.
type supervisor struct {
	listener int
	// folders are the folders in which files may be changed, with links resolved.
	folders []string
	// sockets are the paths at or under which sockets may be connected to, with links resolved.
	sockets []string
	// ruleset is the Landlock ruleset of the supervised processes.
	ruleset int
}

// notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32 // flags
	number uint32
	_      uint32 // architecture
	_      uint64 // instruction pointer
	args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// changeableFolders returns the folders in which the rules let a process create files. A single writable file, such as
// a log, is left out, so that only the service can change its metadata.
func changeableFolders(rules []Rule) (folders []string) {
	for _, path := range existing(pathsWith(rules, Write, Share)) {
		if info, err := os.Stat(path); err == nil && info.IsDir() && path != terminals {
			folders = append(folders, path)
		}
	}
	return folders
}

// run answers calls until no process has the listener's filter, and then closes its descriptors.
// If it fails, the kernel refuses those calls.
func (s *supervisor) run() {
	defer func() { _ = errors.Join(unix.Close(s.listener), unix.Close(s.ruleset)) }()
	_ = onSpareThread(func() error {
		// The supervisor must not do for a process what the process could not do itself, such as changing an owner.
		if err := dropCapabilities(); err != nil {
			return err
		}
		for s.awaitCall() {
			s.answer()
		}
		return nil
	})
}

// awaitCall returns false once there can be no further call.
func (s *supervisor) awaitCall() bool {
	for {
		fds := []unix.PollFd{{Fd: int32(s.listener), Events: unix.POLLIN}}
		_, err := unix.Poll(fds, -1)
		if err != nil && !errors.Is(err, unix.EINTR) || fds[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return false
		}
		if fds[0].Revents&unix.POLLIN != 0 {
			return true
		}
	}
}

func (s *supervisor) answer() {
	var call notification
	if s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call)) != nil {
		return // The caller was killed meanwhile.
	}
	value, err := s.decide(&call)
	reply := response{id: call.id, value: int64(value)}
	if errors.Is(err, errContinue) {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if err != nil {
		errno, known := errors.AsType[unix.Errno](err)
		if !known {
			errno = unix.EACCES
		}
		reply.errno = -int32(errno)
	}
	for errors.Is(s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply)), unix.EINTR) {
		continue // Any other error means that the caller is gone.
	}
}

// decide returns the result of a call, or errContinue.
func (s *supervisor) decide(call *notification) (int, error) {
	if _, isSignal := signalCalls[call.number]; isSignal {
		return 0, cmp.Or(checkSignal(int(int32(call.args[0]))), errContinue)
	}
	switch call.number {
	case unix.SYS_SOCKET:
		return s.givePlaceholder(call)
	case unix.SYS_CONNECT, unix.SYS_BIND:
		return 0, s.replacePlaceholder(call)
	}
	return 0, s.perform(call)
}

// perform makes a change to a file's metadata for the caller, if the file is in a changeable folder.
func (s *supervisor) perform(call *notification) error {
	c, err := openCaller(call.thread)
	if err != nil {
		return err
	}
	defer func() { _ = c.memory.Close() }()
	kind := supervisedCalls[call.number]
	fd, err := c.openTarget(kind, call.args)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	// While the call is pending, the thread's ID cannot have passed to another process.
	if err := s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&call.id)); errors.Is(err, unix.ENOENT) {
		return err
	}
	if !liesWithin(s.folders, fd) {
		return unix.EACCES
	}
	return kind.change(ownDescriptor(fd), c, call.args[kind.values:])
}

func (s *supervisor) ioctl(request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.listener), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// caller is a thread that waits in a system call.
type caller struct {
	// proc is the thread's folder in /proc.
	proc   string
	memory *os.File
}

func openCaller(thread uint32) (*caller, error) {
	proc, err := procFolder(int(thread))
	if err != nil {
		return nil, unix.EACCES
	}
	memory, err := os.Open(proc + "/mem")
	if err != nil {
		return nil, unix.EACCES
	}
	return &caller{proc: proc, memory: memory}, nil
}

// read copies the caller's memory at address into buffer, and returns how many bytes could be read.
func (c *caller) read(buffer []byte, address uint64) int {
	n, _ := unix.Pread(int(c.memory.Fd()), buffer, int64(address))
	return max(n, 0)
}

func (c *caller) readPath(address uint64) (string, error) {
	buffer := make([]byte, unix.PathMax)
	path, _, complete := bytes.Cut(buffer[:c.read(buffer, address)], []byte{0})
	if !complete {
		return "", unix.EFAULT
	}
	return string(path), nil
}

// openTarget opens, with O_PATH, the file that a call's arguments name.
func (c *caller) openTarget(kind supervisedCall, args [6]uint64) (int, error) {
	const openFlags = unix.O_PATH | unix.O_CLOEXEC
	start := c.proc + "/cwd"
	hasFD := kind.fd != none && int32(args[kind.fd]) != unix.AT_FDCWD
	if hasFD {
		start = fmt.Sprint(c.proc, "/fd/", int32(args[kind.fd]))
	}
	if kind.path == none || args[kind.path] == 0 {
		if !hasFD {
			return 0, unix.EFAULT
		}
		return unix.Open(start, openFlags, 0)
	}

	path, err := c.readPath(args[kind.path])
	if err != nil {
		return 0, err
	}
	var flags uint64
	if kind.flags != none {
		flags = args[kind.flags]
	}
	switch {
	case path == "" && flags&unix.AT_EMPTY_PATH != 0:
		return unix.Open(start, openFlags, 0)
	case path == "":
		return 0, unix.ENOENT
	case strings.HasPrefix(path, "/"):
		path = c.translate(path)
	default:
		path = start + "/" + path
	}
	if kind.noFollow || flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		return unix.Open(path, openFlags|unix.O_NOFOLLOW, 0)
	}
	return unix.Open(path, openFlags, 0)
}

// translate rewrites a path under /proc/self to the caller's folder in /proc. C libraries use such paths.
func (c *caller) translate(path string) string {
	own := []string{"/proc/self/", "/proc/thread-self/"}
	if i := slices.IndexFunc(own, func(prefix string) bool { return strings.HasPrefix(path, prefix) }); i >= 0 {
		return c.proc + "/" + path[len(own[i]):]
	}
	return path
}
