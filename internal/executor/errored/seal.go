// Package errored protects an errored.tfstate, the state that an engine could not save to its backend. It encrypts the
// file with the service's key, and turns it back into a form that `state push` can read.
package errored

import (
	"bytes"
	"fmt"
	"os"

	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// A sealed file has firstLine, then a line with the path of the configuration file, and then the encrypted state.
const (
	firstLine = "This state is encrypted. Read it with `planwarden unseal`.\n"
	binding   = "errored state"
)

// Seal encrypts the file at path in place, unless it is already sealed. configFile is the configuration file
// from which box got its key.
func Seal(path string, box *seal.Box, configFile string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if sealed, ok := Parse(content); ok {
		if _, err := sealed.Open(box); err == nil {
			return nil
		}
	}
	return atomicfile.Write(path, append([]byte(firstLine+configFile+"\n"), box.Seal(content, binding)...), 0o600)
}

// Sealed is the content of a file that Seal has encrypted.
type Sealed struct {
	// ConfigFile is the configuration file of the server or the agent that sealed the state.
	ConfigFile string
	data       []byte
}

// Parse splits the content of a sealed file. It returns false if the file is not sealed.
func Parse(content []byte) (Sealed, bool) {
	rest, sealed := bytes.CutPrefix(content, []byte(firstLine))
	configFile, data, _ := bytes.Cut(rest, []byte("\n"))
	return Sealed{ConfigFile: string(configFile), data: data}, sealed
}

// Open returns the decrypted state.
func (s Sealed) Open(box *seal.Box) ([]byte, error) { return box.Open(s.data, binding) }
