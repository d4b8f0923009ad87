package errored

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// With state encryption, OpenTofu encrypts errored.tfstate too, but `state push` reads only unencrypted states.
// OpenTofu has no command to decrypt a file. `state pull` does decrypt, so Decrypt gives the root a local
// backend that holds the file.

// overrideFile sorts last, so that its backend wins over that of any other override.
const overrideFile = "zzz_planwarden_decrypt_override.tf"

// Encrypted reports whether a state has OpenTofu's own encryption.
func Encrypted(state []byte) bool {
	var envelope struct {
		Version string `json:"encryption_version"`
	}
	return json.Unmarshal(state, &envelope) == nil && envelope.Version != ""
}

// Decrypt undoes OpenTofu's state encryption. The working directory must be the initialized root module, and its
// variables must be in the environment or in flags. Decrypt does not contact the root's backend.
func Decrypt(ctx context.Context, tofu string, flags []string, state []byte) ([]byte, error) {
	rootData, err := filepath.Abs(cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(rootData); err != nil {
		return nil, errors.New("this folder is not an initialized root module")
	}
	data, err := os.MkdirTemp("", "planwarden-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(data) }() // What it holds is encrypted.
	block, err := makeLocalBackend(data, rootData, state)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(overrideFile, []byte(block), 0o600); err != nil {
		return nil, err
	}

	var log strings.Builder
	pull := exec.CommandContext(ctx, tofu, append([]string{"state", "pull", "-no-color"}, flags...)...)
	pull.Env = append(os.Environ(), "TF_DATA_DIR="+data)
	pull.Stderr = &log
	plain, err := pull.Output()
	if err := os.Remove(overrideFile); err != nil {
		return nil, err
	}
	// Warnings about the CLI configuration may come first.
	_, rest, found := strings.Cut("\n"+string(plain), "\n{")
	if err != nil || !found {
		return nil, fmt.Errorf("`%s state pull` failed: %w\n%s", tofu, cmp.Or(err, errors.New("no state")), &log)
	}
	return []byte("{" + rest), nil
}

// makeLocalBackend fills the folder data as init would for a local backend that holds state. It links the root's
// providers, modules and workspace from rootData, and returns the backend's HCL block.
func makeLocalBackend(data, rootData string, state []byte) (block string, err error) {
	selected, _ := os.ReadFile(filepath.Join(rootData, "environment")) // If it is missing, the default is selected.
	workspace := cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
	workspaces := filepath.Join(data, "workspaces")
	file := filepath.Join(workspaces, workspace, "terraform.tfstate")
	settings := map[string]string{"path": file, "workspace_dir": workspaces}
	backend := map[string]any{"type": "local", "config": settings}
	record, err := json.Marshal(map[string]any{"version": 3, "backend": backend})
	err = errors.Join(err,
		os.MkdirAll(filepath.Dir(file), 0o700),
		os.WriteFile(file, state, 0o600),
		os.WriteFile(filepath.Join(data, "terraform.tfstate"), record, 0o600),
	)
	for _, name := range []string{"providers", "modules", "environment"} {
		err = errors.Join(err, os.Symlink(filepath.Join(rootData, name), filepath.Join(data, name)))
	}
	const format = "terraform {\n  backend \"local\" {\n    path = %q\n    workspace_dir = %q\n  }\n}\n"
	return fmt.Sprintf(format, file, workspaces), err
}
