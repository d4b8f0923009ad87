package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const gitFolder = ".git"

// AddGitFolders follows a Sync to a tree from Clone. It lets git work in the checkout and in its submodules,
// with head as the checkout's commit.
//
// The folders hold no credential and no hook, and borrow the mirrors' objects. The service never reads them,
// and never runs git in a checkout. The next Sync or Clean removes them.
func (c *Checkout) AddGitFolders(ctx context.Context, tree *Tree, head string) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, p := range tree.parts {
		files, err := p.gitFiles(ctx, tree, cmp.Or(p.commit, head))
		if err != nil {
			return err
		}
		dir := path.Join(p.dir, gitFolder)
		err = errors.Join(root.MkdirAll(dir+"/objects/info", 0o755), root.Mkdir(dir+"/refs", 0o755))
		for name, content := range files {
			err = errors.Join(err, root.WriteFile(path.Join(dir, name), []byte(content), 0o644))
		}
		if err != nil {
			return fmt.Errorf("write %s: %w", dir, err)
		}
	}
	return nil
}

// gitFiles returns the contents of the part's .git folder, by their paths in it.
func (p *part) gitFiles(ctx context.Context, tree *Tree, head string) (map[string]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index == nil {
		var err error
		if p.index, err = p.makeIndex(ctx, tree); err != nil {
			return nil, err
		}
	}
	const config = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n" +
		"[remote \"origin\"]\n\turl = %q\n"
	return map[string]string{
		"HEAD":                    head + "\n",
		"config":                  fmt.Sprintf(config, p.url),
		"index":                   string(p.index),
		"objects/info/alternates": filepath.Join(p.repo.dir, "objects") + "\n",
	}, nil
}

// makeIndex returns git's index of the part. It makes `git status` ignore the files that a checkout may have as links
// or from LFS.
func (p *part) makeIndex(ctx context.Context, tree *Tree) ([]byte, error) {
	w, err := p.openTempIndex(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	special := slices.DeleteFunc(slices.Clone(p.entries), func(n *node) bool {
		return n.IsDir() || !tree.isOnDemand(n) && tree.missing[n.path] == ""
	})
	if len(special) > 0 {
		if _, err := w.git(ctx, w.names(special), "update-index", "--assume-unchanged", "-z", "--stdin"); err != nil {
			return nil, fmt.Errorf("make the index of tree %s: %w", p.tree, err)
		}
	}
	return os.ReadFile(w.indexFile())
}
