package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// CommitFiles makes a commit on top of parent, on no branch, that writes files. A nil content deletes its file.
func (r *Repo) CommitFiles(ctx context.Context, parent string, files map[string][]byte, draft Draft) (string, error) {
	dir, err := os.MkdirTemp("", "planwarden-index-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	run := func(input []byte, args ...string) (string, error) {
		cmd := r.command(ctx, nil, args...)
		cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+filepath.Join(dir, "index"))
		cmd.Stdin = bytes.NewReader(input)
		out, err := output(ctx, cmd)
		return strings.TrimSpace(out), err
	}

	var entries []byte
	for name, content := range files {
		blob, err := run(content, "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		mode := "100644"
		if content == nil {
			mode = "0"
		}
		entries = fmt.Appendf(entries, "%s %s\t%s\x00", mode, blob, name)
	}
	if _, err := run(nil, "read-tree", "--end-of-options", parent); err != nil {
		return "", err
	}
	if _, err := run(entries, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := run(nil, "write-tree")
	if err != nil {
		return "", err
	}
	return r.commitTree(ctx, tree, parent, draft)
}
