package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"
)

const (
	// largeFile is the size above which a file is copied only for the roots that need it.
	largeFile = 4 << 20
	// spareBytes bounds the LFS files that are fetched for a root that is not known to read them.
	spareBytes = 256 << 20
	// readTime bounds the fetch of a small LFS file that is read through the Tree.
	readTime = time.Minute
)

// Demand is how much a root wants a file.
type Demand int

// The demands, in rising order.
const (
	// Unwanted is for the files of a root that will not run.
	Unwanted Demand = iota
	// Spare is for a file that the root is not known to read. A script may still read it.
	Spare
	// Likely is for one that it may read, and Needed for one that it does read.
	Likely
	Needed
)

// Supply says which files of one checkout are missing, and which are links to a shared copy.
type Supply struct {
	// Missing has the cause and the remedy for each submodule and file whose content the checkout lacks.
	Missing map[string]string
	// shared has the path of the read-only copy that stands for each large file.
	shared map[string]string
}

// linkFor returns the target of the link that takes a file's place, or "".
func (s Supply) linkFor(n *node) string {
	if s.Missing[n.path] != "" && !n.IsDir() {
		return n.Name()
	}
	return s.shared[n.path]
}

func (t *Tree) isOnDemand(n *node) bool {
	return (n.inLFS || n.size > largeFile) && n.Mode().IsRegular() && t.missing[n.path] == ""
}

const notFetched = "That file was not fetched."

func (t *Tree) withoutLFS() Supply {
	supply := Supply{Missing: maps.Clone(t.missing)}
	for name, n := range t.nodes {
		if n.inLFS {
			supply.Missing[name] = notFetched
		}
	}
	return supply
}

// Supply fetches the LFS files for one root's checkout. Each large file that the root does not need becomes a link to a
// shared copy. A file that cannot be fetched is not an error: it is listed as missing.
func (t *Tree) Supply(ctx context.Context, demandFor func(name string) Demand) (Supply, error) {
	supply := Supply{Missing: maps.Clone(t.missing), shared: map[string]string{}}
	demands := map[*node]Demand{}
	for name, n := range t.nodes {
		if !t.isOnDemand(n) {
			continue
		}
		if demand := demandFor(name); demand == Unwanted {
			supply.Missing[name] = notFetched
		} else {
			demands[n] = demand
		}
	}
	for p, files := range t.chooseLFS(demands, supply.Missing) {
		for n, err := range p.fetchLFS(ctx, t.access, files) {
			supply.Missing[n.path] = "That file is kept in Git LFS, and cannot be fetched: " + err.Error() + "."
		}
	}
	for n, demand := range demands {
		if demand == Needed || n.size <= largeFile || supply.Missing[n.path] != "" {
			continue
		}
		store := &n.part.repo.files
		if !store.has(n) {
			pruneUnused(store.dir)
			if err := store.add(ctx, n, func(w io.Writer) error { return t.copy(w, n) }); err != nil {
				return Supply{}, fmt.Errorf("store %s: %w", n.path, err)
			}
		}
		supply.shared[n.path] = store.path(n)
	}
	return supply, ctx.Err()
}

// chooseLFS returns the LFS files that fit the limits, and notes the others as missing. It goes by the sizes
// in the pointers, so a refusal costs no download.
func (t *Tree) chooseLFS(demands map[*node]Demand, missing map[string]string) map[*part][]*node {
	files := slices.DeleteFunc(slices.Collect(maps.Keys(demands)), func(n *node) bool { return !n.inLFS })
	slices.SortFunc(files, func(a, b *node) int {
		return cmp.Or(cmp.Compare(demands[b], demands[a]), cmp.Compare(a.size, b.size), cmp.Compare(a.path, b.path))
	})
	chosen := map[*part][]*node{}
	var total, spare int64
	for _, n := range files {
		switch {
		case demands[n] == Spare && spare+n.size > spareBytes:
			missing[n.path] = "That file is kept in Git LFS, and is too large to fetch for a root that is not known " +
				"to read it. List it under the root's `watch` in .planwarden.yaml."
		case total+n.size > t.access.LFSSize:
			missing[n.path] = fmt.Sprintf("That file is kept in Git LFS, and the root's LFS files exceed %d MB. "+
				"Let the provider download it from a URL, or ask the operator to raise `limits.lfs_size`.",
				t.access.LFSSize>>20)
			if demands[n] == Needed {
				// The root cannot be planned, so nothing is fetched.
				for _, other := range files {
					missing[other.path] = missing[n.path]
				}
				return nil
			}
		default:
			chosen[n.part], total = append(chosen[n.part], n), total+n.size
			if demands[n] == Spare {
				spare += n.size
			}
		}
	}
	return chosen
}

var errNotFetched = errors.New("its content is in Git LFS, and was not fetched")

// copyFromLFS copies an LFS object. It fetches a small one, so that discovery can read a file of settings.
func (t *Tree) copyFromLFS(w io.Writer, n *node) error {
	store := &n.part.repo.files
	if !store.has(n) {
		if n.size > min(largeFile, t.access.LFSSize) || n.part.lfsDown.Load() {
			return errNotFetched
		}
		ctx, cancel := context.WithTimeout(context.Background(), readTime) // A file system has no context.
		defer cancel()
		if err := n.part.fetchLFS(ctx, t.access, []*node{n})[n]; err != nil {
			t.incomplete.Store(true)
			n.part.lfsDown.Store(ctx.Err() != nil)
			return err
		}
	}
	return store.copy(w, n)
}

// SharedFolders lists the folders outside a checkout of the tree that its links and its git files lead to.
// Programs in the checkout must be able to read them, and must not be able to write them.
func (t *Tree) SharedFolders() (dirs []string) {
	for _, p := range t.parts {
		dirs = append(dirs, filepath.Join(p.repo.dir, "objects"), p.repo.files.dir)
	}
	return dirs
}
