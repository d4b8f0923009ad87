package sandbox

import "testing"

func TestWhatEachKernelCovers(t *testing.T) {
	for _, tt := range []struct {
		abi, errata      uintptr
		files            uint64
		signals, sockets bool
	}{
		{1, 0, 0x1fff, false, false}, {2, 0, 0x3fff, false, false}, {4, 0, 0x7fff, false, false},
		{6, 0, 0xffff, false, false}, {6, 2, 0xffff, true, false},
		{9, 7, 0x1ffff, true, true}, {99, 7, 0x1ffff, true, true},
	} {
		l := landlockOf(tt.abi, tt.errata)
		if l.files != tt.files || l.coversSignals() != tt.signals || l.coversSockets() != tt.sockets {
			t.Errorf("%+v: got %+v", tt, l)
		}
	}
}
