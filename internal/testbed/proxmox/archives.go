package proxmox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

type archive struct {
	id, storage, notes string
	made               time.Time
	protected          bool
	// guest is a copy of the guest as it was.
	guest *Guest
}

// newArchive names a backup as its storage would, and returns what the log calls it.
func newArchive(storage string, g *Guest, made time.Time) (a *archive, logged string) {
	a = &archive{storage: storage, guest: g.copied(), made: made}
	if strings.HasPrefix(storage, "pbs") {
		name := fmt.Sprintf("%s/%d/%s", g.pick("vm", "ct"), g.VMID, made.UTC().Format(time.RFC3339))
		a.id = storage + ":backup/" + name
		return a, "creating Proxmox Backup Server archive '" + name + "'"
	}
	date := made.Format("2006_01_02-15_04_05")
	name := fmt.Sprintf("vzdump-%s-%d-%s.%s.zst", g.kind(), g.VMID, date, g.pick("vma", "tar"))
	a.id = storage + ":backup/" + name
	return a, "creating vzdump archive '/mnt/pve/" + storage + "/dump/" + name + "'"
}

func (a *archive) volume() volume {
	details := row{
		"vmid": a.guest.VMID, "subtype": a.guest.kind(), "ctime": a.made.Unix(), "notes": a.notes,
		"format": a.guest.pick("vma.zst", "tar.zst"), "size": 1 << 30,
	}
	if a.protected {
		details["protected"] = 1
	}
	return volume{id: a.id, content: "backup", owner: a.guest.VMID, details: details}
}

func (s *Server) archive(id string) *archive {
	if i := slices.IndexFunc(s.archives, func(a *archive) bool { return a.id == id }); i >= 0 {
		return s.archives[i]
	}
	return nil
}

// AddArchive gives a guest an earlier backup, and returns its ID.
func (s *Server) AddArchive(storage string, vmid int, age time.Duration) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, _ := newArchive(storage, s.guests[vmid], time.Now().Add(-age))
	s.archives = append(s.archives, a)
	return a.id
}

// Protect protects an archive, and gives it notes.
func (s *Server) Protect(id, notes string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.archive(id)
	a.protected, a.notes = true, notes
}

// Notes returns an archive's notes.
func (s *Server) Notes(id string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.archive(id).notes
}

// Archives lists the IDs of a guest's backups, in the order in which they were added.
func (s *Server) Archives(vmid int) []string {
	return s.archiveIDs(func(a *archive) bool { return a.guest.VMID == vmid })
}

// Protected lists the IDs of a guest's protected backups.
func (s *Server) Protected(vmid int) []string {
	return s.archiveIDs(func(a *archive) bool { return a.guest.VMID == vmid && a.protected })
}

func (s *Server) archiveIDs(wanted func(*archive) bool) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.archives {
		if wanted(a) {
			ids = append(ids, a.id)
		}
	}
	return ids
}

// RunNightlyJob does what a scheduled job does: it backs a guest up, after every other backup, and prunes.
func (s *Server) RunNightlyJob(storage string, vmid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.guests[vmid]
	t := s.addTask(g.Node, "root@pam", "vzdump", vmid)
	a, _ := newArchive(storage, g, t.began)
	s.archives = append(s.archives, a)
	s.prune(g.Node, a)
	t.end("")
}

// siblings returns the same guest's archives on the same storage, newest first: either the protected or the unprotected
// ones.
func (s *Server) siblings(of *archive, protected bool) (siblings []*archive) {
	for _, a := range s.archives {
		sameGuest := a.guest.VMID == of.guest.VMID && a.guest.Container == of.guest.Container
		if sameGuest && a.storage == of.storage && a.protected == protected {
			siblings = append(siblings, a)
		}
	}
	slices.SortFunc(siblings, func(a, b *archive) int { return b.made.Compare(a.made) })
	return siblings
}

// prune applies keep-daily to a guest's archives: of each recent day, the newest stays. Protected ones do not count.
func (s *Server) prune(node string, newest *archive) {
	storage, _ := s.storageAt(node, newest.storage) // A storage that is missing keeps all.
	if storage.KeepDaily == 0 {
		return
	}
	days := map[string]bool{}
	for _, a := range s.siblings(newest, false) {
		if day := a.made.Format(time.DateOnly); !days[day] && len(days) < storage.KeepDaily {
			days[day] = true
		} else {
			s.archives = slices.DeleteFunc(s.archives, func(other *archive) bool { return other == a })
		}
	}
}

// overCap returns why an archive cannot be protected, or "".
func (s *Server) overCap(node string, a *archive) string {
	storage, _ := s.storageAt(node, a.storage)
	limit := cmp.Or(storage.MaxProtected, 5)
	if len(s.siblings(a, true)) < limit {
		return ""
	}
	return fmt.Sprintf("The number of protected backups per guest is limited to %d on storage '%s'", limit, a.storage)
}

// overRetention returns why an unprotected archive cannot be added without pruning, or "".
func (s *Server) overRetention(node string, a *archive) string {
	storage, _ := s.storageAt(node, a.storage)
	if storage.KeepDaily == 0 || len(s.siblings(a, false)) < storage.KeepDaily {
		return ""
	}
	return fmt.Sprintf("There is a max backup limit of %d enforced by the target storage or the vzdump parameters."+
		" Either increase the limit or delete old backups.", storage.KeepDaily)
}
