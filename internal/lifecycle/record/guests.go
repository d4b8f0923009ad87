package record

import (
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Guests is what a plan means for the cluster's VMs and containers.
type Guests struct {
	Losses         []cluster.Loss         `json:"losses,omitempty"`
	PossibleLosses []cluster.PossibleLoss `json:"doubts,omitempty"`
	DesiredGuests  []cluster.DesiredGuest `json:"wishes,omitempty"`
	Claims         []cluster.Claim        `json:"claims,omitempty"`
	// Needs are what the cluster must have so that the plan's replacements can be created.
	Needs []cluster.Need `json:"needs,omitempty"`
}

// GuestChecks are the results of checking the guests after an apply.
type GuestChecks struct {
	Guests []GuestCheck `json:"guests,omitempty"`
	// Trouble, unless empty, is why the cluster could not be asked.
	Trouble string `json:"trouble,omitempty"`
}

// GuestCheck is the result of checking one guest, in phrases of plain text such as "is running".
type GuestCheck struct {
	Label     string   `json:"label"`
	Good      []string `json:"good,omitempty"`
	Bad       []string `json:"bad,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"`
}

// Dependents lists what depends on the guests that a plan loses, according to the CMDB.
type Dependents struct {
	Guests []GuestDependents `json:"guests,omitempty"`
	// Unasked counts the lost guests that were not looked up, because there were too many.
	Unasked int `json:"unasked,omitempty"`
	// Trouble, unless empty, is why the CMDB gave no answer for some guests.
	Trouble string `json:"trouble,omitempty"`
}

// GuestDependents are the items that depend on the guest with a name.
type GuestDependents struct {
	Name  string     `json:"name"`
	Items []CMDBItem `json:"items"`
}

// CMDBItem is a configuration item, such as a database server or a business process.
type CMDBItem struct {
	Class string `json:"class"`
	Name  string `json:"name"`
	URL   string `json:"url,omitempty"`
}
