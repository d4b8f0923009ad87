package record

// Waiver is a named person's word that one block finding may pass, in one plan of one commit.
type Waiver struct {
	Head   string `json:"head"`
	Digest string `json:"digest"`
	// Finding identifies the finding by all that it says. Rule and Address are its own.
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
