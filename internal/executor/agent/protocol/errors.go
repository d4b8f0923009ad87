package protocol

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// maxMessageSize is how many bytes of an error's text are kept.
const maxMessageSize = 4000

// Error is an executor's error, with everything that a caller may branch on.
type Error struct {
	Message string `json:"message"`
	// Kind is a key of sentinels, or "".
	Kind string `json:"kind,omitempty"`
	// Failure is set for an *executor.Failure.
	Failure []plan.Diagnostic `json:"failure,omitempty"`
	Final   bool              `json:"final,omitempty"`
}

var sentinels = map[string]error{"fetch": executor.ErrFetch, "saved-plan": executor.ErrSavedPlan}

// NewResult returns the result of a method. hide removes secrets from an error's text.
func NewResult(value any, err error, hide func(string) string) Result {
	if err == nil {
		var data []byte
		if data, err = json.Marshal(value); err == nil {
			return Result{Value: data}
		}
	}
	sent := &Error{Message: hide(err.Error()), Final: retry.IsFinal(err)}
	if failure, ok := errors.AsType[*executor.Failure](err); ok {
		sent.Failure = failure.Errors
	}
	for kind, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			sent.Kind = kind
		}
	}
	return Result{Error: sent}
}

// Decode returns the value or the error that a method's result stands for.
func (m Method[Args, Value]) Decode(r Result) (value Value, err error) {
	switch {
	case r.Error == nil:
		if err := json.Unmarshal(r.Value, &value); err != nil {
			return value, retry.Final(fmt.Errorf("the answer to %s cannot be read: %w", m, err))
		}
		return value, nil
	case len(r.Error.Failure) > 0:
		return value, &executor.Failure{Errors: r.Error.Failure}
	}
	err = received{markdown.Cut(r.Error.Message, maxMessageSize), sentinels[r.Error.Kind]}
	if r.Error.Final {
		err = retry.Final(err)
	}
	return value, err
}

// received is an error from the other side.
type received struct {
	message  string
	sentinel error
}

func (e received) Error() string { return e.message }
func (e received) Unwrap() error { return e.sentinel }
