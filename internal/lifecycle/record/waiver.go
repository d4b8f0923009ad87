package record

// Waiver is an authorized user's exception to one block finding, for one plan of one commit.
type Waiver struct {
	Head   string `json:"head"`
	Digest string `json:"digest"`
	// Finding is a hash of all that the finding says. Rule and Address are copied from the finding.
	Finding string `json:"finding"`
	Rule    string `json:"rule"`
	Address string `json:"address,omitempty"`

	User   string `json:"user"`
	Reason string `json:"reason"`
}

// FindingName is what a /waive must say to name a finding.
type FindingName struct {
	Root    string `json:"root"`
	Rule    string `json:"rule"`
	Address string `json:"address,omitempty"`
}
