package record

import "time"

// PollProgress is how far the poll of a forge got before a rate limit stopped it.
type PollProgress struct {
	// Left lists the repositories that were not polled. Those that have waited longest come first.
	Left []string `json:"left,omitempty"`
	// Began is the start of the poll that left them out.
	Began time.Time `json:"began,omitzero"`
	// Slowed is true from a pause until a complete poll runs without a pause.
	Slowed bool `json:"slowed,omitempty"`
}

// PollProgress returns the progress of a forge's poll.
func (tx *Tx) PollProgress(forgeName string) *PollProgress {
	return mutable[PollProgress](tx, pollPrefix+forgeName)
}
