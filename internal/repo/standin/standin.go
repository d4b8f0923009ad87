// Package standin names the programs that keep a stand-in for a file in git, and restore the content in a clone.
package standin

// Filter is one such program.
type Filter string

// The filters whose stand-ins are recognized.
const (
	LFS      Filter = "Git LFS"
	GitCrypt Filter = "git-crypt"
)
