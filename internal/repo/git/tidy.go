package git

import (
	"context"
	"io/fs"
	"os"
	"time"
)

const (
	// mostPacks is how many fetches are kept apart. Each leaves a pack, and every pack slows a look-up.
	mostPacks = 50
	// tidyPause spaces the tries, should git be unable to pack.
	tidyPause = time.Hour
)

// tidyIfDue packs the mirror in the background, which git allows beside fetches
// and reads. Only the fetch that may run calls it.
func (r *Repo) tidyIfDue(ctx context.Context) {
	packs, _ := fs.Glob(os.DirFS(r.dir), "objects/pack/*.pack")
	if len(packs) < mostPacks || time.Since(r.tidied) < tidyPause {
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
