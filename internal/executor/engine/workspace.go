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
	// lacksWorkspace matches init's error where the backend has several workspaces, and not the selected one.
	lacksWorkspace  = regexp.MustCompile(`Currently selected workspace "[^"]*" does not\s+exist`)
	listedWorkspace = regexp.MustCompile(`(?m)^[* ] (\S+)$`)
)

func (s *Session) workspaceFile() string { return filepath.Join(s.dataDir(), "environment") }

// selectWorkspace writes what `workspace select` would. Under TF_WORKSPACE
// instead, init would create a missing workspace in the backend.
func (s *Session) selectWorkspace() error {
	return s.replace(s.workspaceFile(), []byte(s.workspace), 0o600)
}

// installInAnyWorkspace is install, in the default workspace if the backend lacks the job's.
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
		return err // A remote backend need not have a default one.
	}
	return retried
}

// checkWorkspace notices that init ran in another workspace than the job's, which the backend then lacks.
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
			"Error: Workspace %q does not exist\n\nplanwarden does not create one in a `%s` backend. "+
				"Check its name, or create it there with the execution mode Local.\n", s.workspace, b.Type)}
	}
	s.newWorkspace = b.Type != localBackend
	return s.selectWorkspace()
}

// NewWorkspace returns the job's workspace if the backend lacks it, or else "". It follows Init.
// A plan of such a workspace can be reviewed, but not applied: call CreateWorkspace, and plan again.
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
	return s.alter(ctx, applyEnv, "workspace new", s.workspace)
}

// withoutBackend runs a plan against an empty state in memory, since a backend creates the workspace that a
// plan reads. While the hash in its record of the backend fits the code, an engine uses what that record says.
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
	settings["type"], settings["config"] = "inmem", map[string]any{}
	changed, _ := json.Marshal(record) // It came from JSON.
	if err := s.replace(s.backendRecord(), changed, 0o600); err != nil {
		return err
	}
	return errors.Join(plan(), s.replace(s.backendRecord(), original, 0o600))
}

// Workspaces lists those of the backend but for the default one, which is always said to exist.
// It follows Init, and for a unit also Plan.
func (s *Session) Workspaces(ctx context.Context) (names []string, err error) {
	if slices.Contains([]string{localBackend, "http", "remote"}, s.backend.family()) {
		return nil, nil // These have none, or none that a plan could miss in silence.
	}
	c, out := s.inspection(ctx, "workspace list"), capped.Buffer{Limit: maxSource}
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

// stillHasWorkspace notices that the job's workspace was deleted after the init that is reused.
func (s *Session) stillHasWorkspace(ctx context.Context) (bool, error) {
	if s.workspace == defaultWorkspace || s.backend.Type == localBackend || s.backend.family() == "remote" {
		return true, nil
	}
	names, err := s.Workspaces(ctx)
	return slices.Contains(names, s.workspace), err
}
