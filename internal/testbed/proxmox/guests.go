package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// Guest is a VM or a container.
type Guest struct {
	VMID      int
	Container bool
	// Node is pve01 when left out.
	Name, Node, Pool string
	Running          bool
	// Agent is the number of the first ping that the guest agent answers, counted from 1. With 0, it never answers.
	Agent int
	// Config has entries such as "scsi0": "ceph-vm:vm-100-disk-0,size=8G". A template has "template": "1".
	Config map[string]string
	// Data is what is on each disk, by its key in Config. A new disk has none, and a clone has its template's.
	Data map[string]string
	// Snapshots are names. No backup holds them.
	Snapshots []string
	// Backup is the outcome of the guest's next vzdump.
	Backup Outcome

	pings int
	// stopping is the number of status reads that remain until HA has stopped the guest.
	stopping int
}

func (g *Guest) path() string { return fmt.Sprint("/vms/", g.VMID) }

// pick returns the first word for a VM, and the second for a container.
func (g *Guest) pick(vm, container string) string {
	if g.Container {
		return container
	}
	return vm
}

func (g *Guest) kind() string { return g.pick("qemu", "lxc") }

// label is such as "VM 100".
func (g *Guest) label() string { return fmt.Sprint(g.pick("VM ", "CT "), g.VMID) }

// ServiceID is its name in HA.
func (g *Guest) ServiceID() string { return fmt.Sprint(g.pick("vm:", "ct:"), g.VMID) }

func (g *Guest) nameKey() string { return g.pick("name", "hostname") }

// copied returns a guest that shares nothing with g, and whose maps are not nil.
func (g *Guest) copied() *Guest {
	twin := *g
	twin.Config, twin.Data = map[string]string{}, map[string]string{}
	maps.Copy(twin.Config, g.Config)
	maps.Copy(twin.Data, g.Data)
	twin.Snapshots = slices.Clone(g.Snapshots)
	return &twin
}

// Put adds guests, in place of any with the same VMIDs. It creates their pools.
func (s *Server) Put(guests ...Guest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range guests {
		g.Node = cmp.Or(g.Node, nodes[0])
		s.guests[g.VMID] = g.copied()
		if g.Pool != "" {
			s.pools[g.Pool] = true
		}
	}
}

// Guest returns a copy of a guest as it is now, and whether it exists. To change it, Put the copy.
func (s *Server) Guest(vmid int) (Guest, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.guests[vmid]; g != nil {
		return *g.copied(), true
	}
	return Guest{}, false
}

// Remove destroys a guest and purges it, as the providers do.
func (s *Server) Remove(vmid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.guests[vmid]; g != nil {
		s.purge(g)
		delete(s.guests, vmid)
		s.addTask(g.Node, "root@pam", g.pick("qmdestroy", "vzdestroy"), vmid).end("")
	}
}

// onGuest passes the guest in a call's path to handle. As in Proxmox, the privileges are checked first, so a token that
// is limited to a pool gets 403 for a guest that no longer exists.
func (s *Server) onGuest(handle func(call, *Guest) (any, *failure), privileges ...string) handler {
	return func(c call) (any, *failure) {
		vmid := c.PathValue("vmid")
		if refusal := s.check(c, "/vms/"+vmid, privileges...); refusal != nil {
			return nil, refusal
		}
		g := s.guests[atoi(vmid)]
		if g == nil || g.Node != c.node() || g.Container != c.aboutContainer() {
			folder := (&Guest{Container: c.aboutContainer()}).pick("qemu-server", "lxc")
			return nil, serverError("Configuration file 'nodes/%s/%s/%s.conf' does not exist", c.node(), folder, vmid)
		}
		if lock := g.Config["lock"]; lock != "" && c.Method != http.MethodGet {
			return nil, serverError("%s is locked (%s)", g.pick("VM", "CT"), lock)
		}
		return handle(c, g)
	}
}

func (s *Server) resources(c call) (any, *failure) {
	rows := map[string][]row{"vm": s.guestRows(c), "node": s.nodeRows(), "storage": s.storageRows(c)}
	rows[""] = slices.Concat(rows["vm"], rows["node"], rows["storage"])
	if asked, known := rows[c.FormValue("type")]; known {
		return asked, nil
	}
	return nil, badParameter("type", "value does not have a value in the enumeration")
}

func (s *Server) listNodes(call) (any, *failure) { return s.nodeRows(), nil }

func (s *Server) nodeRows() (rows []row) {
	for _, node := range nodes {
		r := row{"id": "node/" + node, "type": "node", "node": node, "status": "online"}
		if s.nodeStates[node] != Alive {
			r["status"] = "offline"
		}
		rows = append(rows, r)
	}
	return rows
}

// guestRows silently leaves out the guests that the caller may not audit.
func (s *Server) guestRows(c call) []row {
	rows := []row{}
	for _, vmid := range slices.Sorted(maps.Keys(s.guests)) {
		if g := s.guests[vmid]; s.may(c, g.path(), "VM.Audit") {
			rows = append(rows, s.guestRow(c, g))
		}
	}
	return rows
}

func (s *Server) guestRow(c call, g *Guest) row {
	r := row{
		"id": fmt.Sprint(g.kind(), "/", g.VMID), "type": g.kind(), "vmid": g.VMID, "node": g.Node,
		"name": cmp.Or(g.Name, fmt.Sprint("VM ", g.VMID)), "template": atoi(g.Config["template"]), "status": "stopped",
		"maxcpu": 1, "maxmem": 1 << 31, "maxdisk": int64(1) << 33, "uptime": 0, "cpu": 0, "mem": 0, "disk": 0,
	}
	switch {
	case s.nodeStates[g.Node] != Alive:
		r["status"] = "unknown"
	case g.Running:
		r["status"] = "running"
	}
	if g.Pool != "" && s.may(c, "/pool/"+g.Pool, "Pool.Audit") {
		r["pool"] = g.Pool
	}
	if resource := s.entry(HAResources, g.ServiceID()); resource != nil {
		r["hastate"] = cmp.Or(resource["state"], "started")
	}
	for _, key := range []string{"lock", "tags"} {
		if value := g.Config[key]; value != "" {
			r[key] = value
		}
	}
	return r
}

func (s *Server) nextID(c call) (any, *failure) {
	asked := c.FormValue("vmid")
	if s.guests[atoi(asked)] != nil {
		return nil, badParameter("vmid", "VM "+asked+" already exists")
	}
	free := 100
	for s.guests[free] != nil {
		free++
	}
	return cmp.Or(asked, strconv.Itoa(free)), nil
}

func listSnapshots(_ call, g *Guest) (any, *failure) {
	var rows []row
	for _, name := range g.Snapshots {
		rows = append(rows, row{"name": name, "description": "", "snaptime": 1767225600})
	}
	return append(rows, row{"name": "current", "description": "You are here!"}), nil
}
