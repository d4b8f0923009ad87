//go:build linux && !amd64

package sandbox

import "golang.org/x/sys/unix"

// See calls_linux_amd64.go. arm64 has none of the old calls.
var (
	legacyCalls       map[uint32]supervisedCall
	obsoleteTimeCalls []uint32
	openCalls         = map[uint32]uint32{unix.SYS_OPENAT: 2}
)
