// Package paths compares file paths.
package paths

import "path/filepath"

// Within reports whether path is dir or lies under it. It compares the names
// only, so resolve symbolic links first where they matter.
func Within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
