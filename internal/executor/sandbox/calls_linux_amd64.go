package sandbox

import "golang.org/x/sys/unix"

var (
	// legacyCalls are the supervised calls that newer architectures do not have.
	legacyCalls = map[uint32]supervisedCall{
		unix.SYS_CHMOD:  {fd: none, path: 0, flags: none, change: changeMode, values: 1},
		unix.SYS_CHOWN:  {fd: none, path: 0, flags: none, change: changeOwner, values: 1},
		unix.SYS_LCHOWN: {fd: none, path: 0, flags: none, noFollow: true, change: changeOwner, values: 1},
	}
	// obsoleteTimeCalls are the calls that C libraries have replaced with utimensat.
	obsoleteTimeCalls = []uint32{unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT}
	// openCalls has the index of the flags for each call that opens a file.
	openCalls = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
)
