// Package keyfile distinguishes public keys and certificates from files that may be secret.
package keyfile

import (
	"bytes"
	"path/filepath"
)

// IsPublic reports whether a file holds only public keys or certificates.
// Without content, it judges by the name alone.
func IsPublic(path string, content []byte) bool {
	if bytes.Contains(content, []byte("PRIVATE KEY")) {
		return false
	}
	switch filepath.Base(path) {
	case "known_hosts", "ssh_known_hosts", "authorized_keys":
		return true
	}
	return filepath.Ext(path) == ".pub" || bytes.HasPrefix(content, []byte("-----BEGIN CERTIFICATE-----"))
}
