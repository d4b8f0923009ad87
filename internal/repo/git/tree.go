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
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// maxLinks ends a loop of symbolic links.
const maxLinks = 40

// Tree is a git tree as a read-only file system, safe for concurrent use. Links resolve only within it.
type Tree struct {
	nodes map[string]*node
	// parts are the repository and its fetched submodules, parents first.
	parts []*part
	// missing has the cause for each submodule and file whose content cannot be fetched.
	missing map[string]string
	// access is zero unless the tree was opened by Clone.
	access Access
	// submodules counts those that Clone has tried to fetch. All fetches must end by fetchDeadline.
	submodules    int
	fetchDeadline time.Time

	failure    atomic.Pointer[error]
	incomplete atomic.Bool
}

// part is one repository within a Tree.
type part struct {
	repo *Repo
	// dir is the part's folder in the Tree, and tree is its object id. commit is set only for a submodule.
	dir, tree, commit string
	// entries are its own nodes, without those in its submodules.
	entries []*node
	// url and remote say where it came from. They are set only in a tree from Clone.
	url    string
	remote func(context.Context) (forge.Remote, error)
	// lfsDown is set once its LFS server has failed a read of the Tree.
	lfsDown atomic.Bool

	mu sync.Mutex
	// index is git's index of tree, once a checkout has needed it.
	index []byte
}

// Tree opens a commit or tree as git stores it: a submodule is an empty folder, and no attribute applies.
func (r *Repo) Tree(ctx context.Context, treeish string) (*Tree, error) {
	t := &Tree{nodes: map[string]*node{".": {path: ".", gitMode: gitDir}}, missing: map[string]string{}}
	top := &part{repo: r, dir: "."}
	if err := top.list(ctx, treeish); err != nil {
		return nil, err
	}
	t.graft(top)
	return t, nil
}

// list finds the part's entries.
func (p *part) list(ctx context.Context, treeish string) (err error) {
	if p.tree, err = p.repo.resolve(ctx, treeish+"^{tree}"); err != nil {
		return err
	}
	listing, err := p.repo.git(ctx, "ls-tree", "-r", "-t", "-l", "-z", p.tree)
	if err != nil {
		return fmt.Errorf("list tree %s: %w", p.tree, err)
	}
	modes := map[string]string{".": gitDir}
	for _, line := range fields(listing) {
		meta, name, _ := strings.Cut(line, "\t") // MODE TYPE ID SIZE, and the path. Parents come first.
		words, base := strings.Fields(meta), path.Base(name)
		isSound := len(words) == 4 && path.Clean(name) == name && base != ".." && !strings.EqualFold(base, ".git")
		if !isSound || modes[name] != "" || modes[path.Dir(name)] != gitDir {
			return fmt.Errorf("the commit holds a path that git would not check out: %q", name)
		}
		modes[name] = words[0]
		size, _ := strconv.ParseInt(words[3], 10, 64) // A folder has "-".
		n := &node{path: path.Join(p.dir, name), gitMode: words[0], id: words[2], size: size, part: p}
		p.entries = append(p.entries, n)
	}
	return nil
}

// own returns the path of one of the part's nodes from the part's top.
func (p *part) own(n *node) string {
	if p.dir == "." {
		return n.path
	}
	return n.path[len(p.dir)+1:]
}

// graft puts a part's entries into its folder.
func (t *Tree) graft(p *part) {
	t.parts = append(t.parts, p)
	for _, n := range p.entries {
		parent := t.nodes[path.Dir(n.path)]
		t.nodes[n.path], parent.children = n, append(parent.children, n)
	}
}

// ID returns the tree's object id.
func (t *Tree) ID() string { return t.parts[0].tree }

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
			target, _ := t.content(n) // Tree.Err reports a failure.
			links[name] = path.Join(path.Dir(name), string(target))
		}
	}
	return links
}

// Err returns the first failure to get a file's content from git. Check it after passing the tree to code that skips
// unreadable files.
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
	if n.inLFS {
		return t.copyFromLFS(w, n)
	}
	if _, err := n.part.repo.objects.copy(w, n.id); err != nil {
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
		if next == nil && at.IsDir() && t.missing[at.path] != "" {
			return fail(&MissingError{Path: at.path, Cause: t.missing[at.path]})
		}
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
