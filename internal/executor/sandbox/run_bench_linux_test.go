package sandbox

import (
	"os/exec"
	"testing"
)

// BenchmarkRun shows what the sandbox adds to each command of a plan.
func BenchmarkRun(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if err := exec.CommandContext(b.Context(), "/bin/sh", "-c", "").Run(); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, namespaces := range map[string]bool{"namespaces": true, "Landlock alone": false} {
		b.Run(name, func(b *testing.B) {
			host, err := New(Options{Namespaces: namespaces})
			if err != nil {
				b.Fatal(err)
			}
			rules := append(host.Base(), Allow(Write, b.TempDir(), b.TempDir(), b.TempDir())...)
			for b.Loop() {
				if _, err := host.Run(b.Context(),
					Command{Args: []string{"/bin/sh", "-c", ""}, Rules: rules}); err != nil {
					b.Skip(err)
				}
			}
		})
	}
}
