package engine

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// An engine can lose the result of the very first apply to a state. On an interrupt, it saves a state that is still
// empty. If resources are completed after that, its last save finds the empty state in the backend, and keeps that
// instead of its own. To prevent this, the backend gets an empty state before the first apply.

// plannedState is the file in a saved plan that holds the state that it was made from.
const plannedState = "tfstate"

// SeedState stores an empty state if the saved plan was made without any state, and changes the plan to refer to the
// new state. It does nothing for an encrypted plan: see SeedForReplan.
func (s *Session) SeedState(ctx context.Context, planFile string, applyEnv map[string]string) error {
	planned, ok := plannedSnapshot(planFile, int64(s.engines.opts.Limits.PlanSize))
	if !ok || planned != (snapshot{}) {
		return nil
	}
	if err := s.pushEmptyState(ctx, applyEnv); HeldLock(err) != "" {
		return nil // The apply waits for the lock, and reports it.
	} else if err != nil {
		return err
	}
	stored, err := s.pullSummary(ctx, applyEnv)
	if err != nil || len(stored.Resources)+len(stored.Outputs) > 0 {
		return err // If someone else has applied meanwhile, the engine refuses the plan.
	}
	changed, err := withSnapshot(planFile, stored.snapshot)
	if err != nil {
		return fmt.Errorf("move the saved plan to the new, empty state: %w", err)
	}
	return s.replace(planFile, changed, 0o600)
}

// SeedForReplan stores an empty state if there is no state yet and the saved plan is encrypted. An encrypted plan
// cannot be changed, so SeedForReplan reports whether the plan must be made again.
func (s *Session) SeedForReplan(ctx context.Context, planFile string, applyEnv map[string]string) (bool, error) {
	if !s.encryptedPlan(planFile) {
		return false, nil
	}
	stored, err := s.pullSummary(ctx, applyEnv)
	if err != nil || stored.snapshot != (snapshot{}) {
		return false, err
	}
	err = s.pushEmptyState(ctx, applyEnv)
	return err == nil, err
}

// pushEmptyState stores an empty state. That is safe: the engine refuses it if the stored state has resources.
func (s *Session) pushEmptyState(ctx context.Context, applyEnv map[string]string) error {
	const format = `{"version":4,"serial":1,"lineage":%q,"outputs":{},"resources":[]}`
	return s.PushState(ctx, applyEnv, fmt.Appendf(nil, format, rand.Text()))
}

// stateSummary has the parts of a state that show whether it is empty. It is zero if there is no state.
type stateSummary struct {
	snapshot
	Outputs   map[string]json.RawMessage `json:"outputs"`
	Resources []json.RawMessage          `json:"resources"`
}

func (s *Session) pullSummary(ctx context.Context, applyEnv map[string]string) (stored stateSummary, err error) {
	text, err := s.PullState(ctx, applyEnv)
	if err == nil && len(text) > 0 {
		err = json.Unmarshal(text, &stored)
	}
	return stored, err
}

// withSnapshot returns a copy of a saved plan, in which the prior state has the lineage and serial of stored.
func withSnapshot(planFile string, stored snapshot) ([]byte, error) {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	var state map[string]json.RawMessage
	if err := json.Unmarshal(readZipped(archive, plannedState), &state); err != nil {
		return nil, err
	}
	state["serial"] = strconv.AppendUint(nil, stored.Serial, 10)
	state["lineage"] = strconv.AppendQuote(nil, stored.Lineage)

	var changed bytes.Buffer
	writer := zip.NewWriter(&changed)
	for _, file := range archive.File {
		if file.Name != plannedState {
			err = errors.Join(err, writer.Copy(file))
		}
	}
	if err != nil {
		return nil, err
	}
	entry, err := writer.Create(plannedState)
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(entry).Encode(state), writer.Close())
	return changed.Bytes(), err
}
