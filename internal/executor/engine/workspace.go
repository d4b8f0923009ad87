package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/capped"
)

var (
	// lacksWorkspace matches init's error when the backend has other workspaces, but not the selected one.
	lacksWorkspace  = regexp.MustCompile(`Currently selected workspace "[^"]*" does not\s+exist`)
	listedWorkspace = regexp.MustCompile(`(?m)^[* ] (\S+)$`)
)

func (s *Session) workspaceFile() string { return filepath.Join(s.dataDir(), "environment") }

// selectWorkspace writes the file that `workspace select` would write. TF_WORKSPACE is not used, because init would
// then create a missing workspace in the backend.
func (s *Session) selectWorkspace() error {
	return s.replace(s.workspaceFile(), []byte(s.workspace), 0o600)
}

// installInAnyWorkspace calls install. If the job's workspace does not exist, it tries again in the default workspace.
func (s *Session) installInAnyWorkspace(ctx context.Context) error {
	err := s.install(ctx)
	if s.workspace == defaultWorkspace || !logMatches(err, lacksWorkspace) {
		return err
	}
	wanted := s.workspace
	s.workspace = defaultWorkspace
	retried := s.install(ctx)
	s.workspace = wanted
	if logMatches(retried, lacksWorkspace) {
		return err // A remote backend may have no default workspace.
	}
	return retried
}

// checkWorkspace detects that init ran in a different workspace, which means that the job's workspace does
// not exist in the backend.
func (s *Session) checkWorkspace(b *backend) error {
	var selected []byte
	err := s.inside(s.workspaceFile(), into(&selected, maxSource))
	switch {
	case err != nil:
		return err
	case s.workspace == defaultWorkspace, strings.TrimSpace(string(selected)) == s.workspace:
		return nil
	case b.family() == "remote":
		return &Error{Step: "init", Log: fmt.Appendf(nil,
			"Error: Workspace %q does not exist\n\nplanwarden does not create workspaces in a `%s` backend. "+
				"Check the name, or create it there with the execution mode Local.\n", s.workspace, b.Type)}
	}
	s.newWorkspace = b.Type != localBackend
	return s.selectWorkspace()
}

// NewWorkspace returns the job's workspace if it does not exist in the backend, or else "". Call it after Init. A plan
// for such a workspace can be reviewed, but not applied: call CreateWorkspace, and plan again.
func (s *Session) NewWorkspace() string {
	if s.newWorkspace {
		return s.workspace
	}
	return ""
}

// CreateWorkspace creates the job's workspace with the credentials of an apply, unless the backend has it.
func (s *Session) CreateWorkspace(ctx context.Context, applyEnv map[string]string) error {
	if !s.newWorkspace {
		return nil
	}
	return s.runLocking(ctx, applyEnv, "workspace new", s.workspace)
}

// withoutBackend runs a plan against an empty state in memory, because a backend would create the workspace
// that the plan reads. It edits the engine's record of the backend, which the engine trusts as long as the hash
// in the record matches the code.
func (s *Session) withoutBackend(plan func() error) error {
	original := s.read(s.backendRecord())
	var record map[string]any
	decoder := json.NewDecoder(bytes.NewReader(original))
	decoder.UseNumber() // The hash has too many digits for a float.
	err := decoder.Decode(&record)
	settings, ok := record["backend"].(map[string]any)
	if !ok {
		return errors.Join(errors.New("the engine's record of the backend cannot be read"), err)
	}
	settings["type"] = "inmem"
	settings["config"] = map[string]any{}
	changed, _ := json.Marshal(record) // It came from JSON.
	if err := s.replace(s.backendRecord(), changed, 0o600); err != nil {
		return err
	}
	return errors.Join(plan(), s.replace(s.backendRecord(), original, 0o600))
}

// Workspaces lists the backend's workspaces, except the default one, which engines always list. Call it after Init,
// and for a unit after Plan.
func (s *Session) Workspaces(ctx context.Context) (names []string, err error) {
	if slices.Contains([]string{localBackend, "http", "remote"}, s.backend.family()) {
		return nil, nil // These backends have no workspaces that a plan could miss without an error.
	}
	out := capped.Buffer{Limit: maxSource}
	c := s.inspection(ctx, "workspace list")
	c.stdout = &out
	if err := s.execute(ctx, c); err != nil {
		return nil, err
	}
	for _, match := range listedWorkspace.FindAllSubmatch(out.Bytes(), -1) {
		if name := string(match[1]); name != defaultWorkspace {
			names = append(names, name)
		}
	}
	return names, nil
}

// stillHasWorkspace reports whether the job's workspace still exists. It may have been deleted since the reused init.
func (s *Session) stillHasWorkspace(ctx context.Context) (bool, error) {
	if s.workspace == defaultWorkspace || s.backend.Type == localBackend || s.backend.family() == "remote" {
		return true, nil
	}
	names, err := s.Workspaces(ctx)
	return slices.Contains(names, s.workspace), err
}
