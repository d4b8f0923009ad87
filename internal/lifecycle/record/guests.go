package record

import (
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Guests is what a plan means for the cluster's VMs and containers.
type Guests struct {
	Losses []cluster.Loss  `json:"losses,omitempty"`
	Doubts []cluster.Doubt `json:"doubts,omitempty"`
	Wishes []cluster.Wish  `json:"wishes,omitempty"`
	Claims []cluster.Claim `json:"claims,omitempty"`
	// Needs are what the creates of its replaces need of the cluster.
	Needs []cluster.Need `json:"needs,omitempty"`
}

// GuestChecks is how the guests were found after an apply.
type GuestChecks struct {
	Guests []GuestCheck `json:"guests,omitempty"`
	// Trouble, unless empty, is why the cluster could not be asked.
	Trouble string `json:"trouble,omitempty"`
}

// GuestCheck is how one guest was found, in phrases of plain text such as "is running".
type GuestCheck struct {
	Label     string   `json:"label"`
	Good      []string `json:"good,omitempty"`
	Bad       []string `json:"bad,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"`
}
