package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan/explain"
)

// lockProbe is an address that no state has. Untainting it takes the lock and writes nothing.
const lockProbe = "terraform_data.planwarden_lock_probe"

// LockLinger is how long a command that holds the state's lock may go on after the service has died.
const LockLinger = 30 * time.Second

// stateCommand returns a call such as "untaint" or "state push", with the credentials of an apply.
func (s *Session) stateCommand(ctx context.Context, applyEnv environment, command string, args ...string) call {
	env := environment{}
	maps.Copy(env, applyEnv)
	maps.Copy(env, s.job.Managed.applyEnv())
	args = slices.Concat(strings.Fields(command), []string{"-no-color"}, s.readingFlags(ctx), args)
	if s.isUnit() {
		args = append([]string{"run", "--"}, args...) // Terragrunt has shortcuts for the common commands only.
	}
	c := s.command(env, args...)
	c.step = command
	return c
}

// runLocking runs a command that takes or releases the state lock.
func (s *Session) runLocking(ctx context.Context, applyEnv environment, command string, args ...string) error {
	c := s.stateCommand(ctx, applyEnv, command, args...)
	c.locksState = true
	return s.execute(ctx, c)
}

// PullState returns the state, decrypted and unredacted. The result may be empty before the first apply.
func (s *Session) PullState(ctx context.Context, applyEnv map[string]string) ([]byte, error) {
	return s.output(ctx, s.stateCommand(ctx, applyEnv, "state pull"))
}

// PushState stores a state, while holding the state lock. If the stored state has resources, the engine refuses a state
// that has another lineage or is not newer.
func (s *Session) PushState(ctx context.Context, applyEnv map[string]string, state []byte) error {
	// Directly in the scratch folder, no program of the job can change it.
	file := filepath.Join(s.job.Scratch, "pushed.tfstate")
	if err := s.replace(file, state, 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(file) }() // If this fails, the file is removed with the checkout.
	return s.runLocking(ctx, applyEnv, "state push", file)
}

// HeldLock returns the ID of the state lock that made a command fail, or "".
func HeldLock(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return explain.LockID(string(failure.Log))
	}
	return ""
}

// Untaint removes the tainted mark from a resource.
func (s *Session) Untaint(ctx context.Context, applyEnv map[string]string, address string) error {
	return s.runLocking(ctx, applyEnv, "untaint", address)
}

// StateLock returns the ID of the lock on the state, or "" when it is free.
func (s *Session) StateLock(ctx context.Context, applyEnv map[string]string) (string, error) {
	err := s.runLocking(ctx, applyEnv, "untaint", "-allow-missing", lockProbe)
	if id := HeldLock(err); id != "" {
		return id, nil
	}
	return "", err
}

// ForceUnlock releases the state lock if it has this ID. The ID is checked here, because Terraform's http backend
// releases the lock whatever its ID is.
func (s *Session) ForceUnlock(ctx context.Context, applyEnv map[string]string, id string) error {
	switch held, err := s.StateLock(ctx, applyEnv); {
	case err != nil:
		return err
	case held == "":
		return errors.New("the state is not locked, so there is nothing to unlock")
	case held != id:
		return fmt.Errorf("the state lock has the ID %s, which is not the ID that you gave. "+
			"Make sure that the process that holds it has stopped, then try again with that ID", held)
	case s.job.Managed != nil:
		return s.job.Managed.Unlock(ctx, id)
	}
	return s.runLocking(ctx, applyEnv, "force-unlock", "-force", id)
}

// NeedsDestroyFalse reports whether a removed block must have `destroy = false`. Terraform destroys the
// resource without that setting, and OpenTofu before 1.10 refuses the setting.
func (s *Session) NeedsDestroyFalse(ctx context.Context) bool {
	return s.program.Name != tofu || s.atLeastMinor(ctx, 10)
}
