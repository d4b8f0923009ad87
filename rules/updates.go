package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

var updateRules = []Rule{
	{
		ID: "pve-data-expiry", Severity: Confirm, check: matching(expiryHarms),
		Summary: "An update makes Proxmox delete backups or other data",
		Explanation: "This covers a shorter backup retention, a different backup encryption key, a Ceph pool with " +
			"only one copy, and a realm sync that removes users. The data is lost later, for example in the next " +
			"backup job.",
	},
	{
		ID: "pve-stop", Severity: Warn, check: matching(stopHarms),
		Summary: "An update stops a guest",
		Explanation: "This covers the guest's power state, its requested state in HA, and moving a container or one " +
			"of its volumes.",
	},
	{
		ID: "pve-boot", Severity: Warn, check: matching(bootHarms),
		Summary: "A guest may not start after an update",
		Explanation: "This covers a different firmware, architecture, disk controller or hook script, and a removed " +
			"boot device, container feature or device mapping. It also covers a guest that no longer starts with its " +
			"node. Stopped guests are checked too.",
	},
	{
		ID: "pve-backup-reduced", Severity: Warn, check: matching(backupHarms),
		Summary: "An update stops or reduces backups or replication",
		Explanation: "A job is turned off, runs less often or covers less, or a disk is excluded. A guest that " +
			"leaves its pool counts too, because jobs often select guests by pool.",
	},
	{
		ID: "pve-storage-change", Severity: Warn, check: matching(storageHarms),
		Summary: "An update disconnects guests from a storage, a mount or a device",
		Explanation: "A storage is disabled, points elsewhere, or loses a node, a content type or Ceph copies. Or a " +
			"guest's disk, mount or device is removed, moved or made read-only.",
	},
	{
		ID: "pve-network-change", Severity: Warn, check: matching(networkHarms),
		Summary: "An update can disconnect a guest or a node from the network",
		Explanation: "This covers a running guest's interfaces, bridges, bonds, VLANs, SDN objects, a node's name " +
			"resolution, and stricter firewall settings. Additions, such as a new interface or `ACCEPT` rule, are " +
			"not reported.",
	},
	{
		ID: "pve-safeguard-off", Severity: Warn, check: matching(safeguardHarms),
		Summary:     "An update removes a safeguard",
		Explanation: "This covers a guest's `protection`, its HA membership and HA nodes, and turning off a firewall.",
	},
	{
		ID: "pve-access-lost", Severity: Warn, check: matching(accessHarms),
		Summary: "An update locks out a user or a token",
		Explanation: "This covers a disabled user, an earlier expiry, removed privileges, groups or ACLs, and a " +
			"different server for a realm. Check whether backups, monitoring or this pipeline need that access.",
	},
}

// harm is one row of a table of harmful updates. Each of its lists is a string of words separated by spaces.
type harm struct {
	// kinds are patterns of what kind returns. "guest" is any guest, "running" one that is not
	// stopped, "container" any container, and "datastore" any storage definition.
	kinds string
	// blocks and names select the attributes. With blocks, each attribute of those names within
	// the blocks is judged alone, at any depth. Without, the top-level attributes are judged whole.
	blocks, names string
	// except replaces names. It selects every other top-level attribute, including those of future provider versions.
	except string
	when   func(setting) bool
	// created is set when a new resource counts too, since it only sets options of something that exists.
	created bool
	// effect follows the resource's label in the finding.
	effect string
}

// setting is a value that changes, and its resource.
type setting struct {
	plan.Edit
	of *plan.Resource
}

// effect is what an update does, and the differences that do it.
type effect struct {
	text   string
	causes []plan.Attribute
}

// matching returns a rule's check that reports the updates which match a table.
func matching(table []harm) func(*review) []Finding {
	return func(rv *review) (findings []Finding) {
		for _, r := range rv.changed {
			for _, e := range rv.harmsTo(r, table) {
				f := about(r, e.text+":", differences(e.causes)+".").on(e.causes[0].Path)
				f.Stake = stakeOf(e.causes)
				findings = append(findings, f)
			}
		}
		return findings
	}
}

// stakeOf returns a stake that makes a confirmation valid only for exactly these values.
func stakeOf(attributes []plan.Attribute) string {
	return hashing.Sum(fmt.Sprint(attributes))[:16]
}

// harmsTo returns the effects that a table finds in r's change, each once.
func (rv *review) harmsTo(r *plan.Resource, table []harm) (effects []effect) {
	for _, h := range table {
		applies := r.Action == plan.Update || r.Action == plan.Create && h.created
		if !applies || !h.covers(r) {
			continue
		}
		causes := rv.causesOf(h, r)
		if i := slices.IndexFunc(effects, func(e effect) bool { return e.text == h.effect }); i >= 0 {
			effects[i].causes = append(effects[i].causes, causes...)
		} else if len(causes) > 0 {
			effects = append(effects, effect{h.effect, causes})
		}
	}
	return effects
}

func (h harm) covers(r *plan.Resource) bool {
	for pattern := range strings.FieldsSeq(h.kinds) {
		var matches bool
		switch pattern {
		case "guest":
			matches = r.Guest != nil
		case "running":
			matches = r.Guest != nil && !stopped(r.After)
		case "container":
			matches = r.Guest != nil && r.Guest.Kind == plan.Container
		case "datastore":
			matches = isStorage(r) && strings.HasPrefix(kind(r), "storage_")
		default:
			matches, _ = path.Match(pattern, kind(r)) // the patterns are constants
		}
		if matches {
			return true
		}
	}
	return false
}

func (rv *review) causesOf(h harm, r *plan.Resource) (causes []plan.Attribute) {
	if h.blocks != "" {
		for _, e := range rv.editsOf(r) {
			if hasWord(h.blocks, e.Top) && hasWord(h.names, e.Name) && rv.harmful(h, setting{e, r}) {
				causes = append(causes, e.Shown())
			}
		}
		return causes
	}
	for _, e := range rv.topEditsOf(r) {
		selected := hasWord(h.names, e.Top) || h.except != "" && !hasWord(h.except, e.Top)
		if selected && rv.harmful(h, setting{e, r}) {
			causes = append(causes, linesOf(r, e)...)
		}
	}
	return causes
}

// linesOf returns the lines of r's diff that show a top-level edit.
func linesOf(r *plan.Resource, e plan.Edit) []plan.Attribute {
	lines := slices.DeleteFunc(slices.Clone(r.Diff), func(a plan.Attribute) bool { return topName(a.Path) != e.Top })
	if len(lines) == 0 {
		// A diff leaves out a map's key whose value is null.
		return []plan.Attribute{e.Shown()}
	}
	return lines
}

// harmful reports whether a changed setting matches a row. Providers plan many computed values as unknown, so an
// unknown value counts only when the code takes it from a reference.
func (rv *review) harmful(h harm, s setting) bool {
	if s.New.Unknown() {
		declared := rv.declared()[plan.WithoutKeys(s.of.Address)]
		names := slices.Compact([]string{s.Top, s.Name})
		return !s.Old.Empty() && declared != nil && len(referencesAt(declared.Expressions, names)) > 0
	}
	return (!s.Old.Unset() || !s.New.Unset() || s.New.Text() == "false") && h.when(s)
}

func (rv *review) editsOf(r *plan.Resource) []plan.Edit {
	edits, found := rv.edits[r]
	if !found {
		edits = r.Edits()
		rv.edits[r] = edits
	}
	return edits
}

func (rv *review) topEditsOf(r *plan.Resource) []plan.Edit {
	edits, found := rv.topEdits[r]
	if !found {
		edits = r.TopEdits()
		rv.topEdits[r] = edits
	}
	return edits
}

func hasWord(list, word string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

// splitList splits a list that is written as one string, as Telmate's tags are.
func splitList(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(",; ", c) })
}
