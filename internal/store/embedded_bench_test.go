package store_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// BenchmarkEmbeddedQueue works on a queue that has many keys which are due later.
func BenchmarkEmbeddedQueue(b *testing.B) {
	for _, waiting := range []int{100, 100_000} {
		s := openEmbedded(b, filepath.Join(b.TempDir(), "store.db"))
		later := time.Now().Add(24 * time.Hour)
		var fill store.Change
		for i := range waiting {
			fill.Wake = append(fill.Wake, store.Wake{Queue: "q", Key: fmt.Sprintf("%06d", i), At: later})
		}
		s.commit(fill)

		b.Run("idle/"+strconv.Itoa(waiting), func(b *testing.B) {
			for b.Loop() {
				if _, ok, err := s.Claim(s.ctx, "q", long); ok || err != nil {
					b.Fatal(ok, err)
				}
			}
		})
		b.Run("turn/"+strconv.Itoa(waiting), func(b *testing.B) {
			s := subject{Store: s.Store, t: b, ctx: b.Context()}
			for b.Loop() {
				s.wake("k", 0)
				s.is(nil, s.Finish(s.ctx, s.claims("k", long), time.Time{}))
			}
		})
	}
}
