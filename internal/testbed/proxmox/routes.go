package proxmox

import "strings"

// Routes that tests name in Refuse.
const (
	ListTasks   = "GET /nodes/{node}/tasks"
	StopTask    = "DELETE /nodes/{node}/tasks/{upid}"
	Ping        = "POST /nodes/{node}/qemu/{vmid}/agent/ping"
	Resources   = "GET /cluster/resources"
	Permissions = "GET /access/permissions"
	TaskStatus  = "GET /nodes/{node}/tasks/{upid}/status"
)

func (s *Server) routes() map[string]handler {
	routes := map[string]handler{
		"GET /version":        s.about,
		Permissions:           s.permissions,
		Resources:             s.resources,
		"GET /cluster/nextid": s.nextID,
		"GET /nodes":          s.listNodes,

		"GET /pools":        s.listPools,
		"GET /pools/{pool}": s.readPool,
		"PUT /pools":        s.updatePool,
		"PUT /pools/{pool}": s.updatePool,

		"GET /storage":                                            s.listDefinitions,
		"GET /nodes/{node}/storage":                               s.listStorages,
		"GET /nodes/{node}/storage/{storage}/status":              s.storageStatus,
		"GET /nodes/{node}/storage/{storage}/content":             s.content,
		"GET /nodes/{node}/storage/{storage}/content/{volume...}": s.readVolume,
		"PUT /nodes/{node}/storage/{storage}/content/{volume...}": s.updateVolume,

		"POST /nodes/{node}/vzdump":              s.vzdump,
		"GET /nodes/{node}/vzdump/extractconfig": s.extractConfig,

		ListTasks:                            s.listTasks,
		TaskStatus:                           s.onTask(taskStatus),
		"GET /nodes/{node}/tasks/{upid}/log": s.onTask(taskLog),
		StopTask:                             s.onTask(stopTask),

		"POST /nodes/{node}/qemu/{vmid}/clone":     s.onGuest(s.clone, "VM.Clone"),
		"POST /nodes/{node}/qemu/{vmid}/config":    s.onGuest(s.configure, configPrivileges...),
		"POST /nodes/{node}/qemu/{vmid}/move_disk": s.onGuest(s.moveDisk, "VM.Config.Disk"),
		"PUT /nodes/{node}/qemu/{vmid}/cloudinit":  s.onGuest(doNothing, "VM.Config.Cloudinit"),
		"GET /nodes/{node}/lxc/{vmid}/interfaces":  s.onGuest(containerInterfaces, "VM.Audit"),

		Ping: s.onGuest(ping, agentPrivileges...),
		"GET /nodes/{node}/qemu/{vmid}/agent/network-get-interfaces": s.onGuest(agentInterfaces, agentPrivileges...),
	}
	for pattern, handle := range map[string]handler{
		"POST /nodes/{node}/KIND":                        s.create,
		"DELETE /nodes/{node}/KIND/{vmid}":               s.onGuest(s.destroy, "VM.Allocate"),
		"GET /nodes/{node}/KIND/{vmid}/config":           s.onGuest(readConfig, "VM.Audit"),
		"PUT /nodes/{node}/KIND/{vmid}/config":           s.onGuest(s.configure, configPrivileges...),
		"GET /nodes/{node}/KIND/{vmid}/pending":          s.onGuest(readPending, "VM.Audit"),
		"PUT /nodes/{node}/KIND/{vmid}/resize":           s.onGuest(s.resize, "VM.Config.Disk"),
		"GET /nodes/{node}/KIND/{vmid}/snapshot":         s.onGuest(listSnapshots, "VM.Audit"),
		"POST /nodes/{node}/KIND/{vmid}/migrate":         s.onGuest(s.migrate, "VM.Migrate"),
		"GET /nodes/{node}/KIND/{vmid}/status/current":   s.onGuest(s.status, "VM.Audit"),
		"POST /nodes/{node}/KIND/{vmid}/status/{action}": s.onGuest(s.power, "VM.PowerMgmt"),
	} {
		routes[strings.Replace(pattern, "KIND", "qemu", 1)] = handle
		routes[strings.Replace(pattern, "KIND", "lxc", 1)] = handle
	}
	for section := range idKeys {
		routes["GET "+string(section)] = s.onSection(section, s.listEntries)
		routes["POST "+string(section)] = s.onSection(section, s.createEntry)
		routes["GET "+string(section)+"/{id}"] = s.onSection(section, s.readEntry)
		routes["PUT "+string(section)+"/{id}"] = s.onSection(section, s.updateEntry)
		routes["DELETE "+string(section)+"/{id}"] = s.onSection(section, s.deleteEntry)
	}
	return routes
}

func (s *Server) about(call) (any, *failure) {
	release := s.version[:strings.LastIndex(s.version, ".")]
	return row{"version": s.version, "release": release, "repoid": "0a1b2c3d"}, nil
}

func doNothing(call, *Guest) (any, *failure) { return nil, nil }
