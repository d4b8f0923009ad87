package git

import (
	"bytes"
	"regexp"
	"strconv"
)

const (
	lfsHeader      = "version https://git-lfs.github.com/spec/v1"
	gitCryptHeader = "\x00GITCRYPT\x00"
	// A pointer has a version, a hash and a size. Only extensions make it longer than usual.
	shortestPointer, longestUsualPointer, longestPointer = 120, 160, 1024
)

// Why a file's content is missing.
const (
	encrypted = "That file is encrypted by git-crypt, and planwarden has no key to it. " +
		"Take it out of the repository, and supply its content by `env` or `files` in the server's configuration."
	untrackedPointer = "That file is a Git LFS pointer, but no .gitattributes gives it `filter=lfs`, " +
		"so a clone would not fetch its content either. Run `git lfs track` for it, and commit .gitattributes."
	unusualPointer = "That file is a Git LFS pointer that is damaged or needs an LFS extension, " +
		"and planwarden runs none. Commit the file again without the extension."
)

// plainPointer is a pointer without extensions: https://github.com/git-lfs/git-lfs/blob/main/docs/spec.md
var plainPointer = regexp.MustCompile(`^version \S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$`)

// recognize reports whether a file's blob is an LFS pointer or encrypted, and so is not the file's content. For a valid
// pointer it makes the node describe the LFS object. It marks the other files as missing.
func (t *Tree) recognize(n *node, filter string, usesGitCrypt bool) bool {
	mayPoint := n.size >= shortestPointer &&
		(n.size <= longestUsualPointer || filter == "lfs" && n.size <= longestPointer)
	if !mayPoint && !usesGitCrypt {
		return false
	}
	var start header
	_ = t.copy(&start, n) // Tree.Err reports a failure.
	switch pointer := plainPointer.FindSubmatch(start); {
	case bytes.HasPrefix(start, []byte(gitCryptHeader)):
		t.missing[n.path] = encrypted
	case !mayPoint || !bytes.HasPrefix(start, []byte(lfsHeader)):
		return false
	case filter != "lfs":
		t.missing[n.path] = untrackedPointer
	case pointer == nil:
		t.missing[n.path] = unusualPointer
	default:
		n.inLFS, n.id = true, string(pointer[1])
		n.size, _ = strconv.ParseInt(string(pointer[2]), 10, 64) // The pattern allows no other.
	}
	return true
}

// header keeps the first bytes that are written to it.
type header []byte

func (h *header) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), longestPointer-len(*h))]...)
	return len(p), nil
}
