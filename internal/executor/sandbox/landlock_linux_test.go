package sandbox

import "testing"

func TestOlderKernelsNameTheirGaps(t *testing.T) {
	supervised, both := Protection{Supervisor: true}, Protection{Supervisor: true, Namespaces: true}
	for _, tt := range []struct {
		abi, errata uintptr
		protection  Protection
		files       uint64
		gaps        int
	}{
		{1, 0, supervised, 0x1fff, 1}, {2, 0, both, 0x3fff, 1}, {4, 0, supervised, 0x7fff, 1},
		{6, 2, supervised, 0xffff, 1}, {9, 7, supervised, 0x1ffff, 0},
		{9, 7, Protection{Namespaces: true}, 0x1ffff, 1}, {99, 7, both, 0x1ffff, 0},
	} {
		l := landlockOf(tt.abi, tt.errata)
		if gaps := l.gaps(tt.protection); l.files != tt.files || len(gaps) != tt.gaps {
			t.Errorf("%+v: rights %#x, gaps %q", tt, l.files, gaps)
		}
	}
}
