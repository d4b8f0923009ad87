package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	farmClass       = "Farm"
	hypervisorClass = "Hypervisor"
	itemClass       = "FunctionalCI"
	machineOutput   = "name,status,virtualhost_id,cpu,ram,managementip"
	// planwarden switches between these two statuses. Any other is a person's choice.
	statusProduction = "production"
	statusObsolete   = "obsolete"
	// maxRelated bounds the query that asks which of the related items are the customer's.
	maxRelated = 1000
)

type itopCMDB struct{ itop }

// itemFields are the attributes that are read of configuration items.
type itemFields struct {
	Name         string `json:"name"`
	FriendlyName string `json:"friendlyname"`
	Host         scalar `json:"virtualhost_id"`
	Farm         scalar `json:"farm_id"`
	CPU          string `json:"cpu"`
	RAM          string `json:"ram"`
	Address      string `json:"managementip"`
}

func isObsolete(item object) bool { return item.Fields.State == statusObsolete }

// cmdbError wraps err with the action that failed, and with the remedy for the CMDB.
func cmdbError(action string, err error) error {
	err = withRemedy(err, codeUnauthorized, `check the login under itop, that the account has the profile `+
		`"planwarden CMDB" or Configuration Manager, and that the site is not read-only`)
	err = withRemedy(err, codeInvalid, "check itop.org, that the site has the virtualization module, "+
		"and that a VirtualMachine needs no further fields")
	return fmt.Errorf("%s in iTop's CMDB: %w", action, err)
}

// machinesWhere returns the customer's virtual machines for which a condition in OQL holds.
func (r rest) machinesWhere(ctx context.Context, condition string) ([]object, error) {
	query := fmt.Sprintf("SELECT %s WHERE %s AND organization_name = %s", machineClass, condition, literal(r.site.Org))
	return r.get(ctx, machineClass, query, machineOutput)
}

// machinesNamed returns the customer's virtual machines that have one of the names. iTop ignores letter case.
func (r rest) machinesNamed(ctx context.Context, names ...string) ([]object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	var literals []string
	for _, name := range names {
		literals = append(literals, literal(name))
	}
	return r.machinesWhere(ctx, "name IN ("+strings.Join(literals, ", ")+")")
}

func (s itopCMDB) SyncMachine(ctx context.Context, m Machine) (id, warning string, err error) {
	m.Name = strings.TrimSpace(markdown.Line(m.Name))
	entries, err := s.entriesOf(ctx, m)
	if err != nil {
		return "", "", cmdbError("look for "+m.Name, err)
	}
	switch {
	case len(entries) > 1:
		return "", fmt.Sprintf("The CMDB has %d virtual machines named %q, so none of them was changed. "+
			"Rename the others in iTop, or mark them obsolete.", len(entries), m.Name), nil
	case len(entries) == 1:
		id = s.page(machineClass, entries[0].Key.String())
		warning, err = s.updateMachine(ctx, entries[0], m)
	case !m.Gone:
		id, warning, err = s.createMachine(ctx, m)
	}
	if err != nil {
		return "", "", cmdbError("write "+m.Name, err)
	}
	return id, warning, nil
}

// entriesOf returns the entries that may be a guest's. There are several when its name is ambiguous.
func (s itopCMDB) entriesOf(ctx context.Context, m Machine) ([]object, error) {
	// An ID from another iTop site is ignored, because its number belongs to a different machine on this site.
	key, isOurs := strings.CutPrefix(m.ID, s.page(machineClass, ""))
	if number, err := strconv.Atoi(key); isOurs && err == nil {
		known, err := s.machinesWhere(ctx, "id = "+strconv.Itoa(number))
		// If the entry of a destroyed guest was deleted, an entry with the same name belongs to another guest.
		if err != nil || len(known) > 0 || m.Gone {
			return known, err
		}
	}
	if m.Name == "" {
		return nil, nil
	}
	named, err := s.machinesNamed(ctx, m.Name)
	named = slices.DeleteFunc(named, func(entry object) bool {
		return slices.Contains(m.Taken, s.page(machineClass, entry.Key.String()))
	})
	if inUse := slices.DeleteFunc(slices.Clone(named), isObsolete); len(inUse) > 0 {
		return inUse, err
	}
	// A guest that comes back gets its newest entry again, and with it the links that people made.
	return named[max(0, len(named)-1):], err
}

func (s itopCMDB) createMachine(ctx context.Context, m Machine) (id, warning string, err error) {
	if m.Name == "" {
		return "", "A guest without a name was not added to the CMDB. Give it a name.", nil
	}
	host, whyNot, err := s.host(ctx, m.Node)
	if err != nil {
		return "", "", err
	}
	if whyNot != "" {
		return "", fmt.Sprintf("%q was not added to the CMDB. %s", m.Name, whyNot), nil
	}
	fields := m.differences(itemFields{})
	fields["org_id"] = map[string]string{"name": s.site.Org}
	fields["virtualhost_id"] = host.Key
	fields["status"] = statusProduction
	created, err := s.create(ctx, machineClass, fields, "id")
	if err != nil {
		return "", "", err
	}
	if len(created) == 0 {
		return "", "", errors.New("iTop's response contains no machine")
	}
	return s.page(machineClass, created[0].Key.String()), "", nil
}

func (s itopCMDB) updateMachine(ctx context.Context, entry object, m Machine) (warning string, err error) {
	status := entry.Fields.State
	id := entry.Key.String()
	if m.Gone {
		switch status {
		case statusObsolete:
			return "", nil
		case statusProduction, "":
			return "", s.update(ctx, machineClass, id, map[string]any{"status": statusObsolete})
		}
		return fmt.Sprintf("%q was destroyed, but keeps the status %q that someone gave it in the CMDB. "+
			"Mark it obsolete in iTop if it will not come back.", entry.Fields.Name, status), nil
	}
	fields := m.differences(entry.Fields.itemFields)
	if status == statusObsolete {
		fields["status"] = statusProduction
	}
	if m.Node != "" || s.site.CMDB.Farm != "" {
		host, whyNot, err := s.host(ctx, m.Node)
		switch current := entry.Fields.Host; {
		case err != nil:
			return "", err
		case whyNot != "":
			warning = fmt.Sprintf("The host of %q was not updated in the CMDB. %s", m.Name, whyNot)
		// The farm that contains the node's hypervisor is a correct host too.
		case current != scalar(host.Key) && current != host.Fields.Farm:
			fields["virtualhost_id"] = host.Key
		}
	}
	if len(fields) == 0 {
		return warning, nil
	}
	return warning, s.update(ctx, machineClass, id, fields)
}

// differences returns the guest's known attributes whose value differs in its CMDB entry.
func (m Machine) differences(entry itemFields) map[string]any {
	fields := map[string]any{}
	set := func(attribute, value, current string) {
		if value != "" && value != current {
			fields[attribute] = value
		}
	}
	set("name", m.Name, entry.Name)
	if m.Cores > 0 {
		set("cpu", strconv.Itoa(m.Cores), entry.CPU)
	}
	if m.MemoryMB > 0 {
		set("ram", strconv.Itoa(m.MemoryMB), entry.RAM)
	}
	withoutPrefix, _, _ := strings.Cut(m.Address, "/")
	if address, err := netip.ParseAddr(withoutPrefix); err == nil && address.Is4() {
		set("managementip", address.String(), entry.Address)
	}
	return fields
}

// host returns the Farm or Hypervisor of the guests on a node, or says why there is none.
func (s itopCMDB) host(ctx context.Context, node string) (host object, whyNot string, err error) {
	class, name, output := hypervisorClass, node, "status,farm_id"
	if s.site.CMDB.Farm != "" {
		class, name, output = farmClass, s.site.CMDB.Farm, "status"
	}
	if name == "" {
		return object{}, "Its node is not known. Set itop.cmdb.farm.", nil
	}
	org := cmp.Or(s.site.CMDB.HostOrg, s.site.Org)
	query := fmt.Sprintf("SELECT %s WHERE name = %s AND organization_name = %s", class, literal(name), literal(org))
	hosts, err := s.get(ctx, class, query, output)
	if err != nil {
		return object{}, "", err
	}
	hosts = slices.DeleteFunc(hosts, isObsolete)
	switch len(hosts) {
	case 0:
		return object{}, fmt.Sprintf("The organization %q has no %s named %q. "+
			"Create it in iTop, or check itop.cmdb.farm and itop.cmdb.host_org.", org, class, name), nil
	case 1:
		return hosts[0], "", nil
	}
	return object{}, fmt.Sprintf("The organization %q has more than one %s named %q. "+
		"Rename the others in iTop, or mark them obsolete.", org, class, name), nil
}

func (s itopCMDB) Dependents(ctx context.Context, name string) ([]Item, error) {
	items, err := s.dependents(ctx, name)
	if err != nil {
		return nil, cmdbError("look for what depends on "+name, err)
	}
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Name, b.Name))
	})
	return items[:min(len(items), MaxDependents)], nil
}

// dependents includes every machine with the name that is not obsolete, since a list that is too long does less harm
// than an empty list.
func (s itopCMDB) dependents(ctx context.Context, name string) ([]Item, error) {
	machines, err := s.machinesNamed(ctx, name)
	machines = slices.DeleteFunc(machines, isObsolete)
	if err != nil || len(machines) == 0 {
		return nil, err
	}
	related, err := s.call(ctx, operation{
		Operation: "core/get_related", Class: machineClass, Relation: "impacts",
		Key: "SELECT " + machineClass + " WHERE id IN " + idList(machines),
	})
	// The response includes the machines themselves. It also includes contacts, whose IDs can equal those of items.
	related = slices.DeleteFunc(related, func(o object) bool { return containsObject(machines, o) })
	if err != nil || len(related) == 0 {
		return nil, err
	}
	related = related[:min(len(related), maxRelated)]
	query := fmt.Sprintf("SELECT %s WHERE id IN %s AND organization_name = %s",
		itemClass, idList(related), literal(s.site.Org))
	own, err := s.get(ctx, itemClass, query, "friendlyname")
	var items []Item
	for _, o := range own {
		if containsObject(related, o) {
			name := markdown.Line(o.Fields.FriendlyName)
			items = append(items, Item{Class: o.Class, Name: name, URL: s.page(o.Class, o.Key.String())})
		}
	}
	return items, err
}

func containsObject(objects []object, o object) bool {
	return slices.ContainsFunc(objects, func(other object) bool { return other.Class == o.Class && other.Key == o.Key })
}

// idList returns the ids of objects as a list in OQL.
func idList(objects []object) string {
	var ids []string
	for _, o := range objects {
		ids = append(ids, o.Key.String())
	}
	return "(" + strings.Join(ids, ", ") + ")"
}
