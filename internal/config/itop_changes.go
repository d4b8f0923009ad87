package config

import (
	"cmp"
	"time"
)

// ChangeScope says which plans need an approved change.
type ChangeScope string

// The values of itop.changes.for.
const (
	ChangesForDisruptive ChangeScope = "disruptive"
	ChangesForAll        ChangeScope = "all"
)

// Changes is how change tickets are filed in iTop.
type Changes struct {
	// For defaults to ChangesForDisruptive.
	For ChangeScope `yaml:"for"`
	// Class defaults to NormalChange and EmergencyClass to EmergencyChange. The simple model has Change for both.
	Class          string `yaml:"class"`
	EmergencyClass string `yaml:"emergency_class"`
	// Fields are sent along with every change. A link is an id or an OQL query.
	Fields map[string]string `yaml:"fields"`
	// TimeZone is the `timezone` of iTop's own configuration. It is nil for iTop's default.
	TimeZone *Zone `yaml:"time_zone"`
	// Disabled keeps a customer from inheriting the section. Load then makes the section nil.
	Disabled bool `yaml:"disabled"`
}

// iTopDefaultZone is what iTop's setup writes. Package time/tzdata has it, so it always loads.
const iTopDefaultZone = "Europe/Paris"

// Location returns the time zone of iTop's dates, according to the configuration.
func (c Changes) Location() *time.Location {
	if c.TimeZone != nil {
		return c.TimeZone.Location()
	}
	location, _ := time.LoadLocation(iTopDefaultZone)
	return location
}

// CMDB says how the host of a guest is found in iTop's CMDB.
type CMDB struct {
	// Farm names the Farm that hosts every guest. When it is empty, the host is the Hypervisor named like the node.
	Farm string `yaml:"farm"`
	// HostOrg names the organization of that Farm or Hypervisor. It defaults to the organization of the guests.
	HostOrg string `yaml:"host_org"`
	// Disabled keeps a customer from inheriting the section. Load then makes the section nil.
	Disabled bool `yaml:"disabled"`
}

// reservedChangeFields are the attributes of a change that planwarden, iTop or an approver sets.
var reservedChangeFields = []string{
	"title", "description", "org_id", "finalclass", "status", "impact", "outage", "fallback", "fallback_plan",
	"start_date", "end_date", "approval_date", "approval_comment", "acceptance_date", "acceptance_comment",
	"functionalcis_list", "last_update",
}

// itopFeatures checks the sections changes and cmdb, and removes those that are disabled.
func (l loader) itopFeatures(key string, site *ITop) {
	for name, empty := range map[string]bool{"changes": site.Changes == nil, "cmdb": site.CMDB == nil} {
		if empty && l.given(child(key, name)) {
			l.add(child(key, name), "is empty: write {} to turn it on, or {disabled: true} to turn it off")
		}
	}
	if site.CMDB != nil && site.CMDB.Disabled {
		site.CMDB = nil
	}
	if site.Changes != nil && site.Changes.Disabled {
		site.Changes = nil
	}
	if site.Changes != nil {
		l.changes(key+".changes", site.Changes)
	}
}

func (l loader) changes(key string, changes *Changes) {
	changes.For = cmp.Or(changes.For, ChangesForDisruptive)
	if changes.For != ChangesForDisruptive && changes.For != ChangesForAll {
		l.add(key+".for", "expected disruptive or all")
	}
	for name, class := range map[string]string{"class": changes.Class, "emergency_class": changes.EmergencyClass} {
		if class != "" && !className.MatchString(class) {
			l.add(child(key, name), "expected the code of a class, such as NormalChange")
		}
	}
	if changes.Class == "RoutineChange" {
		l.add(key+".class", "nobody can approve a RoutineChange, so nothing could be applied: use NormalChange")
	}
	l.reservedFields(key, changes.Fields, reservedChangeFields)
}

// Changes returns how the repository's change tickets are filed, or nil if it has none.
func (r Repo) Changes() *Changes {
	if r.ITop == nil {
		return nil
	}
	return r.ITop.Changes
}

// CMDB returns how the repository's guests are entered in the CMDB, or nil if they are not.
func (r Repo) CMDB() *CMDB {
	if r.ITop == nil {
		return nil
	}
	return r.ITop.CMDB
}
