package record

import (
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Freeze stops the applies of the repositories that match a glob.
type Freeze struct {
	Match string `json:"match"`
	// Forge, unless empty, limits the freeze to the forge with that name.
	Forge  string    `json:"forge,omitempty"`
	Reason string    `json:"reason"`
	By     string    `json:"by,omitempty"`
	Since  time.Time `json:"since"`
	// Until is zero for a freeze that lasts until it is lifted.
	Until time.Time `json:"until,omitzero"`
	// StoreLost marks the freeze that follows a loss of records. Lifting it begins a new generation.
	StoreLost bool `json:"store_lost,omitempty"`
}

// Freezes returns the freezes that were set through the API.
func (tx *Tx) Freezes() *[]Freeze { return mutable[[]Freeze](tx, freezesKey) }

// Covers reports whether the freeze stops applies to the repository at a path, at a time.
func (f Freeze) Covers(forgeName, path string, at time.Time) bool {
	return Matches(f.Match, path) && (f.Forge == "" || f.Forge == forgeName) && !f.Over(at)
}

// Over reports whether the freeze has expired at a time.
func (f Freeze) Over(at time.Time) bool { return !f.Until.IsZero() && !at.Before(f.Until) }

// Matches reports whether a glob is, or matches, a repository's path, whatever the letter case.
func Matches(glob, path string) bool {
	return strings.EqualFold(glob, path) || doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(path))
}

// FreezesOn returns the stored freezes that cover the repository at a path, at a time.
func (tx *Tx) FreezesOn(forgeName, path string, at time.Time) []Freeze {
	return slices.DeleteFunc(slices.Clone(*tx.Freezes()), func(f Freeze) bool { return !f.Covers(forgeName, path, at) })
}
