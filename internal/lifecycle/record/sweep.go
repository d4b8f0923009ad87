package record

import "time"

// SweepProgress is how far the sweep of a forge got before a rate limit stopped it.
type SweepProgress struct {
	// Left lists the repositories that were left out, those that have waited longest first.
	Left []string `json:"left,omitempty"`
	// Began is when the sweep began that left them out.
	Began time.Time `json:"began,omitzero"`
	// Slowed is true from a pause until a whole sweep needs none.
	Slowed bool `json:"slowed,omitempty"`
}

// SweepProgress returns that of a forge.
func (tx *Tx) SweepProgress(forgeName string) *SweepProgress {
	return mutable[SweepProgress](tx, sweepPrefix+forgeName)
}
