package github

import (
	"fmt"
	"testing"
)

func TestTheCacheKeepsToItsLimit(t *testing.T) {
	cache := newPageCache(10_000)
	page := cachedPage{compressed: make([]byte, 1000-pageOverhead-len("00"))}
	for i := range 50 {
		cache.put(fmt.Sprintf("%02d", i%25), page)
	}
	if len(cache.pages) != 10 || cache.size != 10_000 {
		t.Errorf("it has %d pages in %d bytes, want 10 in 10000", len(cache.pages), cache.size)
	}
}
