package git

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Traces lists how a checkout differs from its tree, apart from new files. Each list is sorted.
type Traces struct {
	// Altered are the tree's files and links that have another content or mode,
	// and Removed those that are gone, or are now neither a file nor a link.
	Altered, Removed []string
	// Displaced are the tree's folders that something else has replaced.
	Displaced []string
	// Links are the symbolic links that are new or changed.
	Links []string
}

// Traces compares the folder with the tree of its last Sync. A file that was written again with the same content does
// not count.
func (c *Checkout) Traces(tree *Tree) (t Traces, err error) {
	seen := make(map[*node]bool, len(tree.nodes))
	err = c.walk(func(name string, entry fs.DirEntry) error {
		n := tree.nodes[name]
		switch {
		case n == nil:
		case n.IsDir():
			if !entry.IsDir() {
				t.Displaced = append(t.Displaced, name)
			}
		case entry.Type()&^fs.ModeSymlink == 0:
			seen[n] = true
			if _, same := c.check(n); same || c.holds(tree, n) {
				return nil
			}
			t.Altered = append(t.Altered, name)
		}
		if entry.Type() == fs.ModeSymlink {
			t.Links = append(t.Links, name)
		}
		return nil
	})
	if err != nil {
		return Traces{}, fmt.Errorf("look for altered files: %w", err)
	}
	for name, n := range tree.nodes {
		if !n.IsDir() && !seen[n] {
			t.Removed = append(t.Removed, name)
		}
	}
	for _, names := range [][]string{t.Altered, t.Removed, t.Displaced, t.Links} {
		slices.Sort(names)
	}
	return t, nil
}

// holds reports whether the file or link on disk is as Sync would write it for n.
func (c *Checkout) holds(tree *Tree, n *node) bool {
	const told = fs.ModeType | 0o100
	file := filepath.Join(c.dir, n.path)
	if link := c.supply.linkFor(n); link != "" {
		target, err := os.Readlink(file)
		return err == nil && target == link
	}
	info, err := os.Lstat(file)
	if err != nil || info.Mode()&told != n.Mode()&told || info.Size() != n.size {
		return false
	}
	if n.gitMode == gitLink {
		want, unread := tree.content(n)
		target, err := os.Readlink(file)
		return unread == nil && err == nil && target == string(want)
	}
	return c.hasContent(n.path, n)
}

// IsCopyOfLarge reports whether a file of the folder has the base name and the content of a large file of tree.
func (c *Checkout) IsCopyOfLarge(tree *Tree, name string) bool {
	info, err := os.Lstat(filepath.Join(c.dir, name))
	if err != nil || !info.Mode().IsRegular() || info.Size() <= largeFile {
		return false
	}
	for _, n := range tree.nodes {
		if n.size == info.Size() && n.Name() == info.Name() && n.path != name && c.hasContent(name, n) {
			return true
		}
	}
	return false
}

// hasContent reports whether a file of the folder has the content of n.
func (c *Checkout) hasContent(name string, n *node) bool {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	sum := newChecksum(n)
	return copyRegular(sum, root, name, n.size) == nil && sum.matches()
}
