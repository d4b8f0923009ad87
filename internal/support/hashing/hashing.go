// Package hashing hashes a list of strings.
package hashing

import (
	"crypto/sha256"
	"fmt"
)

// Sum returns a SHA-256 hash of the parts, as 64 hex digits. Keys, markers and digests are stored in this form, so it
// must never change.
func Sum(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
