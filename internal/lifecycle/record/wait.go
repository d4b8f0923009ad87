package record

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
	// WaitWindow and WaitChange are the waits of an /apply --in-window: for a time, and for an approval.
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
	// Change is nil if no change ticket is needed, or none exists yet.
	Change *ChangeRef `json:"change,omitempty"`
}

// ForOpening reports whether w is the wait of an /apply --in-window for its window or change ticket. w may be nil.
func (w *Wait) ForOpening() bool { return w != nil && (w.Kind == WaitWindow || w.Kind == WaitChange) }

// Same reports whether two waits, which may be nil, would be stored alike.
func (w *Wait) Same(other *Wait) bool { return sameWhenStored(w, other) }
