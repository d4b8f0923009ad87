package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/planwarden/planwarden/internal/repo/standin"
)

// maxLinks ends a loop of symbolic links.
const maxLinks = 40

// Tree is a git tree as a read-only file system, safe for concurrent use.
// Links resolve only within it, and a submodule is an empty folder.
type Tree struct {
	id      string
	nodes   map[string]*node
	objects *objects
	failure atomic.Pointer[error]

	findStandIns sync.Once
	standIns     map[string]standin.Filter
}

// Tree opens a commit or tree.
func (r *Repo) Tree(ctx context.Context, treeish string) (*Tree, error) {
	id, err := r.resolve(ctx, treeish+"^{tree}")
	if err != nil {
		return nil, err
	}
	listing, err := r.git(ctx, "ls-tree", "-r", "-t", "-l", "-z", id)
	if err != nil {
		return nil, fmt.Errorf("list tree %s: %w", id, err)
	}
	t := &Tree{id: id, nodes: map[string]*node{".": {path: ".", gitMode: gitDir}}, objects: &r.objects}
	for _, line := range fields(listing) {
		if err := t.add(line); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// add takes a line of ls-tree: "MODE TYPE ID SIZE\tPATH", parents first.
func (t *Tree) add(line string) error {
	meta, name, _ := strings.Cut(line, "\t")
	words, parent := strings.Fields(meta), t.nodes[path.Dir(name)]
	if len(words) != 4 || path.Clean(name) != name || path.Base(name) == ".." || strings.EqualFold(path.Base(name), ".git") ||
		t.nodes[name] != nil || parent == nil || !parent.IsDir() {
		return fmt.Errorf("the commit holds a path that git would not check out: %q", name)
	}
	size, _ := strconv.ParseInt(words[3], 10, 64) // A folder has "-".
	t.nodes[name] = &node{path: name, gitMode: words[0], id: words[2], size: size}
	parent.children = append(parent.children, t.nodes[name])
	return nil
}

// ID returns the tree's object id.
func (t *Tree) ID() string { return t.id }

// Blobs maps the path of every file, link and submodule to "MODE ID".
func (t *Tree) Blobs() map[string]string {
	blobs := make(map[string]string, len(t.nodes))
	for name, n := range t.nodes {
		if n.gitMode != gitDir {
			blobs[name] = n.gitMode + " " + n.id
		}
	}
	return blobs
}

// Links maps the path of every symbolic link to the path that it names, both from the top.
func (t *Tree) Links() map[string]string {
	links := map[string]string{}
	for name, n := range t.nodes {
		if n.gitMode == gitLink {
			target, _ := t.content(n) // Err tells of a failure.
			links[name] = path.Join(path.Dir(name), string(target))
		}
	}
	return links
}

// Err returns the first failure to get a file's content from git. Check it
// after lending the tree to code that passes over unreadable files.
func (t *Tree) Err() error {
	if failure := t.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	n, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if n.IsDir() {
		return &openDir{info: n.named(name), unread: n.entries()}, nil
	}
	content, err := t.content(n)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &openFile{Reader: bytes.NewReader(content), info: n.named(name)}, nil
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	n, err := t.find("read", name, true)
	if err != nil {
		return nil, err
	}
	if n.IsDir() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrInvalid}
	}
	return t.content(n)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	n, err := t.find("readdir", name, true)
	if err != nil {
		return nil, err
	}
	if !n.IsDir() {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: fs.ErrInvalid}
	}
	return n.entries(), nil
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) { return t.stat(name, true) }

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) { return t.stat(name, false) }

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	n, err := t.find("readlink", name, false)
	if err != nil {
		return "", err
	}
	if n.gitMode != gitLink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.content(n)
	return string(target), err
}

func (t *Tree) stat(name string, follow bool) (fs.FileInfo, error) {
	n, err := t.find("stat", name, follow)
	if err != nil {
		return nil, err
	}
	return n.named(name), nil
}

func (t *Tree) content(n *node) ([]byte, error) {
	var content bytes.Buffer
	err := t.copy(&content, n)
	return content.Bytes(), err
}

func (t *Tree) copy(w io.Writer, n *node) error {
	if _, err := t.objects.copy(w, n.id); err != nil {
		failure := fmt.Errorf("copy blob %s: %w", n.id, err)
		t.failure.CompareAndSwap(nil, &failure)
		return failure
	}
	return nil
}

// find walks to name, through links. follow says whether a link at the end is followed too.
func (t *Tree) find(op, name string, follow bool) (*node, error) {
	fail := func(err error) (*node, error) { return nil, &fs.PathError{Op: op, Path: name, Err: err} }
	if !fs.ValidPath(name) {
		return fail(fs.ErrInvalid)
	}
	at, rest := t.nodes["."], strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := t.nodes[path.Join(at.path, rest[0])]
		rest = rest[1:]
		if next == nil || !at.IsDir() {
			return fail(fs.ErrNotExist)
		}
		if next.gitMode != gitLink || len(rest) == 0 && !follow {
			at = next
			continue
		}
		target, err := t.content(next)
		if err != nil {
			return fail(err)
		}
		if links++; links > maxLinks || path.IsAbs(string(target)) {
			return fail(fs.ErrNotExist)
		}
		rest = slices.Concat(strings.Split(string(target), "/"), rest)
	}
	return at, nil
}
