package git

import (
	"bytes"
	"path"

	"github.com/planwarden/planwarden/internal/repo/standin"
)

const (
	lfsHeader      = "version https://git-lfs.github.com/spec/v1"
	gitCryptHeader = "\x00GITCRYPT\x00"
	// A pointer has a version, a hash and a size. Only extensions make it longer than usual.
	shortestPointer, longestUsualPointer, longestPointer = 120, 160, 1024
)

// StandIns maps the path of each file whose blob is an LFS pointer or git-crypt's
// ciphertext to its filter. Callers share the map. Err tells of a failure.
func (t *Tree) StandIns() map[string]standin.Filter {
	t.findStandIns.Do(func() {
		t.standIns = map[string]standin.Filter{}
		usesLFS, usesGitCrypt := t.filtersInUse()
		for name, n := range t.nodes {
			mayPoint := n.size >= shortestPointer &&
				(n.size <= longestUsualPointer || usesLFS && n.size <= longestPointer)
			if !n.Mode().IsRegular() || !mayPoint && !usesGitCrypt {
				continue
			}
			var start header
			_ = t.copy(&start, n)
			switch {
			case bytes.HasPrefix(start, []byte(gitCryptHeader)):
				t.standIns[name] = standin.GitCrypt
			case mayPoint && string(start) == lfsHeader:
				t.standIns[name] = standin.LFS
			}
		}
	})
	return t.standIns
}

// filtersInUse spares a repository without filters the reading of all its files.
func (t *Tree) filtersInUse() (lfs, gitCrypt bool) {
	for name, n := range t.nodes {
		if path.Base(name) == ".gitattributes" && n.Mode().IsRegular() {
			attributes, _ := t.content(n)
			lfs = lfs || bytes.Contains(attributes, []byte("filter=lfs"))
			gitCrypt = gitCrypt || bytes.Contains(attributes, []byte("filter=git-crypt"))
		}
	}
	return lfs, gitCrypt
}

// header keeps the first bytes that are written to it.
type header []byte

func (h *header) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), len(lfsHeader)-len(*h))]...)
	return len(p), nil
}
