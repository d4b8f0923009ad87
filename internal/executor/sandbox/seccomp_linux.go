package sandbox

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// architectures are those for which the filter is written: all little-endian, with 64-bit arguments.
var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// newestCall is the highest system call that was reviewed for the filter. Higher ones fail with ENOSYS.
const newestCall = unix.SYS_RSEQ_SLICE_YIELD

// The offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// setFileAttributes is FS_IOC_FSSETXATTR, which package unix lacks.
const setFileAttributes = 0x401c5820

// program is a piece of a seccomp filter.
type program = []unix.SockFilter

// supervision says which calls go to a supervisor.
type supervision int

const (
	// superviseSockets is for a command in its own namespaces, which protect files and processes.
	superviseSockets supervision = iota
	// superviseAll adds signals, and the calls that change a file's metadata. The supervisor must be a subreaper.
	superviseAll
	// superviseApply is superviseAll for an engine that must keep the network if its supervisor is killed.
	superviseApply
)

// needsListener reports whether any call goes to the supervisor. A call that Landlock covers never does.
func (l landlock) needsListener(level supervision) bool {
	return level >= superviseAll || !l.coversSockets()
}

// newFilter returns the seccomp filter of a sandboxed process.
//
// Every filter keeps a process from taking control of another process, such as a provider of its engine. It also
// forbids a new user namespace, in which the process could reach much more of the kernel. A filter with a listener also
// sends some calls to the supervisor, and refuses the calls that would bypass it.
func newFilter(l landlock, level supervision, rules []Rule) (program, error) {
	arch, known := architectures[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox does not support %s processors", runtime.GOARCH)
	}
	noUserNamespace := slices.Concat(
		loadArgument(0), when(unix.BPF_JSET, unix.CLONE_NEWUSER, fail(unix.EPERM)), allow(),
	)
	ownLimitsOnly := slices.Concat(loadArgument(0), unless(unix.BPF_JEQ, 0, fail(unix.EPERM)), allow())
	filter := slices.Concat(
		load(archOffset), unless(unix.BPF_JEQ, arch, fail(unix.ENOSYS)),
		load(numberOffset), when(unix.BPF_JGT, newestCall, fail(unix.ENOSYS)),
		onCalls(fail(unix.EPERM), unix.SYS_PTRACE, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD),
		onCalls(ownLimitsOnly, unix.SYS_PRLIMIT64), // A low limit kills a process as a signal does.
		onCalls(noUserNamespace, unix.SYS_CLONE, unix.SYS_UNSHARE),
		onCalls(fail(unix.ENOSYS), unix.SYS_CLONE3), // A filter cannot read its flags. C libraries then use clone.
	)
	if l.needsListener(level) {
		filter = append(filter, bypassFilter()...)
	}
	if level >= superviseAll {
		filter = append(filter, metadataFilter()...)
	}
	if level >= superviseAll && l.files&unix.LANDLOCK_ACCESS_FS_TRUNCATE == 0 {
		filter = append(filter, truncationFilter()...)
	}
	if level >= superviseAll && !l.coversSignals() {
		filter = append(filter, signalFilter()...)
	}
	switch {
	case l.coversSockets():
	case level == superviseApply:
		filter = append(filter, socketFilter(internetLengths(rules))...)
	default:
		filter = append(filter, socketFilter(nil)...)
	}
	return append(filter, allow()...), nil
}

func metadataFilter() (filter program) {
	for number := range supervisedCalls {
		filter = append(filter, onCalls(verdict(unix.SECCOMP_RET_USER_NOTIF), number)...)
	}
	// Programs that copy files take this error to mean that the file system has no extended attributes.
	filter = append(filter, onCalls(fail(unix.EOPNOTSUPP),
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT, unix.SYS_FILE_SETATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	)...)
	return slices.Concat(filter,
		onArgument(unix.SYS_IOCTL, 1, fail(unix.EOPNOTSUPP), unix.FS_IOC_SETFLAGS, setFileAttributes),
		onCalls(fail(unix.ENOSYS), obsoleteTimeCalls...),
	)
}

// bypassFilter refuses the calls that would bypass the supervisor.
func bypassFilter() program {
	// If the supervisor died, a process could answer its own calls through a listener of its own.
	noListener := slices.Concat(
		loadArgument(1), when(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(unix.EBUSY)), allow(),
	)
	return slices.Concat(
		onCalls(noListener, unix.SYS_SECCOMP),
		onCalls(fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP), // No filter sees the operations of a ring.
	)
}

// truncationFilter refuses O_TRUNC without write access, which Landlock overlooks before ABI 3.
func truncationFilter() (filter program) {
	for number, flags := range openCalls {
		filter = append(filter, onCalls(slices.Concat(
			loadArgument(flags),
			program{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: unix.O_TRUNC | unix.O_ACCMODE}},
			when(unix.BPF_JEQ, unix.O_TRUNC|unix.O_RDONLY, fail(unix.EACCES)),
			when(unix.BPF_JEQ, unix.O_TRUNC|unix.O_ACCMODE, fail(unix.EACCES)),
			allow(),
		), number)...)
	}
	return append(filter, onCalls(fail(unix.ENOSYS), unix.SYS_OPENAT2)...) // A filter cannot read its flags.
}

// onCalls returns a filter that runs the program then for each of the system calls. then must end in a verdict.
func onCalls(then program, numbers ...uint32) (filter program) {
	for _, number := range numbers {
		filter = append(filter, when(unix.BPF_JEQ, number, then)...)
	}
	return filter
}

// onArgument returns a filter that runs the program then if an argument of a system call has one of the values.
// Otherwise the filter continues.
func onArgument(number, index uint32, then program, values ...uint32) program {
	checks := loadArgument(index)
	for _, value := range values {
		checks = append(checks, when(unix.BPF_JEQ, value, then)...)
	}
	return when(unix.BPF_JEQ, number, append(checks, load(numberOffset)...))
}

// when returns a filter that runs the program then if the loaded value passes a comparison with value.
func when(comparison uint16, value uint32, then program) program {
	return append(program{{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then...)
}

// unless returns a filter that runs the program then if the loaded value fails a comparison with value.
func unless(comparison uint16, value uint32, then program) program {
	return append(program{{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: uint8(len(then))}}, then...)
}

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// loadArgument loads the lower half of an argument.
func loadArgument(index uint32) program { return load(argsOffset + 8*index) }

func verdict(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }
func allow() program                { return verdict(unix.SECCOMP_RET_ALLOW) }
func fail(errno unix.Errno) program { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// installFilter applies a filter to the calling thread. If supervised is true, it returns the filter's listener.
func installFilter(filter program, supervised bool) (listener int, err error) {
	install := func(flags uintptr) (int, error) {
		header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP,
			unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
		if errno != 0 {
			return 0, fmt.Errorf("install a seccomp filter: %w", errno)
		}
		return int(fd), nil
	}
	if !supervised {
		return install(0)
	}
	// From Linux 5.19 on, this flag keeps a signal from interrupting a call that is being answered.
	listener, err = install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return listener, err
}
