// Package standin describes the paths for which a git commit holds only a stand-in:
// a submodule's commit, a Git LFS pointer, or git-crypt's ciphertext.
package standin

// Report is what discovery must know of a tree beside its files. Its paths start from the top.
type Report struct {
	// Submodules has every submodule, fetched or not.
	Submodules map[string]bool
	// Missing has the submodules and files whose content cannot be had, each with the cause and the remedy.
	Missing map[string]string
	// OnDemand lists the files that are copied only for the roots that need them: those in Git LFS, and large ones.
	OnDemand []string
}
