// Package testbed holds what tests and the demo run planwarden against. The
// packages below it start real servers where that is possible, and fakes that
// speak HTTP where it is not.
package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// FindTool returns the path of a program: the pinned one that `make tools`
// installed, or else the one on PATH.
func FindTool(name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(Top(), ".tools", "bin", name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not installed: run `make tools`", name)
	}
	return path, nil
}

// Tool is FindTool for tests. A missing program skips the test under a bare
// `go test`, and fails it under `make test`.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := FindTool(name)
	if err != nil && os.Getenv("PLANWARDEN_REQUIRE_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return path
}

// Top returns the folder of go.mod above the working directory, or "." without one.
func Top() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return "."
}

// Outside returns a path in the folder that holds other projects' plans, webhook requests and API descriptions. These
// files may not be copied into the repository, so tests that need them are skipped when they are missing.
func Outside(parts ...string) string {
	return filepath.Join(append([]string{Top(), "..", "shared", "outside"}, parts...)...)
}
