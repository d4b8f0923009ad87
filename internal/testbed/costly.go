package testbed

import "testing"

// Costly skips a slow test in `make test`, which must stay quick. `make test-all` runs it.
func Costly(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("make test-all runs it")
	}
}
