package git

import (
	"bytes"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// The modes of entries in a git tree.
const (
	gitDir        = "040000"
	gitFile       = "100644"
	gitExecutable = "100755"
	gitLink       = "120000"
	gitSubmodule  = "160000"
)

// node is an entry of a Tree, and its fs.FileInfo.
type node struct {
	path, gitMode, id string
	size              int64
	children          []*node
	// part is the repository that holds the content.
	part *part
	// inLFS is true when id and size are those of a Git LFS object.
	inLFS bool
}

func (n *node) Name() string       { return path.Base(n.path) }
func (n *node) Size() int64        { return n.size }
func (n *node) ModTime() time.Time { return time.Time{} }
func (n *node) IsDir() bool        { return n.Mode().IsDir() }
func (n *node) Sys() any           { return nil }

func (n *node) Mode() fs.FileMode {
	switch n.gitMode {
	case gitDir, gitSubmodule:
		return fs.ModeDir | 0o755
	case gitLink:
		return fs.ModeSymlink | 0o777
	case gitExecutable:
		return 0o755
	default:
		return 0o644
	}
}

// named describes n under the name by which it was reached, which may be a link's.
func (n *node) named(name string) fs.FileInfo {
	return &node{path: name, gitMode: n.gitMode, size: n.size}
}

func (n *node) entries() []fs.DirEntry {
	entries := make([]fs.DirEntry, len(n.children))
	for i, child := range n.children {
		entries[i] = fs.FileInfoToDirEntry(child)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

type openDir struct {
	info   fs.FileInfo
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *openDir) Close() error               { return nil }

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: fs.ErrInvalid}
}

func (d *openDir) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.unread) {
		count = len(d.unread)
	}
	entries := d.unread[:count:count]
	d.unread = d.unread[count:]
	return entries, nil
}
