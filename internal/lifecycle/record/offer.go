package record

import (
	"maps"
	"time"
)

// Offer is the changes that a summary shows: a plan's digest for each root. A
// root that is being planned again keeps its last digest.
type Offer struct {
	// Head is the newest head commit for which all plans are shown.
	Head    string            `json:"head,omitempty"`
	Digests map[string]string `json:"digests,omitempty"`
	// Blocks identifies, for each root that has some, the findings that could be waived. It is empty if the
	// repository has no waivers.
	Blocks map[string]string `json:"blocks,omitempty"`
	// Foreseeable is true when the plans follow from the request's own changes, so
	// that someone could approve them beforehand.
	Foreseeable bool `json:"foreseeable,omitempty"`
}

// Equal reports whether two offers show the same.
func (o Offer) Equal(other Offer) bool {
	return o.Head == other.Head && maps.Equal(o.Digests, other.Digests) && maps.Equal(o.Blocks, other.Blocks)
}

// Showing records that a summary with an offer reached the forge.
type Showing struct {
	Offer Offer `json:"offer"`
	// At is the forge's time, which may be in whole seconds. Earlier lists the approvals that already existed, to
	// decide which came first within one second.
	At      time.Time `json:"at"`
	Earlier []string  `json:"earlier,omitempty"`
}

// IsShown reports whether offer is the last offer that reached the forge.
func (r *Request) IsShown(offer Offer) bool {
	if len(r.Showings) == 0 {
		return len(offer.Digests) == 0
	}
	return r.Showings[len(r.Showings)-1].Offer.Equal(offer)
}

// Show records a showing. Only the last hundred showings are kept.
func (r *Request) Show(showing Showing) {
	const kept = 100
	r.Showings = append(r.Showings, showing)
	if n := len(r.Showings); n > kept {
		r.Showings = append([]Showing{{}}, r.Showings[n-kept+1:]...)
	}
}

// HasShown reports whether a showing was recorded, and not forgotten since.
func (r *Request) HasShown() bool {
	return len(r.Showings) > 0 && !r.Showings[len(r.Showings)-1].At.IsZero()
}

// ForgetShowings records that we cannot know what the summary has shown until now.
func (r *Request) ForgetShowings() { r.Showings = []Showing{{}} }
