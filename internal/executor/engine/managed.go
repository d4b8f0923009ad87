package engine

import (
	"context"
	"errors"
	"fmt"
)

// ManagedState is a state that the forge keeps. It is set through the environment, since the
// engine saves any other setting of a backend to disk and in the plan. So a plan can read the
// state at one address, and its apply write it at another.
type ManagedState struct {
	// Plan is what unreviewed code gets. Apply can lock and write the state.
	Plan, Apply StateLogin
	// Unlock frees the lock that has an ID.
	Unlock func(ctx context.Context, id string) error `json:"-"`
}

// StateLogin is one way to reach a managed state.
type StateLogin struct{ Address, Username, Password string }

// BackendOverride gives an http backend to a root that declares none.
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

// applyEnv is also what identifies the state, since a plan's login may differ each time.
func (m *ManagedState) applyEnv() environment {
	if m == nil {
		return nil
	}
	return m.Apply.env()
}

func (s *Session) pointAtManagedState(code *initInputs) error {
	// A unit may yet generate a backend.
	if s.job.Managed == nil || code.backend || s.isUnit() {
		return nil
	}
	return s.replace(s.fromRoot(BackendOverride), []byte("terraform {\n  backend \"http\" {}\n}\n"), 0o644)
}

// check notices a backend whose own settings win over the environment.
func (m *ManagedState) check(b *backend) error {
	switch {
	case m == nil:
		return nil
	case b.Type != "http":
		return fmt.Errorf("the root has `state` in .planwarden.yaml, and a %q backend: "+
			"give it an empty http backend, or remove `state`", b.Type)
	case b.get("address")+b.get("lock_address")+b.get("unlock_address") != "":
		return errors.New("the root has `state` in .planwarden.yaml, and its http backend has addresses of its own: " +
			"remove them, or remove `state`")
	}
	return nil
}
