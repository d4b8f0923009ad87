package proxmox

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Section is a list in the cluster's configuration whose entries name guests. Its value is its path in the API.
type Section string

// The sections.
const (
	// HAResources has such as {"sid": "vm:100", "state": "started"}.
	HAResources Section = "/cluster/ha/resources"
	// HARules has such as {"rule": "near", "type": "node-affinity", "resources": "vm:100,ct:101", "nodes": "pve01"}.
	HARules Section = "/cluster/ha/rules"
	// Replications has such as {"id": "100-0", "type": "local", "target": "pve02"}.
	Replications Section = "/cluster/replication"
	// BackupJobs has such as {"id": "nightly", "storage": "pbs", "schedule": "02:00", "vmid": "100,101"}.
	BackupJobs Section = "/cluster/backup"
)

// Entry is one entry of a Section.
type Entry map[string]string

// idKeys has the key that names an entry of each section.
var idKeys = map[Section]string{HAResources: "sid", HARules: "rule", Replications: "id", BackupJobs: "id"}

// computedKeys are in what the API lists, and are refused in what it is sent.
var computedKeys = map[Section][]string{
	HARules:      {"order", "errors"},
	Replications: {"guest", "jobnum"},
	BackupJobs:   {"type", "next-run"},
}

// AddEntries adds entries to a section.
func (s *Server) AddEntries(section Section, entries ...Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		s.sections[section] = append(s.sections[section], maps.Clone(entry))
	}
}

// Entries returns a copy of a section's entries, by their IDs.
func (s *Server) Entries(section Section) map[string]Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := map[string]Entry{}
	for _, entry := range s.sections[section] {
		entries[entry[idKeys[section]]] = maps.Clone(entry)
	}
	return entries
}

func (s *Server) entry(section Section, id string) Entry {
	for _, entry := range s.sections[section] {
		if entry[idKeys[section]] == id {
			return entry
		}
	}
	return nil
}

func (s *Server) dropEntries(section Section, drop func(Entry) bool) {
	s.sections[section] = slices.DeleteFunc(s.sections[section], drop)
}

// replicated returns the VMID in a replication job's ID.
func replicated(id string) string {
	vmid, _, _ := strings.Cut(id, "-")
	return vmid
}

func (g *Guest) replicatedBy(job Entry) bool { return atoi(replicated(job["id"])) == g.VMID }

// removeFromList removes an item from one of the entry's lists, and reports whether that has emptied the list.
func (e Entry) removeFromList(key, item string) (emptied bool) {
	if e[key] == "" {
		return false
	}
	e[key] = strings.Join(slices.DeleteFunc(splitList(e[key]), func(listed string) bool { return listed == item }), ",")
	if e[key] == "" {
		delete(e, key)
		return true
	}
	return false
}

// purge takes a guest out of every section. A rule or a backup job that named no other guest goes with it.
func (s *Server) purge(g *Guest) {
	vmid := strconv.Itoa(g.VMID)
	s.dropEntries(HAResources, func(resource Entry) bool { return resource["sid"] == g.ServiceID() })
	s.dropEntries(HARules, func(rule Entry) bool { return rule.removeFromList("resources", g.ServiceID()) })
	s.dropEntries(Replications, g.replicatedBy)
	s.dropEntries(BackupJobs, func(job Entry) bool {
		job.removeFromList("exclude", vmid)
		return job.removeFromList("vmid", vmid)
	})
}

// onSection checks the privileges that a section asks for.
func (s *Server) onSection(section Section, handle func(call, Section) (any, *failure)) handler {
	return func(c call) (any, *failure) {
		if section == HARules && strings.HasPrefix(s.version, "8.") {
			return notImplemented(c)
		}
		if g := s.guests[atoi(c.PathValue("id"))]; g != nil && section == HAResources {
			c.SetPathValue("id", g.ServiceID()) // HA takes a bare VMID too.
		}
		id := cmp.Or(c.PathValue("id"), c.FormValue(idKeys[section]))
		var refusal *failure
		switch reads := c.Method == http.MethodGet; {
		case section == Replications && id == "":
		case section == Replications && reads:
			refusal = s.check(c, "/vms/"+replicated(id), "VM.Audit")
		case section == Replications:
			refusal = s.check(c, "/vms/"+replicated(id), "VM.Replicate")
		case reads:
			refusal = s.check(c, "/", "Sys.Audit")
		case section == BackupJobs:
			storage := cmp.Or(c.FormValue("storage"), s.entry(section, id)["storage"], "local")
			refusal = cmp.Or(s.check(c, "/", "Sys.Modify"), s.check(c, "/storage/"+storage, "Datastore.Allocate"))
		default:
			refusal = s.check(c, "/", "Sys.Console")
		}
		if refusal != nil {
			return nil, refusal
		}
		if c.PathValue("id") != "" && s.entry(section, id) == nil {
			return nil, serverError("no such resource '%s'", id)
		}
		return handle(c, section)
	}
}

// entryRow adds what Proxmox computes. Like Proxmox, it gives a job's retention as an object.
func (s *Server) entryRow(section Section, entry Entry) row {
	r := row{}
	for key, value := range entry {
		r[key] = value
		if n, err := strconv.Atoi(value); err == nil && key != "vmid" && key != "exclude" {
			r[key] = n
		}
	}
	switch section {
	case HAResources:
		r["type"], r["digest"] = entry["sid"][:2], digest(s.sections[section])
	case HARules:
		r["order"], r["digest"] = 1, digest(s.sections[section])
	case Replications:
		r["guest"], r["jobnum"] = atoi(replicated(entry["id"])), 0
	case BackupJobs:
		r["type"], r["next-run"] = "vzdump", 1767225600
		if retention := entry["prune-backups"]; retention != "" {
			keep := row{}
			for _, part := range parseProperties(retention) {
				name, count, _ := strings.Cut(part, "=")
				keep[name] = count
			}
			r["prune-backups"] = keep
		}
	}
	return r
}

func (s *Server) listEntries(c call, section Section) (any, *failure) {
	rows := []row{}
	for _, entry := range s.sections[section] {
		if section != Replications || s.may(c, "/vms/"+replicated(entry["id"]), "VM.Audit") {
			rows = append(rows, s.entryRow(section, entry))
		}
	}
	return rows, nil
}

func (s *Server) readEntry(c call, section Section) (any, *failure) {
	return s.entryRow(section, s.entry(section, c.PathValue("id"))), nil
}

func (s *Server) createEntry(c call, section Section) (any, *failure) {
	entry := Entry(c.parameters())
	id := entry[idKeys[section]]
	if c.Form.Has("digest") {
		return nil, badParameter("digest", "property is not defined in schema")
	}
	if s.entry(section, id) != nil {
		return nil, serverError("'%s' already defined", id)
	}
	if refusal := s.checkEntry(section, entry); refusal != nil {
		return nil, refusal
	}
	if section == HAResources {
		delete(entry, "type")
		if g := s.guests[atoi(id[3:])]; cmp.Or(entry["state"], "started") == "started" {
			g.Running = true
		}
	}
	s.sections[section] = append(s.sections[section], entry)
	return nil, nil
}

func (s *Server) updateEntry(c call, section Section) (any, *failure) {
	if sent := c.FormValue("digest"); sent != "" && sent != digest(s.sections[section]) {
		return nil, serverError("detected modified configuration - file changed by other user? Try again.")
	}
	if section == HARules && c.FormValue("type") == "" {
		return nil, badParameter("type", "property is missing and it is not optional")
	}
	entry := s.entry(section, c.PathValue("id"))
	changed := maps.Clone(entry)
	maps.Copy(changed, c.parameters("digest", "delete"))
	if refusal := s.checkEntry(section, changed); refusal != nil {
		return nil, refusal
	}
	maps.Copy(entry, changed)
	for _, key := range splitList(c.FormValue("delete")) {
		delete(entry, key)
	}
	return nil, nil
}

func (s *Server) deleteEntry(c call, section Section) (any, *failure) {
	id := c.PathValue("id")
	s.dropEntries(section, func(entry Entry) bool { return entry[idKeys[section]] == id })
	if section == HAResources {
		s.dropEntries(HARules, func(rule Entry) bool { return rule.removeFromList("resources", id) })
	}
	return nil, nil
}

// checkEntry refuses an entry with a key that only listings have, or that names what does not exist.
func (s *Server) checkEntry(section Section, entry Entry) *failure {
	for _, key := range computedKeys[section] {
		if _, sent := entry[key]; sent {
			return badParameter(key, "property is not defined in schema")
		}
	}
	switch section {
	case HAResources:
		_, vmid, _ := strings.Cut(entry["sid"], ":")
		if g := s.guests[atoi(vmid)]; g == nil || g.ServiceID() != entry["sid"] {
			return serverError("resource '%s' does not exist in cluster", entry["sid"])
		}
	case HARules:
		for _, id := range splitList(entry["resources"]) {
			if s.entry(HAResources, id) == nil {
				return serverError("cannot use unmanaged resource(s) %s.", id)
			}
		}
	case Replications:
		g := s.guests[atoi(replicated(entry["id"]))]
		if g == nil {
			return serverError("Guest '%s' does not exist.", replicated(entry["id"]))
		}
		if cmp.Or(entry["source"], g.Node) != g.Node || entry["target"] == g.Node {
			return serverError("Source must be the current node of the guest, and must not be the target")
		}
	}
	return nil
}
