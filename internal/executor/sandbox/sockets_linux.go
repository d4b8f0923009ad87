package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Before ABI 9, Landlock lets a process connect to any Unix socket of its user, such as Docker's.
//
// The supervisor cannot check an address and then let the call continue, because the caller could swap the address. It
// also cannot connect the caller's own socket, because containers forbid pidfd_getfd. So a process never holds a Unix
// socket that can connect: socket(2) gives it a placeholder, which is permanently connected to a closed peer. For
// connect(2) and bind(2), the supervisor creates a real socket and replaces the placeholder with it.

const (
	// socketTypeMask leaves out the flags in the type of socket(2).
	socketTypeMask = 0xf
	// familySize is the length of the field that starts every address.
	familySize = 2
)

// errContinue tells the kernel to carry out a call itself.
var errContinue = errors.New("the call may go on")

// socketFilter sends the calls on Unix sockets to the supervisor. A call whose address has one of the
// unsupervisedLengths skips the supervisor. That is safe, because such a call fails on a placeholder.
func socketFilter(unsupervisedLengths []uint32) program {
	notify := verdict(unix.SECCOMP_RET_USER_NOTIF)
	onUnixStream := func(then program) program {
		return slices.Concat(
			loadArgument(0), unless(unix.BPF_JEQ, unix.AF_UNIX, allow()),
			loadArgument(1), program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: socketTypeMask}},
			then, fail(unix.EACCES), // A datagram can name any address, even from a connected socket.
		)
	}
	pairs := slices.Concat(
		when(unix.BPF_JEQ, unix.SOCK_STREAM, allow()), when(unix.BPF_JEQ, unix.SOCK_SEQPACKET, allow()),
	)
	addressed := loadArgument(2)
	for _, length := range unsupervisedLengths {
		addressed = append(addressed, when(unix.BPF_JEQ, length, allow())...)
	}
	return slices.Concat(
		onCalls(onUnixStream(when(unix.BPF_JEQ, unix.SOCK_STREAM, notify)), unix.SYS_SOCKET),
		onCalls(onUnixStream(pairs), unix.SYS_SOCKETPAIR),
		onCalls(append(addressed, notify...), unix.SYS_CONNECT, unix.SYS_BIND),
	)
}

// internetLengths returns the lengths of IPv4 and IPv6 socket addresses. It leaves out a length if the address of an
// allowed Unix socket has that length too.
func internetLengths(rules []Rule) []uint32 {
	lengths := []uint32{unix.SizeofSockaddrInet4, unix.SizeofSockaddrInet6}
	for _, path := range pathsWith(rules, Connect) {
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeSocket {
			lengths = slices.DeleteFunc(lengths, func(length uint32) bool {
				// A caller may or may not count the path's final zero.
				return int(length) == familySize+len(path) || int(length) == familySize+len(path)+1
			})
		}
	}
	return lengths
}

// givePlaceholder answers socket(2), and returns the caller's new descriptor.
func (s *supervisor) givePlaceholder(call *notification) (int, error) {
	flags := int(int32(call.args[1]))
	pair, err := unix.Socketpair(unix.AF_UNIX, flags|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = errors.Join(unix.Close(pair[0]), unix.Close(pair[1])) }()
	return s.give(newDescriptor{id: call.id, source: uint32(pair[0]), openFlags: uint32(flags & unix.SOCK_CLOEXEC)})
}

// replacePlaceholder answers connect(2) and bind(2).
func (s *supervisor) replacePlaceholder(call *notification) error {
	c, err := openCaller(call.thread)
	if err != nil {
		return errContinue
	}
	defer func() { _ = c.memory.Close() }()
	path, err := c.readSocketPath(call.args[1], uint32(call.args[2]))
	if err != nil {
		return err
	}
	target := uint32(call.args[0])
	flags, err := c.openFlags(target)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		cwd, err := unix.Open(c.proc+"/cwd", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer func() { _ = unix.Close(cwd) }()
		path = pathFrom(cwd, path)
	}

	// The socket must not block, because other calls wait for the supervisor meanwhile.
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	if call.number == unix.SYS_BIND {
		err = s.listen(socket, path)
	} else {
		err = s.connect(socket, path)
	}
	if err != nil {
		return err
	}
	if err := unix.SetNonblock(socket, flags&unix.O_NONBLOCK != 0); err != nil {
		return err
	}
	_, err = s.give(newDescriptor{
		id: call.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD,
		source: uint32(socket), target: target, openFlags: flags & unix.O_CLOEXEC,
	})
	return err
}

// pathFrom returns the path of a socket in an open folder. A bound socket reports this path as its name, so the
// folder's real path is used if it fits in an address.
func pathFrom(dir int, name string) string {
	path, err := os.Readlink(ownDescriptor(dir))
	if err != nil || len(path)+len("/")+len(name) >= unix.SizeofSockaddrUnix-familySize {
		path = ownDescriptor(dir)
	}
	return path + "/" + name
}

// connect opens the socket's file, checks its location, and connects through the opened descriptor.
func (s *supervisor) connect(socket int, path string) error {
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(file) }()
	if !liesWithin(s.sockets, file) {
		return unix.EACCES
	}
	return unix.Connect(socket, &unix.SockaddrUnix{Name: ownDescriptor(file)})
}

// listen binds a socket with the caller's own access to files. It also listens at once, because a socket that is only
// bound could still connect.
func (s *supervisor) listen(socket int, path string) error {
	return onSpareThread(func() error {
		// The socket's file takes this mode, whatever the caller's umask.
		if err := errors.Join(unix.Fchmod(socket, 0o600), dropCapabilities(), restrict(s.ruleset)); err != nil {
			return err
		}
		if err := unix.Bind(socket, &unix.SockaddrUnix{Name: path}); err != nil {
			return err
		}
		return unix.Listen(socket, unix.SOMAXCONN)
	})
}

// newDescriptor is struct seccomp_notif_addfd.
type newDescriptor struct {
	id                               uint64
	flags, source, target, openFlags uint32
}

// give copies a descriptor to the caller, and returns its number there.
func (s *supervisor) give(descriptor newDescriptor) (int, error) {
	fd, _, errno := unix.Syscall(unix.SYS_IOCTL,
		uintptr(s.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&descriptor)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// readSocketPath returns the path in a Unix address, and errContinue for any other address.
func (c *caller) readSocketPath(address uint64, length uint32) (string, error) {
	buffer := make([]byte, min(length, unix.SizeofSockaddrUnix))
	if length < familySize || c.read(buffer, address) < len(buffer) {
		return "", errContinue
	}
	if binary.NativeEndian.Uint16(buffer) != unix.AF_UNIX {
		return "", errContinue
	}
	path, _, _ := bytes.Cut(buffer[familySize:], []byte{0})
	if len(path) == 0 {
		return "", unix.EACCES // An abstract socket has no file that a rule could cover.
	}
	return string(path), nil
}

// openFlags returns the flags of one of the caller's descriptors.
func (c *caller) openFlags(fd uint32) (flags uint32, err error) {
	if scanField(fmt.Sprint(c.proc, "/fdinfo/", fd), "flags", "%o", &flags) != nil {
		return 0, unix.EBADF
	}
	return flags, nil
}
