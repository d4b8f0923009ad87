package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Git itself reads the attributes and converts the files, so the result is that of a clone on Linux.
// No filter is configured, so no program of the repository's choice can run.

// changesContent matches a .gitattributes file that may make a checked-out file differ from its blob.
// On Linux, `text` alone never does.
var changesContent = regexp.MustCompile(`eol=crlf|\bident\b|working-tree-encoding|filter=`)

// attributes are the git attributes of one file that affect its content.
type attributes struct {
	filter   string
	converts bool
}

// applyAttributes updates the part's nodes to describe each file as a checkout would have it.
func (t *Tree) applyAttributes(ctx context.Context, p *part) error {
	var files []*node
	var rules []byte
	for _, n := range p.entries {
		if !n.Mode().IsRegular() {
			continue
		}
		files = append(files, n)
		if n.Name() == ".gitattributes" {
			content, _ := t.content(n) // Tree.Err reports a failure.
			rules = append(append(rules, content...), '\n')
		}
	}
	var byName map[string]attributes
	var w tempIndex
	if changesContent.Match(rules) {
		var err error
		if w, err = p.openTempIndex(ctx); err != nil {
			return err
		}
		defer w.close()
		if byName, err = w.readAttributes(ctx, files); err != nil {
			return err
		}
	}
	usesGitCrypt := bytes.Contains(rules, []byte("filter=git-crypt"))
	var converted []*node
	for _, n := range files {
		if a := byName[p.own(n)]; !t.recognize(n, a.filter, usesGitCrypt) && a.converts {
			converted = append(converted, n)
		}
	}
	if len(converted) == 0 {
		return nil
	}
	return w.convert(ctx, converted, t.missing)
}

// tempIndex is a temporary git index of a part, with an empty work tree.
type tempIndex struct {
	part *part
	dir  string
}

func (p *part) openTempIndex(ctx context.Context) (tempIndex, error) {
	dir, err := os.MkdirTemp(p.repo.dir, "index-")
	if err != nil {
		return tempIndex{}, err
	}
	w := tempIndex{p, dir}
	if err = os.Mkdir(w.workTree(), 0o700); err == nil {
		_, err = w.git(ctx, "", "read-tree", p.tree)
	}
	if err != nil {
		w.close()
		return tempIndex{}, fmt.Errorf("make the index of tree %s: %w", p.tree, err)
	}
	return w, nil
}

func (w tempIndex) workTree() string  { return filepath.Join(w.dir, "tree") }
func (w tempIndex) indexFile() string { return filepath.Join(w.dir, "index") }
func (w tempIndex) close()            { _ = os.RemoveAll(w.dir) } // A leftover folder is never read.

func (w tempIndex) git(ctx context.Context, input string, args ...string) (string, error) {
	settings := []setting{{"core.protectNTFS", "false"}}
	cmd := w.part.repo.command(ctx, settings, append([]string{"--work-tree=" + w.workTree()}, args...)...)
	cmd.Env = append(cmd.Env, "GIT_INDEX_FILE="+w.indexFile())
	cmd.Dir, cmd.Stdin = w.workTree(), strings.NewReader(input)
	return output(ctx, cmd)
}

// names lists files as the input of a command run with -z.
func (w tempIndex) names(files []*node) string {
	var list strings.Builder
	for _, n := range files {
		list.WriteString(w.part.own(n) + "\x00")
	}
	return list.String()
}

// readAttributes returns the files' attributes by their paths from the part's top.
func (w tempIndex) readAttributes(ctx context.Context, files []*node) (map[string]attributes, error) {
	out, err := w.git(ctx, w.names(files),
		"check-attr", "--cached", "-z", "--stdin", "filter", "eol", "ident", "working-tree-encoding")
	if err != nil {
		return nil, fmt.Errorf("read the attributes of tree %s: %w", w.part.tree, err)
	}
	byName := map[string]attributes{}
	for words := strings.Split(out, "\x00"); len(words) >= 3; words = words[3:] {
		name, attribute, value := words[0], words[1], words[2]
		if value == "unspecified" || value == "unset" || attribute == "eol" && value != "crlf" {
			continue
		}
		a := byName[name]
		if attribute == "filter" {
			a.filter = value
		} else {
			a.converts = true
		}
		byName[name] = a
	}
	return byName, nil
}

// convert checks files out, and stores what git wrote as their new blobs. It adds the files that git refuses to
// missing.
func (w tempIndex) convert(ctx context.Context, files []*node, missing map[string]string) error {
	_, err := w.git(ctx, w.names(files), "checkout-index", "--force", "-z", "--stdin")
	if refusal, ok := errors.AsType[*gitError](err); ok && strings.Contains(refusal.message, "working-tree-encoding") {
		if len(files) == 1 {
			missing[files[0].path] = "Git cannot check that file out (" + refusal.message + "). Correct .gitattributes."
			return nil
		}
		half := len(files) / 2
		return errors.Join(w.convert(ctx, files[:half], missing), w.convert(ctx, files[half:], missing))
	}
	if err != nil {
		return fmt.Errorf("apply the attributes of tree %s: %w", w.part.tree, err)
	}
	var quoted strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, n := range files {
		quoted.WriteString(`"` + escape.Replace(w.part.own(n)) + "\"\n")
	}
	out, err := w.git(ctx, quoted.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return fmt.Errorf("store the converted files of tree %s: %w", w.part.tree, err)
	}
	for i, id := range strings.Fields(out) {
		info, err := os.Lstat(filepath.Join(w.workTree(), w.part.own(files[i])))
		if err != nil {
			return err
		}
		files[i].id, files[i].size = id, info.Size()
	}
	return nil
}
