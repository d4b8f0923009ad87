package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ChangeClasses returns the classes of a normal change and of an emergency change. It returns an error unless the
// normal class has an approval, and both have the configured fields and are writable. The site must have itop.changes.
func (c ITopCheck) ChangeClasses(ctx context.Context) (class, emergencyClass string, err error) {
	model, err := itopChanges{itop{c.rest}}.model(ctx)
	if err != nil {
		return "", "", changeError("read the class "+changeClass, err)
	}
	if _, err := c.rest.get(ctx, model.class, noObject, "approval_date"); refusedFor(err, "approval_date") {
		return "", "", fmt.Errorf(
			"the class %s has no approval: set itop.changes.class to a class with an approval step", model.class)
	}
	fields := append([]string{"status"}, slices.Sorted(maps.Keys(c.rest.site.Changes.Fields))...)
	for _, class := range slices.Compact([]string{model.class, model.emergencyClass}) {
		if err := c.writable(ctx, class, strings.Join(fields, ",")); err != nil {
			return "", "", changeError("use the class "+class, err)
		}
	}
	return model.class, model.emergencyClass, nil
}

// writable returns an error unless a class has some fields, and the account may write it.
func (c ITopCheck) writable(ctx context.Context, class, fields string) error {
	if _, err := c.rest.get(ctx, class, noObject, fields); err != nil {
		return err
	}
	// iTop checks the right before it finds that there is no such object.
	if err := c.rest.update(ctx, class, noObject.String(), map[string]any{}); !refusedFor(err, "") {
		return err
	}
	return nil
}

// ApproverProfiles returns the account's built-in profiles that may approve a change. It returns an error unless the
// account may read the history, which shows who approved a change.
func (c ITopCheck) ApproverProfiles(ctx context.Context) ([]string, error) {
	self, err := c.rest.account(ctx)
	if err != nil {
		return nil, changeError("read the account's profiles", err)
	}
	for _, class := range []string{creationClass, editClass} {
		if _, err := c.rest.get(ctx, class, noObject, "user_id"); err != nil {
			return nil, changeError("read the history", err)
		}
	}
	return slices.DeleteFunc(self.profiles, func(profile string) bool {
		return profile != "Change Approver" && profile != "Administrator"
	}), nil
}

// Clock checks iTop's clock against itop.changes.time_zone, using the time of a ticket that was just written.
func (c ITopCheck) Clock(ctx context.Context, written Receipt) error {
	found, err := itop{c.rest}.readTicket(ctx, written, "last_update")
	if err != nil {
		return err
	}
	return checkClock(found.Fields.LastUpdate, c.rest.site.Changes.Location())
}

// MachinesWritable returns an error unless the account may write the fields that planwarden sets on a virtual machine.
func (c ITopCheck) MachinesWritable(ctx context.Context) error {
	if err := c.writable(ctx, machineClass, machineOutput); err != nil {
		return cmdbError("write virtual machines", err)
	}
	return nil
}

// Hosts returns the names of the farm, or of the hypervisors, that can host a guest.
// It returns an error if there is none. The site must have itop.cmdb.
func (c ITopCheck) Hosts(ctx context.Context) ([]string, error) {
	site := c.rest.site
	if site.CMDB.Farm != "" {
		_, whyNot, err := itopCMDB{itop{c.rest}}.host(ctx, "")
		if err != nil {
			return nil, cmdbError("look for the farm", err)
		}
		if whyNot != "" {
			return nil, errors.New(whyNot)
		}
		return []string{site.CMDB.Farm}, nil
	}
	org := cmp.Or(site.CMDB.HostOrg, site.Org)
	query := fmt.Sprintf("SELECT %s WHERE organization_name = %s", hypervisorClass, literal(org))
	hosts, err := c.rest.get(ctx, hypervisorClass, query, "name,status")
	if err != nil {
		return nil, cmdbError("look for hypervisors", err)
	}
	var names []string
	for _, host := range slices.DeleteFunc(hosts, isObsolete) {
		names = append(names, host.Fields.Name)
	}
	if names == nil {
		return nil, fmt.Errorf("the organization %q has no Hypervisor: "+
			"create one named like each node, or set itop.cmdb.farm or itop.cmdb.host_org", org)
	}
	return names, nil
}
