package record

import (
	"bytes"
	"encoding/json"
)

// WaitKind is what a run waits for.
type WaitKind string

// The kinds of wait, each with the fields of Wait that it sets.
const (
	WaitSummary      WaitKind = "summary"
	WaitPlan         WaitKind = "plan"          // Roots
	WaitFreshPlan    WaitKind = "fresh-plan"    // Roots
	WaitEarlierApply WaitKind = "earlier-apply" // Roots
	WaitMergeability WaitKind = "mergeability"
	WaitLock         WaitKind = "lock"    // Other, User, Restore
	WaitBackups      WaitKind = "backups" // Count
	WaitRecheck      WaitKind = "recheck"
	WaitError        WaitKind = "error" // Cause
	WaitAgent        WaitKind = "agent" // Agent
	// WaitWindow and WaitChange are those of an /apply --in-window. It waits for a time, or for an approval.
	WaitWindow WaitKind = "window" // At, Change
	WaitChange WaitKind = "change" // Change, Cause
	// WaitText is a wait from format 1, with its Markdown in Cause.
	WaitText WaitKind = "text"
)

// Wait is why a run cannot go on yet.
type Wait struct {
	Kind  WaitKind `json:"kind"`
	Roots []string `json:"roots,omitempty"`
	// Other is the request of the run that is ahead, and User who asked for that run.
	Other Ref    `json:"other,omitzero"`
	User  string `json:"user,omitempty"`
	// Restore is true when that run is a /restore.
	Restore bool   `json:"restore,omitempty"`
	Count   int    `json:"count,omitempty"`
	Cause   string `json:"cause,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// At is zero while a freeze without an end comes first.
	At LocalTime `json:"at,omitzero"`
	// Change is nil where none is needed, and before there is one.
	Change *ChangeRef `json:"change,omitempty"`
}

// ForOpening reports whether a wait, which may be nil, is that of an /apply --in-window for its time.
func (w *Wait) ForOpening() bool { return w != nil && (w.Kind == WaitWindow || w.Kind == WaitChange) }

// Same reports whether two waits, which may be nil, would be stored alike.
func (w *Wait) Same(other *Wait) bool {
	a, _ := json.Marshal(w) // Records always encode.
	b, _ := json.Marshal(other)
	return bytes.Equal(a, b)
}
