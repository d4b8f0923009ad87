package proxmox

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Outcome is the result of a vzdump.
type Outcome int

// The outcomes.
const (
	Succeeds Outcome = iota
	// Warns ends with a warning, and leaves an archive.
	Warns
	// WarnsEmpty ends with a warning and no archive, while a scheduled job adds one of its own.
	WarnsEmpty
	Fails
	// Hangs runs until it is stopped, or until its guest is Put with another outcome.
	Hangs
	// Unanswered succeeds, but the connection that started it drops, once.
	Unanswered
	// Migrates moves the guest to the other node just before the call, and then succeeds there.
	Migrates
)

var vzdumpOptions = []string{"vmid", "storage", "mode", "compress", "notes-template", "protected", "remove"}

// Tasks lists how each vzdump of a guest has ended, or "running".
func (s *Server) Tasks(vmid int) (exits []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		if t.vmid == vmid && t.kind == "vzdump" {
			exits = append(exits, cmp.Or(t.exit, "running"))
		}
	}
	return exits
}

func (s *Server) vzdump(c call) (any, *failure) {
	for name := range c.parameters(vzdumpOptions...) {
		return nil, badParameter(name, "property is not defined in schema, or needs more privileges")
	}
	storage, g := c.FormValue("storage"), s.guests[atoi(c.FormValue("vmid"))]
	if g != nil && g.Backup == Migrates {
		g.Node, g.Backup = nodes[1-slices.Index(nodes, g.Node)], Succeeds
	}
	if g == nil || g.Node != c.node() {
		return "OK", nil
	}
	if refusal := cmp.Or(s.checkAllocation(c, g.Node, storage), s.check(c, g.path(), "VM.Backup")); refusal != nil {
		return nil, refusal
	}
	t := s.addTask(g.Node, c.user, "vzdump", g.VMID)
	a, logged := newArchive(storage, g, t.began)
	a.notes, a.protected = c.FormValue("notes-template"), c.flag("protected")
	const opening = "INFO: starting new backup job: vzdump %d --notes-template '%s' --storage %s"
	t.log = []string{fmt.Sprintf(opening, g.VMID, a.notes, storage)}
	prunes := c.FormValue("remove") != "0"
	if reason := s.overLimit(g.Node, a, prunes); reason != "" {
		failBackup(t, reason)
	} else {
		t.log = append(t.log, "INFO: "+logged, "INFO:  42% (16.8 GiB of 40.0 GiB) in 3s, read: 5.6 GiB/s")
		t.finish = func() { s.finishBackup(t, a, prunes) }
	}
	if g.Backup == Unanswered {
		g.Backup = Succeeds
		return nil, &failure{}
	}
	return t.upid, nil
}

// overLimit returns why the storage has no place for another archive of the guest, or "".
func (s *Server) overLimit(node string, a *archive, prunes bool) string {
	switch {
	case a.protected:
		return s.overCap(node, a)
	case prunes:
		return ""
	}
	return s.overRetention(node, a)
}

func failBackup(t *task, reason string) {
	t.log = append(t.log, fmt.Sprintf("ERROR: Backup of VM %d failed - %s", t.vmid, reason))
	t.end("job errors")
}

func (s *Server) finishBackup(t *task, a *archive, prunes bool) {
	g := cmp.Or(s.guests[t.vmid], &Guest{Backup: Fails})
	switch g.Backup {
	case Hangs:
		return
	case Fails:
		failBackup(t, "write error: No space left on device")
		return
	case WarnsEmpty:
		t.exit, t.log = "WARNINGS: 1", append(t.log, "WARN: skipping the guest")
		scheduled, _ := newArchive(a.storage, g, a.made.Add(time.Hour))
		s.archives = append(s.archives, scheduled)
		return
	case Warns:
		t.exit, t.log = "WARNINGS: 1", append(t.log, "WARN: guest agent did not freeze the file systems")
	default:
		t.end("")
	}
	s.archives = append(s.archives, a)
	if prunes {
		s.prune(t.node, a)
	}
}
