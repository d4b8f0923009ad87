package sandbox

import (
	"maps"
	"unsafe"

	"golang.org/x/sys/unix"
)

// none stands for an argument that a system call does not have.
const none = -1

// supervisedCall describes a system call that changes a file's metadata.
type supervisedCall struct {
	// fd, path and flags are the indexes of the arguments that name the file, or none.
	fd, path, flags int
	// noFollow is true if the call never follows a link at the end of its path.
	noFollow bool
	// change makes the change to a file. It takes its values from the arguments, starting at index values.
	change func(file string, c *caller, values []uint64) error
	values int
}

var supervisedCalls = func() map[uint32]supervisedCall {
	calls := map[uint32]supervisedCall{
		unix.SYS_FCHMOD:    {fd: 0, path: none, flags: none, change: changeMode, values: 1},
		unix.SYS_FCHMODAT:  {fd: 0, path: 1, flags: none, change: changeMode, values: 2},
		unix.SYS_FCHMODAT2: {fd: 0, path: 1, flags: 3, change: changeMode, values: 2},
		unix.SYS_FCHOWN:    {fd: 0, path: none, flags: none, change: changeOwner, values: 1},
		unix.SYS_FCHOWNAT:  {fd: 0, path: 1, flags: 4, change: changeOwner, values: 2},
		unix.SYS_UTIMENSAT: {fd: 0, path: 1, flags: 3, change: changeTimes, values: 2},
		unix.SYS_TRUNCATE:  {fd: none, path: 0, flags: none, change: changeSize, values: 1},
	}
	maps.Copy(calls, legacyCalls)
	return calls
}()

func changeMode(file string, _ *caller, values []uint64) error {
	return unix.Chmod(file, uint32(values[0]))
}

func changeOwner(file string, _ *caller, values []uint64) error {
	return unix.Chown(file, int(int32(values[0])), int(int32(values[1])))
}

func changeSize(file string, _ *caller, values []uint64) error {
	return unix.Truncate(file, int64(values[0]))
}

func changeTimes(file string, c *caller, values []uint64) error {
	if values[0] == 0 {
		return unix.UtimesNanoAt(unix.AT_FDCWD, file, nil, 0)
	}
	var times [2]unix.Timespec
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))
	if c.read(raw, values[0]) < len(raw) {
		return unix.EFAULT
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}
