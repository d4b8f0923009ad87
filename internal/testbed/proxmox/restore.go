package proxmox

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/sets"
)

// RestoreByHand does what root does with qmrestore or pct restore, in place of any guest with the archive's VMID.
// Each volume goes back to its storage. The guest stays stopped.
func (s *Server) RestoreByHand(archiveID, pool string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.archive(archiveID)
	g := a.unpack(a.guest.VMID, "", nil)
	g.Pool = pool
	s.guests[g.VMID] = g
	s.addTask(g.Node, "root@pam", g.pick("qmrestore", "vzrestore"), g.VMID).end("")
}

func (s *Server) extractConfig(c call) (any, *failure) {
	v, refusal := s.volumeAt(c.node(), c.FormValue("volume"))
	if refusal != nil {
		return nil, refusal
	}
	settings := s.archive(v.id).guest.settings()
	delete(settings, "digest")
	text := ""
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		text += fmt.Sprintf("%s: %v\n", key, settings[key])
	}
	return text, s.checkVolume(c, v)
}

// restore starts a task that makes g from an archive. Until that ends, g is locked and in no pool.
func (s *Server) restore(c call, g *Guest, settings map[string]string) (any, *failure) {
	a := s.archive(c.FormValue(g.pick("archive", "ostemplate")))
	if a == nil || a.guest.Container != g.Container {
		return nil, serverError("unable to restore %s - no such volume", g.label())
	}
	if refusal := s.checkRestore(c, g, a, settings); refusal != nil {
		return nil, refusal
	}
	storage := c.FormValue("storage")
	if g.Container {
		storage = cmp.Or(storage, "local")
	}
	restored := a.unpack(g.VMID, storage, settings)
	restored.Node = g.Node
	old := s.guests[g.VMID]
	if old == nil {
		old = (&Guest{VMID: g.VMID, Container: g.Container, Node: g.Node}).copied()
		s.guests[g.VMID] = old
	}
	restored.Pool = cmp.Or(g.Pool, old.Pool)
	old.Config["lock"] = "create"
	t := s.addTask(g.Node, c.user, g.pick("qmrestore", "vzrestore"), g.VMID)
	t.log = []string{"progress 42% (read 18038862643 bytes, duration 3 sec)"}
	t.finish = func() {
		delete(old.Config, "lock")
		reason := cmp.Or(s.unfitForRestore(c, restored), s.faults[fault{Restoring, g.VMID}])
		t.end(reason)
		if reason == "" {
			s.guests[g.VMID] = restored
		} else if g.Container {
			delete(s.guests, g.VMID)
		}
	}
	return t.upid, nil
}

// checkRestore has the checks that Proxmox makes before the task starts. A guest's own archive needs no privilege.
func (s *Server) checkRestore(c call, g *Guest, a *archive, settings map[string]string) *failure {
	old := s.guests[g.VMID]
	overwrites := old != nil && c.flag("force") && old.Node == g.Node && old.Container == g.Container
	refusal := s.checkGuest(c, g, "VM.Allocate")
	if overwrites && s.may(c, g.path(), "VM.Backup") {
		refusal = nil
	}
	if a.guest.VMID != g.VMID {
		refusal = cmp.Or(refusal, s.checkVolume(c, a.volume()))
	}
	refusal = cmp.Or(refusal, s.checkSettings(c, g, settings))
	if refusal != nil {
		return refusal
	}
	for key := range settings {
		if diskKey.MatchString(key) && !g.Container {
			return badParameter(key, "option conflicts with option 'archive'")
		}
		if diskKey.MatchString(key) && settings["rootfs"] == "" {
			return serverError("mount points configured, but 'rootfs' not set - aborting")
		}
	}
	switch {
	case !overwrites:
		return s.checkFree(g, "restore")
	case old.Config["lock"] != "":
		return serverError("unable to restore %s - it is locked (%s)", g.label(), old.Config["lock"])
	case isTrue(old.Config["protection"]):
		return serverError("unable to restore %s - protection mode enabled", g.label())
	case old.Running:
		return serverError("unable to restore %s - it is running", g.label())
	}
	return nil
}

// unfitForRestore has the checks that the task makes once it has read the archive. It returns the reason, or "".
func (s *Server) unfitForRestore(c call, g *Guest) string {
	refusal := s.checkBridges(c, g.Config)
	for _, slot := range g.disks() {
		refusal = cmp.Or(refusal, s.checkAllocation(c, g.Node, parseDisk(g.Config[slot]).storage()))
	}
	if g.Container && !isTrue(g.Config["unprivileged"]) {
		refusal = cmp.Or(refusal, s.check(c, "/", "Sys.Modify"))
	}
	if refusal == nil {
		return ""
	}
	return fmt.Sprintf("unable to restore %s - %s", g.label(), refusal.reason)
}

// unpack returns the guest that an archive holds. With a storage, all volumes go there.
// A container that is given its rootfs has only the mount points that it is given.
func (a *archive) unpack(vmid int, storage string, settings map[string]string) *Guest {
	saved := a.guest
	g := saved.copied()
	g.VMID = vmid
	g.Running, g.Snapshots, g.Backup = false, nil, Succeeds
	clear(g.Data)
	for _, slot := range saved.disks() {
		delete(g.Config, slot)
	}
	if settings["rootfs"] != "" {
		maps.DeleteFunc(g.Config, func(key, _ string) bool { return diskKey.MatchString(key) })
	}
	// Volumes are numbered as they are made, and Proxmox makes the rootfs first.
	for _, key := range slices.Concat([]string{"rootfs"}, sets.Remove(slices.Sorted(maps.Keys(settings)), "rootfs")) {
		value, given := settings[key]
		if !given {
			continue
		}
		if diskKey.MatchString(key) {
			g.setDisk(key, value)
		} else {
			g.Config[key] = value
		}
	}
	for _, slot := range saved.disks() {
		d := parseDisk(saved.Config[slot])
		// A mount point that the archive lacks comes back empty. Such a disk of a VM does not come back.
		kept := d.saved(slot) || strings.HasPrefix(slot, "mp")
		if kept && settings["rootfs"] == "" {
			g.place(slot, d, cmp.Or(storage, d.storage()))
		}
		if data, written := saved.Data[slot]; written && d.saved(slot) && g.Config[slot] != "" {
			g.Data[slot] = data
		}
	}
	return g
}
