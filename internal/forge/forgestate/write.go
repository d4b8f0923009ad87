package forgestate

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Outcome is what Create found.
type Outcome int

// The outcomes of Create.
const (
	// Created means that the forge has stored the text, and returned it unchanged.
	Created Outcome = iota
	// Same means that the forge had the text already.
	Same
	// Newer means that the forge has a later version of that state.
	Newer
)

// Create stores the text of a state file, unless the forge already has a state of that name. It is an error if the
// stored state is unrelated to the file, or lacks some of the file's changes.
func (s State) Create(ctx context.Context, text []byte) (outcome Outcome, err error) {
	if err := CheckFile(text); err != nil {
		return outcome, err
	}
	// Skip the check for a former owner: Create is how a transferred repository gets its state back.
	s.FirstPath = ""
	if err := s.Check(ctx); err != nil {
		return outcome, err
	}
	id, err := s.lock(ctx)
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, s.Unlock(context.WithoutCancel(ctx), id)) }()

	stored, err := s.read(ctx)
	switch {
	case err != nil:
		return outcome, err
	case len(stored) > 0:
		return s.compare(stored, text)
	}
	return Created, s.write(ctx, id, text)
}

// CheckFile fails unless a text is a state, which may be encrypted.
func CheckFile(text []byte) error {
	_, err := parseVersion(text)
	return err
}

func parseVersion(text []byte) (v version, err error) {
	// The decoder's error could quote a secret.
	if json.Unmarshal(text, &v) != nil || v.Lineage == "" || v.Serial == 0 {
		return version{}, errors.New("it is not a state that has been applied: " +
			"expected JSON with a lineage and a serial")
	}
	return v, nil
}

func (s State) compare(stored, text []byte) (Outcome, error) {
	theirs, _ := parseVersion(stored)
	ours, _ := parseVersion(text)
	switch {
	case bytes.Equal(stored, text):
		return Same, nil
	case theirs.Lineage != ours.Lineage:
		return 0, fmt.Errorf("%s has another state called %s, which is left as it is: choose another name",
			Brand(s.Kind), s.Name)
	case theirs.Serial > ours.Serial:
		return Newer, nil
	}
	return 0, fmt.Errorf("%s has another version of this state (serial %d, and the file has %d), "+
		"which is left as it is: if the file is right, store it with `tofu state push`",
		Brand(s.Kind), theirs.Serial, ours.Serial)
}

func (s State) write(ctx context.Context, lockID string, text []byte) error {
	if err := s.Claim(ctx); err != nil {
		return err
	}
	got, err := s.call(ctx, http.MethodPost, s.Address()+"?ID="+lockID, text)
	if err != nil {
		return err
	}
	if !got.ok() {
		return s.unexpected("write the state "+s.Name, got)
	}
	stored, err := s.read(ctx)
	if err == nil && !bytes.Equal(stored, text) {
		return fmt.Errorf("%s accepted the state %s, but returns different content: "+
			"check for a proxy that caches or changes answers", Brand(s.Kind), s.Name)
	}
	return err
}

// lockInfo describes a lock as the engines do. GitLab requires every field.
type lockInfo struct {
	ID, Operation, Info, Who, Version, Path string
	Created                                 time.Time
}

func (s State) lock(ctx context.Context) (id string, err error) {
	id = rand.Text()
	got, err := s.callLock(ctx, http.MethodPost, id)
	switch {
	case err != nil, got.ok():
		return id, err
	case got.status == http.StatusConflict, got.status == http.StatusLocked:
		return "", fmt.Errorf("the state %s in %s is locked, so someone is using it: "+
			"wait for them, or choose another name", s.Name, Brand(s.Kind))
	}
	return "", s.unexpected("lock the state "+s.Name, got)
}

// Unlock frees the state's lock if it has this ID. Terraform's own force-unlock sends no ID, which Gitea refuses.
func (s State) Unlock(ctx context.Context, id string) error {
	got, err := s.callLock(ctx, http.MethodDelete, id)
	if err != nil || got.ok() {
		return err
	}
	return s.unexpected(fmt.Sprintf("free the lock %s of the state %s", id, s.Name), got)
}

func (s State) callLock(ctx context.Context, method, id string) (answer, error) {
	info, err := json.Marshal(lockInfo{ID: id, Operation: "setup", Who: Username, Created: time.Now().UTC()})
	if err != nil {
		return answer{}, err
	}
	return s.call(ctx, method, s.Address()+"/lock", info)
}
