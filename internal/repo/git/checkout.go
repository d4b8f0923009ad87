package git

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/support/scratch"
)

// Checkout is a folder that is brought from one tree to the next. A file whose content
// is missing becomes a link to itself, which can be neither read nor taken for absent.
//
// What it knows of its files is in memory, out of reach of the code that runs
// in the folder. A new Checkout therefore trusts nothing that it finds.
type Checkout struct {
	dir  string
	seed maphash.Seed
	// pristine has a hash of each file's identity and metadata, from when the file was written.
	pristine map[uint64]bool
	// supply is the Supply of the last Sync.
	supply Supply
}

// NewCheckout touches nothing until Sync.
func NewCheckout(dir string) *Checkout {
	return &Checkout{dir: filepath.Clean(dir), seed: maphash.MakeSeed()}
}

// Sync makes the folder hold tree and nothing else, and writes only what differs.
// Files in Git LFS are left out, as missing ones are.
func (c *Checkout) Sync(ctx context.Context, tree *Tree) error {
	return c.SyncWith(ctx, tree, tree.withoutLFS())
}

// SyncWith is Sync with the LFS files and large files that Tree.Supply has prepared.
func (c *Checkout) SyncWith(ctx context.Context, tree *Tree, supply Supply) error {
	c.supply = supply
	present, err := c.prune(tree)
	if err = errors.Join(err, tree.Err()); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var fill func(dir *node) error
	fill = func(dir *node) error {
		for _, n := range dir.children {
			if !present[n] {
				if err := errors.Join(c.write(root, tree, n), ctx.Err()); err != nil {
					return fmt.Errorf("check out %s: %w", n.path, err)
				}
			}
			if err := fill(n); err != nil {
				return err
			}
		}
		return nil
	}
	return fill(tree.nodes["."])
}

// Move takes the folder to a path that does not exist yet.
func (c *Checkout) Move(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	if err := os.Rename(c.dir, dir); err != nil {
		return err
	}
	c.dir = filepath.Clean(dir)
	return nil
}

// Clean removes every file that was written or changed since the Sync to tree.
func (c *Checkout) Clean(tree *Tree) error {
	_, err := c.prune(tree)
	return err
}

// Written lists, in order, the files and links that were written or altered
// since the Sync to tree, whether git would ignore them or not. It does not look into .git folders.
func (c *Checkout) Written(tree *Tree) (written []string, err error) {
	err = c.walk(func(name string, entry fs.DirEntry) error {
		if entry.IsDir() && entry.Name() == gitFolder {
			return fs.SkipDir
		}
		if _, same := c.check(tree.nodes[name]); !same && entry.Type()&^fs.ModeSymlink == 0 {
			written = append(written, name)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("look for written files: %w", err)
	}
	slices.Sort(written)
	return written, nil
}

// prune removes every file that differs from tree, and returns the nodes that stay.
func (c *Checkout) prune(tree *Tree) (map[*node]bool, error) {
	present, marks := map[*node]bool{}, map[uint64]bool{}
	if info, err := os.Lstat(c.dir); err != nil || info.Mode() != fs.ModeDir|0o700 || len(c.pristine) == 0 {
		c.pristine = marks
		return present, scratch.Empty(c.dir)
	}
	err := c.walk(func(name string, entry fs.DirEntry) error {
		n := tree.nodes[name]
		if mark, same := c.check(n); same {
			present[n], marks[mark] = true, true
			return nil
		}
		if err := scratch.Remove(filepath.Join(c.dir, name)); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	c.pristine = marks
	return present, err
}

func (c *Checkout) walk(visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == c.dir {
			return err
		}
		return visit(path[len(c.dir)+1:], entry)
	})
}

// check reports whether n, which may be nil, is on disk as it was written.
func (c *Checkout) check(n *node) (mark uint64, same bool) {
	if n == nil {
		return 0, false
	}
	mark, err := c.mark(n)
	return mark, err == nil && c.pristine[mark]
}

func (c *Checkout) mark(n *node) (uint64, error) {
	type file struct {
		path, gitMode, id, link string
		stamp                   scratch.Stamp
	}
	stamp, err := scratch.StampOf(filepath.Join(c.dir, n.path))
	if n.IsDir() {
		// A folder's times change with its entries, so only its mode counts.
		return maphash.Comparable(c.seed, file{path: n.path, stamp: scratch.Stamp{Mode: stamp.Mode}}), err
	}
	return maphash.Comparable(c.seed, file{n.path, n.gitMode, n.id, c.supply.linkFor(n), stamp}), err
}

func (c *Checkout) write(root *os.Root, tree *Tree, n *node) (err error) {
	switch {
	case n.IsDir():
		err = root.Mkdir(n.path, n.Mode().Perm())
	case c.supply.linkFor(n) != "":
		err = root.Symlink(c.supply.linkFor(n), n.path)
	case n.gitMode == gitLink:
		var target []byte
		if target, err = tree.content(n); err == nil {
			err = root.Symlink(string(target), n.path)
		}
	default:
		err = writeFile(root, tree, n)
	}
	if err != nil {
		return err
	}
	mark, err := c.mark(n)
	c.pristine[mark] = true
	return err
}

func writeFile(root *os.Root, tree *Tree, n *node) error {
	file, err := root.OpenFile(n.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, n.Mode())
	if err != nil {
		return err
	}
	// Dated back, so that a write within the same tick of the clock still shows.
	past := time.Now().Add(-2 * time.Second)
	return errors.Join(tree.copy(file, n), file.Close(), root.Chtimes(n.path, time.Time{}, past))
}
