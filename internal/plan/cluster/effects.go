package cluster

import (
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Loss is a guest that an apply destroys, replaces, removes a disk from or changes irreversibly. Its JSON holds no
// secret.
type Loss struct {
	Address string      `json:"address"`
	Deposed string      `json:"deposed,omitempty"`
	Type    string      `json:"type"`
	Label   string      `json:"label"`
	Action  plan.Action `json:"action"`
	Guest   plan.Guest  `json:"guest"`
	// MACs distinguish the guest from one with the same VMID and name in another cluster.
	MACs []string `json:"macs,omitempty"`
	// VMID is 0 when the plan does not contain it. A secret VMID is missing from Guest, and encrypted in Sealed.
	VMID   int64  `json:"-"`
	Sealed []byte `json:"sealed,omitempty"`
	// Seen is true if the guest was in the cluster at plan time. Elsewhere is true if the guest's provider points
	// at another cluster.
	Seen      bool `json:"seen,omitempty"`
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Disks are the slots that an updated guest loses. Unsaved are the lost slots that no backup includes.
	Disks   []string `json:"disks,omitempty"`
	Unsaved []string `json:"unsaved,omitempty"`
	// Alteration is set for a guest that is updated irreversibly. Disks may then be empty.
	Alteration plan.Alteration `json:"alteration,omitempty"`
	// Latest is the guest's newest backup at plan time.
	Latest Archive `json:"latest,omitzero"`
	// Pool and Datastore are where a restore puts the guest.
	Pool      string `json:"pool,omitempty"`
	Datastore string `json:"datastore,omitempty"`
	// KeepsVMID is true when the replacement gets the same VMID.
	KeepsVMID bool `json:"keeps_vmid,omitempty"`
}

// Whole reports whether the whole guest is lost, and not only a disk.
func (l Loss) Whole() bool { return l.Action != plan.Update }

// Overwritten reports whether the guest is outside the root module, and a new guest overwrites it.
func (l Loss) Overwritten() bool { return l.Action == plan.Create }

// IsCurrentGuest reports whether the guest is the one that the state has at Address.
func (l Loss) IsCurrentGuest() bool { return l.Deposed == "" && !l.Overwritten() }

// PossibleLoss is a possible loss that no plan shows, because it depends on the cluster at the time of the apply:
// a disk that was attached by hand, or a guest that has the VMID of a forced create.
type PossibleLoss struct {
	Loss
	// Managed are the slots that the code has, or had.
	Managed []string `json:"managed,omitempty"`
}

// Hide removes a secret VMID from a text that comes from the cluster, such as an archive's name.
func (l Loss) Hide(text string) string {
	if l.Guest.VMID != "" || l.VMID == 0 {
		return text
	}
	return strings.ReplaceAll(text, strconv.FormatInt(l.VMID, 10), redact.Mask)
}

// DesiredGuest is the desired state of a guest that an apply creates or changes. It holds no secret.
type DesiredGuest struct {
	Address string     `json:"address"`
	Guest   plan.Guest `json:"guest"`
	// VMID is filled in after the apply. It may be a secret.
	VMID  int64  `json:"-"`
	Runs  bool   `json:"runs,omitempty"`
	Agent bool   `json:"agent,omitempty"`
	Pool  string `json:"pool,omitempty"`
}

// Claim is a VMID or an IP address that a plan starts to use. It holds no secret.
type Claim struct {
	// Cluster is a hash of the cluster's Name. It is empty when the cluster is unknown.
	Cluster string `json:"cluster,omitempty"`
	// What is "VMID" or "address".
	What  string `json:"what"`
	Value string `json:"value"`
	// Label names the guest.
	Label string `json:"label"`
	// Bridge is empty for a VMID, and for a clone that inherits its template's bridge.
	Bridge string `json:"bridge,omitempty"`
	VLAN   int64  `json:"vlan,omitempty"`
}

// Meets reports whether two claims to one value in one cluster collide.
func (c Claim) Meets(other Claim) bool {
	return c.Bridge == "" || other.Bridge == "" || c.Bridge == other.Bridge && c.VLAN == other.VLAN
}
