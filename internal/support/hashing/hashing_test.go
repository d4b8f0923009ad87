package hashing

import "testing"

func TestSumNeverChanges(t *testing.T) {
	const want = "3fbca6adbf59e5062ff57fdf5e741a0a11de3f90b781b104fe6629c0279d8572"
	if got := Sum("a b", "c"); got != want || Sum("a", "b c") == want {
		t.Errorf("got %s, and %s for other parts", got, Sum("a", "b c"))
	}
}
