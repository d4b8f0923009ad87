package cluster

import (
	"fmt"
	"maps"
	"slices"
)

// Need is what the cluster must provide to create a guest's replacement. It is checked again just before the old
// guest is destroyed. It leaves out secrets, and conditions for which the policy has an exception.
type Need struct {
	Label string `json:"label"`
	// Node must be online.
	Node string `json:"node,omitempty"`
	// FreeVMID must not belong to any guest.
	FreeVMID int64 `json:"free_vmid,omitempty"`
	// The template is a guest (by VMID or by name) or a file. TemplateNode is where the provider looks for the guest.
	TemplateVMID int64  `json:"template_vmid,omitempty"`
	TemplateName string `json:"template_name,omitempty"`
	TemplateNode string `json:"template_node,omitempty"`
	TemplateFile Volume `json:"template_file,omitzero"`
	// Datastores must be active on DiskNode.
	// Bytes is what the replace adds to each, and is negative where it frees some.
	DiskNode   string           `json:"disk_node,omitempty"`
	Datastores []string         `json:"datastores,omitempty"`
	Bytes      map[string]int64 `json:"bytes,omitempty"`
	// Rights must be held by the token that Provider, such as "bpg/proxmox", finds in the environment of an apply.
	Provider string  `json:"provider,omitempty"`
	Rights   []Right `json:"rights,omitempty"`
	// RootOnly names a setting that only root@pam may set, such as "a bind mount".
	RootOnly string `json:"root_only,omitempty"`
}

// LocalZone is the path under which privileges on the nodes' own bridges are granted.
const LocalZone = "/sdn/zones/localnetwork"

// Right is a privilege that is needed on any one of some paths.
type Right struct {
	Privilege string   `json:"privilege"`
	Paths     []string `json:"paths"`
	// For names the setting that needs the privilege, if that is not obvious.
	For string `json:"for,omitempty"`
	// Since is the first release of Proxmox VE that requires the privilege, such as "9.2". Empty means every release.
	Since string `json:"since,omitempty"`
}

// QuestionsFor returns what a snapshot must answer for Unmet.
func QuestionsFor(needs []Need) (q Questions) {
	for _, n := range needs {
		q.VMIDs = append(q.VMIDs, n.FreeVMID, n.TemplateVMID)
		q.Storages = append(q.Storages, n.Datastores...)
		if n.TemplateName != "" {
			q.Templates = append(q.Templates, n.TemplateName)
		}
		if n.TemplateFile.ID != "" && !slices.Contains(q.Volumes, n.TemplateFile) {
			q.Volumes = append(q.Volumes, n.TemplateFile)
		}
	}
	slices.Sort(q.VMIDs)
	slices.Sort(q.Storages)
	q.VMIDs = slices.DeleteFunc(slices.Compact(q.VMIDs), func(vmid int64) bool { return vmid == 0 })
	q.Storages = slices.Compact(q.Storages)
	return q
}

// Unmet returns a sentence of plain text for each need that the cluster is known not to meet.
// A need that the snapshot has no answer for counts as met.
func (s *Snapshot) Unmet(needs []Need) (reasons []string) {
	taken := map[Storage]int64{}
	for _, n := range needs {
		for name, bytes := range n.Bytes {
			if storage, found := s.ActiveStorage(n.DiskNode, name); found {
				taken[storage] += bytes
			}
		}
	}
	for _, n := range needs {
		for _, fault := range slices.Concat(s.placeFaults(n), s.templateFaults(n), s.storageFaults(n, taken)) {
			reasons = append(reasons, fmt.Sprintf("%s cannot be created again: %s.", n.Label, fault))
		}
	}
	return reasons
}

func (s *Snapshot) placeFaults(n Need) (faults []string) {
	if s.Down(n.Node) {
		faults = append(faults, "the node "+n.Node+" is offline or does not exist")
	}
	if s.Taken[n.FreeVMID] {
		faults = append(faults, fmt.Sprintf("the VMID %d is taken", n.FreeVMID))
	}
	return faults
}

func (s *Snapshot) templateFaults(n Need) []string {
	taken, asked := s.Taken[n.TemplateVMID]
	template, listed := s.Guests[n.TemplateVMID]
	there, searched := s.Volumes[n.TemplateFile]
	switch {
	case asked && !taken:
		return []string{fmt.Sprintf("the template %d does not exist", n.TemplateVMID)}
	case listed && n.TemplateNode != "" && template.Node != n.TemplateNode:
		return []string{fmt.Sprintf("the template %d is not on %s", n.TemplateVMID, n.TemplateNode)}
	case listed && s.Down(template.Node):
		return []string{fmt.Sprintf("the node of the template %d is offline", n.TemplateVMID)}
	case n.TemplateName != "" && s.SeesAll && !s.HasGuestNamed(n.TemplateName):
		return []string{"the template " + n.TemplateName + " does not exist"}
	case searched && !there:
		return []string{"the template " + n.TemplateFile.ID + " does not exist"}
	}
	return nil
}

func (s *Snapshot) storageFaults(n Need, taken map[Storage]int64) (faults []string) {
	if s.Down(n.DiskNode) {
		return nil
	}
	for _, name := range n.Datastores {
		if storage, _ := s.Storage(n.DiskNode, name); s.Visible[name] && n.DiskNode != "" && !storage.Active {
			faults = append(faults, "the datastore "+name+" is not active on "+n.DiskNode)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.Bytes)) {
		storage, found := s.ActiveStorage(n.DiskNode, name)
		if found && n.Bytes[name] > 0 && !storage.Fits(taken[storage]) {
			faults = append(faults, "the datastore "+name+" has too little space")
		}
	}
	return faults
}
