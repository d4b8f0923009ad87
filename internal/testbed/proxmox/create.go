package proxmox

import (
	"cmp"
	"slices"
)

// createOptions are the parameters of a create that are no settings of the guest.
var createOptions = []string{
	"vmid", "node", "pool", "start", "storage", "force", "unique", "bwlimit", "archive", "restore",
	"ostemplate", "password", "ssh-public-keys", "ignore-unpack-errors",
}

// create makes a guest from nothing or from a container's template, or restores one.
func (s *Server) create(c call) (any, *failure) {
	g := (&Guest{
		VMID: atoi(c.FormValue("vmid")), Container: c.aboutContainer(), Node: c.node(), Pool: c.FormValue("pool"),
	}).copied()
	if refusal := s.checkPool(g.Pool); refusal != nil {
		return nil, refusal
	}
	settings := c.parameters(createOptions...)
	if c.FormValue("archive") != "" || c.flag("restore") {
		return s.restore(c, g, settings)
	}
	refusal := cmp.Or(s.checkGuest(c, g, "VM.Allocate"), s.checkSettings(c, g, settings), s.checkFree(g, "create"))
	if g.Container {
		refusal = cmp.Or(refusal, s.checkContainer(c, settings))
	}
	if refusal != nil {
		return nil, refusal
	}
	kind := g.pick("qmcreate", "vzcreate")
	if reason := s.faults[fault{Creating, g.VMID}]; reason != "" {
		return s.ended(c, kind, g.VMID, reason), nil
	}
	if g.Container {
		g.Config = map[string]string{"arch": "amd64", "ostype": "debian", "memory": "512", "swap": "512"}
	} else {
		g.Agent = 1
		g.Config["smbios1"] = "uuid=" + s.newUUID()
	}
	s.set(g, settings)
	s.guests[g.VMID] = g
	upid := s.ended(c, kind, g.VMID, "")
	if c.flag("start") {
		s.start(c, g)
	}
	return upid, nil
}

// checkFree refuses a guest whose VMID is taken.
func (s *Server) checkFree(g *Guest, verb string) *failure {
	if other := s.guests[g.VMID]; other != nil {
		return serverError("unable to %s %s - %s already exists on node '%s'",
			verb, g.label(), other.label(), other.Node)
	}
	return nil
}

// checkContainer refuses a new container whose template is missing, and a privileged one without Sys.Modify.
func (s *Server) checkContainer(c call, settings map[string]string) *failure {
	if !isTrue(cmp.Or(settings["unprivileged"], "1")) && !s.may(c, "/", "Sys.Modify") {
		return forbidden("/, Sys.Modify")
	}
	template, refusal := s.volumeAt(c.node(), c.FormValue("ostemplate"))
	if refusal != nil {
		return refusal
	}
	return s.checkVolume(c, template)
}

// clone gives the copy its template's settings and data, with new MAC addresses and a new UUID.
func (s *Server) clone(c call, template *Guest) (any, *failure) {
	g := template.copied()
	g.VMID = atoi(c.FormValue("newid"))
	g.Name = cmp.Or(c.FormValue("name"), "Copy-of-VM-"+template.Name)
	g.Node = cmp.Or(c.FormValue("target"), template.Node)
	g.Pool = c.FormValue("pool")
	g.Running, g.Snapshots = false, nil
	if !slices.Contains(nodes, g.Node) {
		return nil, serverError("no such cluster node '%s'", g.Node)
	}
	refusal := cmp.Or(s.checkGuest(c, g, "VM.Allocate"), s.checkPool(g.Pool), s.checkBridges(c, g.Config))
	for _, slot := range template.disks() {
		d := parseDisk(template.Config[slot])
		storage := cmp.Or(c.FormValue("storage"), d.storage())
		refusal = cmp.Or(refusal, s.checkAllocation(c, g.Node, storage))
		g.place(slot, d, storage)
	}
	if refusal != nil {
		return nil, refusal
	}
	if s.guests[g.VMID] != nil {
		return nil, serverError("unable to create VM %d: config file already exists", g.VMID)
	}
	reason := s.faults[fault{Creating, g.VMID}]
	if reason == "" {
		for key, value := range g.Config {
			if cardKey.MatchString(key) {
				g.Config[key] = macAddress.ReplaceAllString(value, s.newMAC())
			}
		}
		s.set(g, map[string]string{
			"template": "", "smbios1": "uuid=" + s.newUUID(),
			"description": cmp.Or(c.FormValue("description"), g.Config["description"]),
		})
		s.guests[g.VMID] = g
	}
	return s.ended(c, "qmclone", template.VMID, reason), nil
}

// destroy erases a guest with its data and snapshots.
func (s *Server) destroy(c call, g *Guest) (any, *failure) {
	switch purge := c.flag("purge"); {
	case isTrue(g.Config["protection"]):
		return nil, serverError("can't remove %s - protection mode enabled", g.label())
	case !purge && s.entry(HAResources, g.ServiceID()) != nil:
		return nil, serverError("unable to remove %s - used in HA resources and purge parameter not set.", g.label())
	case !purge && slices.ContainsFunc(s.sections[Replications], g.replicatedBy):
		return nil, serverError("There is a replication job for guest '%d' - Please remove that first.", g.VMID)
	case g.Running:
		return nil, serverError("%s is running - destroy failed", g.label())
	case purge:
		s.purge(g)
	}
	delete(s.guests, g.VMID)
	return s.ended(c, g.pick("qmdestroy", "vzdestroy"), g.VMID, ""), nil
}
