package redact

import (
	"strings"
	"testing"
)

func FuzzString(f *testing.F) {
	f.Add("password: ", "x", "\nchpasswd:\n  list: |\n    root:a\n")
	f.Add(`{"token":"`, "a\"\\é", `"} https://u:p@h`)
	f.Fuzz(func(t *testing.T, before, middle, after string) {
		secret := "Zq1" + middle + "Xj2"
		if got := New(secret).String(before + secret + after); strings.Contains(got, secret) ||
			!strings.Contains(got, Mask) {
			t.Errorf("%q", got)
		}
	})
}
