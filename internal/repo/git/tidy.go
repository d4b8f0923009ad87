package git

import (
	"context"
	"io/fs"
	"os"
	"time"
)

const (
	// maxPacks is how many packs a mirror may have before it is repacked. Each fetch leaves a pack, and every pack
	// slows lookups.
	maxPacks = 50
	// tidyPause is the shortest time between two attempts, in case git cannot repack.
	tidyPause = time.Hour
)

// tidyIfDue repacks the mirror in the background, which git allows during fetches and reads. The caller must have
// entered the mirror.
func (r *Repo) tidyIfDue(ctx context.Context) {
	packs, _ := fs.Glob(os.DirFS(r.dir), "objects/pack/*.pack")
	if len(packs) < maxPacks || time.Since(r.tidied) < tidyPause {
		return
	}
	r.tidied = time.Now()
	r.tidying.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPause)
		defer cancel()
		_, _ = r.git(ctx, "gc", "--quiet") // An untidy mirror works all the same.
		r.objects.rest()                   // It holds the old packs open.
	})
}
