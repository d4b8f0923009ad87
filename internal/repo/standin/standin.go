// Package standin describes the paths for which a git commit holds only a stand-in:
// a submodule's commit, a Git LFS pointer, or git-crypt's ciphertext.
package standin

// Report lists the stand-ins of a tree for discovery. Its paths are relative to the top of the repository.
type Report struct {
	// Submodules has every submodule, fetched or not.
	Submodules map[string]bool
	// Missing maps each submodule or file whose content is not available to a message with the cause and the remedy.
	Missing map[string]string
	// OnDemand lists the Git LFS files and large files, which are copied only for the roots that need them.
	OnDemand []string
}
