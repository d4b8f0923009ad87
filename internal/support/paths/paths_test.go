package paths

import "testing"

func TestWithin(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		want      bool
	}{
		{"/a", "/a", true},
		{"/a", "/a/b", true},
		{"/a/", "/a/..b", true},
		{"/", "/a", true},
		{"/a", "/ab", false},
		{"/a", "/", false},
		{"/a", "/a/../b", false},
		{"/a", "a/b", false},
	} {
		if got := Within(c.dir, c.path); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.dir, c.path, got)
		}
	}
}
