package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/wording"
)

var accessRules = []Rule{{
	ID: "pve-broad-acl", Severity: Warn, check: broadACL,
	Summary: "A role or an ACL grants more than a pipeline needs",
	Explanation: "This covers `Sys.Modify` and `Permissions.Modify` on the datacenter, the right to delete every " +
		"guest, and the right to delete from a storage that may hold backups.",
}}

// builtinRoles has the privileges of Proxmox's built-in roles that this rule looks for.
var builtinRoles = map[string][]string{
	"Administrator":     {"Sys.Modify", "Permissions.Modify", "VM.Allocate", "Datastore.Allocate"},
	"PVEAdmin":          {"VM.Allocate", "Datastore.Allocate"},
	"PVEVMAdmin":        {"VM.Allocate"},
	"PVEDatastoreAdmin": {"Datastore.Allocate"},
}

var backupName = regexp.MustCompile(`(?i)backup|pbs|dump`)

// grant is a role on a path.
type grant struct {
	role, path plan.Value
	propagates bool
}

func grantsOf(r *plan.Resource, side plan.Value) (grants []grant) {
	var entries []plan.Value
	switch kind(r) {
	case "acl":
		entries = []plan.Value{side}
	case "user", "group":
		entries = side.Get("acl").List()
	}
	for _, entry := range entries {
		if entry.Get("path").Text() != "" {
			propagates := entry.Get("propagate").Text() != "false"
			grants = append(grants, grant{entry.Get("role_id"), entry.Get("path"), propagates})
		}
	}
	return grants
}

// access is what the plan says about roles and where they are granted.
type access struct {
	roles    map[string][]string
	grants   map[string][]grant
	storages map[string]*plan.Resource
}

func broadACL(rv *review) (findings []Finding) {
	a := access{map[string][]string{}, map[string][]grant{}, rv.storages()}
	for r := range rv.resources() {
		if kind(r) == "role" {
			a.roles[r.After.Get("role_id").Text()] = texts(r.After.Get("privileges"))
		}
		for _, g := range grantsOf(r, r.After) {
			a.grants[g.role.Text()] = append(a.grants[g.role.Text()], g)
		}
	}
	for _, r := range rv.changed {
		if kind(r) == "role" {
			findings = append(findings, a.checkRole(r)...)
		}
		old := grantsOf(r, r.Before)
		for _, g := range grantsOf(r, r.After) {
			had := !creates(r) && slices.ContainsFunc(old, func(o grant) bool {
				return o.role.Equal(g.role) && o.path.Equal(g.path) && o.propagates == g.propagates
			})
			powers := a.powers(slices.Concat(builtinRoles[g.role.Text()], a.roles[g.role.Text()]), g)
			if len(powers) == 0 || had {
				continue
			}
			f := about(r, "grants", code(g.role.Plain()), "on", code(g.path.Plain())+".",
				"Its holder can", wording.And(powers)+".")
			findings = append(findings, f.on("path").fix(
				"Grant a narrow role on the pool and the storages that are needed,",
				"such as `PVEVMAdmin` on `/pool/terraform`."))
		}
	}
	return findings
}

// broadPrivileges are too broad for a role even when the plan does not show where the role is granted.
var broadPrivileges = []string{"Sys.Modify", "Permissions.Modify", "Datastore.Modify"}

func (a access) checkRole(r *plan.Resource) []Finding {
	old := texts(r.Before.Get("privileges"))
	grants := a.grants[r.After.Get("role_id").Text()]
	isBroad := func(privilege string) bool {
		if len(grants) == 0 {
			return slices.Contains(broadPrivileges, privilege)
		}
		return slices.ContainsFunc(grants, func(g grant) bool { return len(a.powers([]string{privilege}, g)) > 0 })
	}
	gained := slices.DeleteFunc(texts(r.After.Get("privileges")), func(privilege string) bool {
		return slices.Contains(old, privilege) || !isBroad(privilege)
	})
	if len(gained) == 0 {
		return nil
	}
	f := about(r, "gains", some(gained, code)+",",
		"which reaches far beyond a pool when it is granted on the datacenter or on backup storage.")
	return []Finding{
		f.on("privileges").fix("Remove that from the role, or grant the role only on the paths that need it."),
	}
}

// powers describes the dangerous things that these privileges allow on the path of g.
func (a access) powers(privileges []string, g grant) (powers []string) {
	at := path.Clean(g.path.Text())
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(privileges, name) })
	}
	covers := func(folder string) bool { return g.propagates && (at == "/" || at == folder) }
	if at == "/" && has("Sys.Modify", "Permissions.Modify") {
		powers = append(powers, "reconfigure the datacenter")
	}
	if covers("/vms") && has("VM.Allocate") {
		powers = append(powers, "destroy any guest")
	}
	storage, isStorage := strings.CutPrefix(at, "/storage/")
	if (covers("/storage") || isStorage && a.holdsBackups(storage)) && has("Datastore.Allocate", "Datastore.Modify") {
		powers = append(powers, "delete backups")
	}
	return powers
}

func (a access) holdsBackups(name string) bool {
	storage := a.storages[name]
	return backupName.MatchString(name) || storage != nil && holdsBackups(storage, storage.After)
}
