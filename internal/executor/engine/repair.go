package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/plan/explain"
)

// lockProbe is an address that no state has. Untainting it takes the lock and writes nothing.
const lockProbe = "terraform_data.planwarden_lock_probe"

// alter runs a command that takes or frees the state's lock, with the credentials of an apply.
func (s *Session) alter(ctx context.Context, applyEnv environment, command string, args ...string) error {
	env := environment{}
	maps.Copy(env, applyEnv)
	maps.Copy(env, s.job.Managed.applyEnv())
	args = slices.Concat([]string{command, "-no-color"}, s.readingFlags(ctx), args)
	if s.isUnit() {
		args = append([]string{"run", "--"}, args...) // Terragrunt has shortcuts for the common commands only.
	}
	return s.execute(ctx, s.command(env, args...))
}

// Untaint marks a resource as sound.
func (s *Session) Untaint(ctx context.Context, applyEnv map[string]string, address string) error {
	return s.alter(ctx, applyEnv, "untaint", address)
}

// StateLock returns the ID of the lock on the state, or "" when it is free.
func (s *Session) StateLock(ctx context.Context, applyEnv map[string]string) (string, error) {
	err := s.alter(ctx, applyEnv, "untaint", "-allow-missing", lockProbe)
	if failure, ok := errors.AsType[*Error](err); ok {
		if id := explain.LockID(string(failure.Log)); id != "" {
			return id, nil
		}
	}
	return "", err
}

// ForceUnlock frees the state's lock if it has this ID. That is checked here,
// since Terraform's http backend frees whichever lock there is.
func (s *Session) ForceUnlock(ctx context.Context, applyEnv map[string]string, id string) error {
	switch held, err := s.StateLock(ctx, applyEnv); {
	case err != nil:
		return err
	case held == "":
		return errors.New("the state is not locked, so there is nothing to free")
	case held != id:
		return fmt.Errorf("the state's lock has the ID %s: make sure that whoever holds it has stopped, then name that one", held)
	}
	return s.alter(ctx, applyEnv, "force-unlock", "-force", id)
}

// SaysDestroy reports whether a removed block takes `destroy = false`. Terraform
// destroys without it, and OpenTofu before 1.10 refuses it.
func (s *Session) SaysDestroy(ctx context.Context) bool {
	return s.program.Name != tofu || s.since(ctx, 10)
}
