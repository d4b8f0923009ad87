package sandbox

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Before Linux 6.12, Landlock lets a process signal any other process of the same user. Without a PID namespace, a job
// could then kill the service or another job. So in that case the supervisor checks the target of each signal.

// signalCalls has the index of the signal for each call whose first argument is the target.
var signalCalls = map[uint32]uint32{
	unix.SYS_KILL: 1, unix.SYS_TKILL: 1, unix.SYS_TGKILL: 2, unix.SYS_RT_SIGQUEUEINFO: 1, unix.SYS_RT_TGSIGQUEUEINFO: 2,
}

// setSocketOwner is FIOSETOWN, which package unix lacks.
const setSocketOwner = 0x8901

func signalFilter() (filter program) {
	for number, signal := range signalCalls {
		filter = append(filter, onCalls(slices.Concat(
			loadArgument(signal),
			when(unix.BPF_JEQ, uint32(unix.SIGURG), allow()), // Go sends many of these, and they end no process.
			verdict(unix.SECCOMP_RET_USER_NOTIF),
		), number)...)
	}
	// A file's owner is sent a signal when the file is ready.
	return slices.Concat(filter,
		onArgument(unix.SYS_FCNTL, 1, fail(unix.EPERM), unix.F_SETOWN, unix.F_SETOWN_EX),
		onArgument(unix.SYS_IOCTL, 1, fail(unix.EPERM), setSocketOwner, unix.SIOCSPGRP),
		onCalls(fail(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL), // The descriptor could be swapped after a check.
	)
}

// checkSignal allows a signal to a descendant of this process, or to a process group that a descendant leads. The
// target is a plain number, so the caller cannot change it after the check.
func checkSignal(target int) error {
	switch target {
	case 0:
		return nil // The caller's own group is in the monitor's session.
	case -1:
		return unix.EPERM
	}
	for pid := max(target, -target); pid > 1; {
		parent, exists := parentOf(pid)
		if !exists {
			return unix.ESRCH
		}
		if parent == os.Getpid() {
			return nil
		}
		pid = parent
	}
	return unix.EPERM
}
