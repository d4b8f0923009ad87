package sandbox

import (
	"errors"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/unix"
)

// dyingTime is how many milliseconds killed processes get to disappear.
const dyingTime = 1000

// StartTracked is Start. Call strays once, when the process has ended and its
// group was killed: it reports whether a descendant may live on outside that
// group, with its access. Where the kernel will not tell, the answer is yes.
//
// The mark is a seccomp filter that allows everything. No descendant can shed
// it, and its listener hangs up when the last of them is gone: seccomp_unotify(2).
func StartTracked(cmd *exec.Cmd, rules []Rule) (strays func() bool, err error) {
	listener := -1
	strays = func() bool {
		if listener < 0 {
			return true
		}
		defer func() { _ = unix.Close(listener) }()
		return !hangsUp(listener)
	}
	err = confined(rules, func() error {
		filter := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
		const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		if fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter))); errno == 0 {
			listener = int(fd)
		}
		return cmd.Start()
	})
	if err != nil {
		strays()
		return nil, err
	}
	return strays, nil
}

func hangsUp(fd int) bool {
	for {
		fds := []unix.PollFd{{Fd: int32(fd)}}
		if _, err := unix.Poll(fds, dyingTime); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents&unix.POLLHUP != 0
		}
	}
}
