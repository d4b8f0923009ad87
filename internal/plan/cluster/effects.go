package cluster

import (
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// Loss is a guest that an apply destroys, replaces, takes a disk from or alters for good. As JSON it holds no secret.
type Loss struct {
	Address string      `json:"address"`
	Deposed string      `json:"deposed,omitempty"`
	Type    string      `json:"type"`
	Label   string      `json:"label"`
	Action  plan.Action `json:"action"`
	Guest   plan.Guest  `json:"guest"`
	// MACs tell it from a guest of the same VMID and name in another cluster.
	MACs []string `json:"macs,omitempty"`
	// VMID is 0 when the plan does not tell it. When it is a secret, Guest lacks it and Sealed has it.
	VMID   int64  `json:"-"`
	Sealed []byte `json:"sealed,omitempty"`
	// Seen is true when the cluster had the guest as the plan was made, and
	// Elsewhere when the plan's provider is that of another cluster.
	Seen      bool `json:"seen,omitempty"`
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Disks are the slots that a guest which stays loses. Unsaved are the lost slots that no backup holds.
	Disks   []string `json:"disks,omitempty"`
	Unsaved []string `json:"unsaved,omitempty"`
	// Alteration is set for a guest that stays and is changed for good. Disks may then be empty.
	Alteration plan.Alteration `json:"alteration,omitempty"`
	// Latest is its newest backup as the plan was made.
	Latest Archive `json:"latest,omitzero"`
	// Pool and Datastore are where a restore puts it.
	Pool      string `json:"pool,omitempty"`
	Datastore string `json:"datastore,omitempty"`
	// KeepsVMID is true when its replacement is given the same VMID.
	KeepsVMID bool `json:"keeps_vmid,omitempty"`
}

// Whole reports whether the guest itself goes, and not only a disk.
func (l Loss) Whole() bool { return l.Action != plan.Update }

// Overwritten reports whether it is no guest of the root, and a new one takes it over.
func (l Loss) Overwritten() bool { return l.Action == plan.Create }

// Doubt is a loss that no plan shows, and that depends on the cluster as it is at the apply:
// a disk that was attached by hand, or a guest that has the VMID of a forced create.
type Doubt struct {
	Loss
	// Managed are the slots that the code has, or had.
	Managed []string `json:"managed,omitempty"`
}

// Hide takes a secret VMID out of a text from the cluster, such as an archive's name.
func (l Loss) Hide(text string) string {
	if l.Guest.VMID != "" || l.VMID == 0 {
		return text
	}
	return strings.ReplaceAll(text, strconv.FormatInt(l.VMID, 10), redact.Mask)
}

// Wish is how the code wants a guest that an apply creates or changes. It holds no secret.
type Wish struct {
	Address string     `json:"address"`
	Guest   plan.Guest `json:"guest"`
	// VMID is filled in after the apply. It may be a secret.
	VMID  int64  `json:"-"`
	Runs  bool   `json:"runs,omitempty"`
	Agent bool   `json:"agent,omitempty"`
	Pool  string `json:"pool,omitempty"`
}

// Claim is a VMID or an address that a plan takes anew. It holds no secret.
type Claim struct {
	// Cluster is a hash of its Name, or empty when nothing tells which one it is.
	Cluster string `json:"cluster,omitempty"`
	// What is "VMID" or "address".
	What  string `json:"what"`
	Value string `json:"value"`
	// Label names the guest.
	Label string `json:"label"`
	// Bridge is empty for a VMID, and for a clone that has its template's.
	Bridge string `json:"bridge,omitempty"`
	VLAN   int64  `json:"vlan,omitempty"`
}

// Meets reports whether two claims to one value in one cluster collide.
func (c Claim) Meets(other Claim) bool {
	return c.Bridge == "" || other.Bridge == "" || c.Bridge == other.Bridge && c.VLAN == other.VLAN
}
