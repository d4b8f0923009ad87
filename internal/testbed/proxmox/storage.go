package proxmox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Storage is a datastore.
type Storage struct {
	Name string
	// Node is empty for one that all nodes share.
	Node string
	// Content is a list such as "images,rootdir". A storage whose Name starts with "pbs" is a backup server.
	Content string
	FreeGB  int64
	// Templates are the names of its vztmpl files, and Snippets those of its snippets.
	Templates, Snippets []string
	// KeepDaily is its retention for backups. With 0 it keeps all.
	KeepDaily int
	// MaxProtected is how many protected backups a guest may have. With 0 it is Proxmox's default, five.
	MaxProtected int
}

const usedBytes = int64(100) << 30

func (s Storage) on(node string) bool { return s.Node == "" || s.Node == node }

func (s Storage) plugin() string {
	switch blocks := strings.Contains(s.Content, "images") || strings.Contains(s.Content, "rootdir"); {
	case strings.HasPrefix(s.Name, "pbs"):
		return "pbs"
	case blocks && s.Node == "":
		return "rbd"
	case blocks:
		return "lvmthin"
	}
	return "dir"
}

func (s Storage) status() row {
	return row{
		"storage": s.Name, "type": s.plugin(), "content": s.Content, "shared": bit(s.Node == ""),
		"active": 1, "enabled": 1, "used": usedBytes, "avail": s.FreeGB << 30, "total": usedBytes + s.FreeGB<<30,
	}
}

// AddStorage adds datastores.
func (s *Server) AddStorage(storages ...Storage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.storages = append(s.storages, storages...)
}

func (s *Server) storageAt(node, name string) (Storage, *failure) {
	for _, storage := range s.storages {
		if storage.Name == name && storage.on(node) {
			return storage, nil
		}
	}
	return Storage{}, serverError("storage '%s' does not exist", name)
}

// storageRows are those of /cluster/resources: one for each node that has a storage.
func (s *Server) storageRows(c call) []row {
	rows := []row{}
	for _, storage := range s.storages {
		for _, node := range nodes {
			if !storage.on(node) || !s.may(c, "/storage/"+storage.Name, "Datastore.Audit") {
				continue
			}
			r := row{
				"id": "storage/" + node + "/" + storage.Name, "type": "storage", "storage": storage.Name, "node": node,
				"status": "available", "content": storage.Content, "plugintype": storage.plugin(),
				"shared": bit(storage.Node == ""), "disk": usedBytes, "maxdisk": usedBytes + storage.FreeGB<<30,
			}
			if s.nodeStates[node] != Alive {
				r["status"] = "unknown"
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func (s *Server) checkStorage(c call, name string) *failure {
	return s.check(c, "/storage/"+name, "Datastore.Audit", "Datastore.AllocateSpace")
}

func (s *Server) listStorages(c call) (any, *failure) {
	rows := []row{}
	for _, storage := range s.storages {
		asked := storage.Name == cmp.Or(c.FormValue("storage"), storage.Name)
		if asked && storage.on(c.node()) && s.checkStorage(c, storage.Name) == nil {
			rows = append(rows, storage.status())
		}
	}
	return rows, nil
}

// listDefinitions gives the storages as they are configured for the whole cluster.
func (s *Server) listDefinitions(c call) (any, *failure) {
	rows := []row{}
	for _, storage := range s.storages {
		r := row{"storage": storage.Name, "type": storage.plugin(), "content": storage.Content}
		if storage.MaxProtected != 0 {
			r["max-protected-backups"] = storage.MaxProtected
		}
		if s.checkStorage(c, storage.Name) == nil {
			rows = append(rows, r)
		}
	}
	return rows, nil
}

func (s *Server) storageStatus(c call) (any, *failure) {
	storage, missing := s.storageAt(c.node(), c.PathValue("storage"))
	return storage.status(), cmp.Or(s.checkStorage(c, c.PathValue("storage")), missing)
}

// volume is a disk, an archive or a file on a storage.
type volume struct {
	id, content string
	// owner is the VMID of a disk or an archive.
	owner int
	// details are its further fields in a listing.
	details row
}

func (s *Server) volumes(storage Storage) (volumes []volume) {
	for _, file := range storage.Templates {
		details := row{"format": "tzst", "size": 1 << 27}
		volumes = append(volumes, volume{id: storage.Name + ":vztmpl/" + file, content: "vztmpl", details: details})
	}
	for _, file := range storage.Snippets {
		details := row{"format": "snippet", "size": 90}
		volumes = append(volumes, volume{id: storage.Name + ":snippets/" + file, content: "snippets", details: details})
	}
	for _, a := range s.archives {
		if a.storage == storage.Name && storage.on(a.guest.Node) {
			volumes = append(volumes, a.volume())
		}
	}
	for _, g := range s.guests {
		for _, slot := range g.disks() {
			if d := parseDisk(g.Config[slot]); d.storage() == storage.Name && storage.on(g.Node) {
				details := row{"vmid": g.VMID, "format": "raw", "size": parseSize(cmp.Or(d.get("size"), "4M"))}
				volumes = append(volumes, volume{d.volume(), g.pick("images", "rootdir"), g.VMID, details})
			}
		}
	}
	return volumes
}

func (s *Server) volumeAt(node, id string) (volume, *failure) {
	name, _, _ := strings.Cut(id, ":")
	storage, refusal := s.storageAt(node, name)
	volumes := s.volumes(storage)
	if i := slices.IndexFunc(volumes, func(v volume) bool { return v.id == id }); i >= 0 {
		return volumes[i], nil
	}
	return volume{}, cmp.Or(refusal, serverError("volume '%s' does not exist", id))
}

// checkVolume follows check_volume_access in PVE/Storage.pm.
func (s *Server) checkVolume(c call, v volume) *failure {
	name, _, _ := strings.Cut(v.id, ":")
	storage, guest := "/storage/"+name, fmt.Sprint("/vms/", v.owner)
	switch {
	case s.may(c, storage, "Datastore.Allocate"):
		return nil
	case v.content == "vztmpl":
		return s.checkStorage(c, name)
	case v.content == "backup":
		return cmp.Or(s.check(c, storage, "Datastore.AllocateSpace"), s.check(c, guest, "VM.Backup"))
	case v.owner != 0:
		return cmp.Or(s.check(c, storage, "Datastore.Audit"), s.check(c, guest, "VM.Config.Disk"))
	}
	return serverError("missing privileges to access %s", v.id)
}

// content lists a storage's volumes. It silently leaves out those that the caller may not use.
func (s *Server) content(c call) (any, *failure) {
	storage, missing := s.storageAt(c.node(), c.PathValue("storage"))
	if refusal := cmp.Or(s.checkStorage(c, c.PathValue("storage")), missing); refusal != nil {
		return nil, refusal
	}
	rows := []row{}
	for _, v := range s.volumes(storage) {
		asked := v.content == cmp.Or(c.FormValue("content"), v.content) &&
			v.owner == cmp.Or(atoi(c.FormValue("vmid")), v.owner)
		if asked && s.checkVolume(c, v) == nil {
			v.details["volid"], v.details["content"] = v.id, v.content
			rows = append(rows, v.details)
		}
	}
	return rows, nil
}

// volumeOf returns the volume that a call's path names, with or without its storage before it.
func (s *Server) volumeOf(c call) (volume, *failure) {
	prefix := c.PathValue("storage") + ":"
	v, refusal := s.volumeAt(c.node(), prefix+strings.TrimPrefix(c.PathValue("volume"), prefix))
	if refusal != nil {
		return v, refusal
	}
	return v, s.checkVolume(c, v)
}

func (s *Server) readVolume(c call) (any, *failure) {
	v, refusal := s.volumeOf(c)
	if refusal != nil {
		return nil, refusal
	}
	v.details["path"], v.details["used"] = "/dev/"+v.id, 0
	return v.details, nil
}

// updateVolume sets or lifts an archive's protection, and changes its notes.
func (s *Server) updateVolume(c call) (any, *failure) {
	v, refusal := s.volumeOf(c)
	if refusal != nil {
		return nil, refusal
	}
	a := s.archive(v.id)
	if a == nil || !c.Form.Has("protected") {
		return notImplemented(c)
	}
	if c.Form.Has("notes") {
		a.notes = c.FormValue("notes")
	}
	if reason := s.overCap(c.node(), a); c.flag("protected") && !a.protected && reason != "" {
		return nil, serverError("%s", reason)
	}
	a.protected = c.flag("protected")
	return nil, nil
}
