package engine

import (
	"context"
	"errors"
	"fmt"
)

// ManagedState is a state that the Git host keeps. It is configured through the environment, because the engine saves
// any other backend setting on disk and in the plan. This lets a plan read the state at one address, and its apply
// write the state at another.
type ManagedState struct {
	// Plan is the login that unreviewed code gets. Apply is the login that can lock and write the state.
	Plan, Apply StateLogin
	// Unlock releases the state lock with the given ID.
	Unlock func(ctx context.Context, id string) error `json:"-"`
}

// StateLogin is an address of a managed state, with its credentials.
type StateLogin struct{ Address, Username, Password string }

// BackendOverride is the name of the file that gives an http backend to a root without a backend.
const BackendOverride = "planwarden_override.tf"

func (l StateLogin) env() environment {
	return environment{
		"TF_HTTP_ADDRESS":        l.Address,
		"TF_HTTP_LOCK_ADDRESS":   l.Address + "/lock",
		"TF_HTTP_UNLOCK_ADDRESS": l.Address + "/lock",
		"TF_HTTP_LOCK_METHOD":    "POST",
		"TF_HTTP_UNLOCK_METHOD":  "DELETE",
		"TF_HTTP_RETRY_WAIT_MIN": "5",
		"TF_HTTP_USERNAME":       l.Username,
		"TF_HTTP_PASSWORD":       l.Password,
	}
}

func (m *ManagedState) env() environment {
	if m == nil {
		return nil
	}
	return m.Plan.env()
}

// applyEnv returns the variables for an apply. They also identify the state, since a plan's login may differ each time.
func (m *ManagedState) applyEnv() environment {
	if m == nil {
		return nil
	}
	return m.Apply.env()
}

func (s *Session) pointAtManagedState(code *initInputs) error {
	// Terragrunt may still generate a backend for a unit.
	if s.job.Managed == nil || code.backend || s.isUnit() {
		return nil
	}
	return s.replace(s.fromRoot(BackendOverride), []byte("terraform {\n  backend \"http\" {}\n}\n"), 0o644)
}

// check fails if the root's backend has settings that would override the environment.
func (m *ManagedState) check(b *backend) error {
	switch {
	case m == nil:
		return nil
	case b.Type != "http":
		return fmt.Errorf("the root has `state` in .planwarden.yaml, but it also declares a %q backend. "+
			"Replace that with an empty http backend, or remove `state`", b.Type)
	case b.get("address")+b.get("lock_address")+b.get("unlock_address") != "":
		return errors.New("the root has `state` in .planwarden.yaml, " +
			"but its http backend has addresses of its own. Remove those addresses, or remove `state`")
	}
	return nil
}
