package itop

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	machineClass = "VirtualMachine"
	// itemClass is the parent of itemClasses.
	itemClass = "FunctionalCI"
	// lastStockItem is the highest id of an item in iTop's sample data.
	lastStockItem = 31
)

var itemClasses = []string{machineClass, "Hypervisor", "Farm", "WebServer", "WebApplication", "ApplicationSolution"}

// Machine is a virtual machine in the CMDB.
type Machine struct{ ID, Org, Name, Status, Host, CPU, RAM, Address string }

// addStockItems adds a part of iTop's sample data: its virtual devices, and what depends on VM1.
func (s *Server) addStockItems() {
	add := func(class string, id int, name string, fields row) {
		item := newItem(class, id)
		item["name"], item["friendlyname"], item["org_id"], item["organization_name"] = name, name, orgIDs[Org], Org
		maps.Copy(item, fields)
		s.others[class] = append(s.others[class], item)
	}
	add("Farm", 16, "Cluster1", nil)
	add("Farm", 17, "Cluster2", nil)
	for i, farm := range []string{"16", "16", "17"} {
		add("Hypervisor", 18+i, "ESX"+strconv.Itoa(i+1), row{"farm_id": farm})
	}
	for i, farm := range []string{"16", "16", "16", "17"} {
		add(machineClass, 21+i, "VM"+strconv.Itoa(i+1), row{"virtualhost_id": farm})
	}
	add("WebServer", 29, "Apache VM1", nil)
	add("WebApplication", 30, "Odoo", nil)
	add("WebApplication", 31, "Sugar CRM", nil)
	for i, name := range []string{"CRM", "ERP", "itop", "Sales web site"} {
		add("ApplicationSolution", 11+i, name, nil)
	}
	s.impacts = map[string][]string{"21": {"29", "30", "31", "11", "12", "13", "14"}}
}

func newItem(class string, id int) row {
	item := row{}
	for _, name := range attributes[class] {
		item[name] = ""
	}
	item["id"], item["finalclass"], item["status"], item["farm_id"] = strconv.Itoa(id), class, "production", "0"
	return item
}

// Machines returns the virtual machines, oldest first. A new site has VM1 to VM4.
func (s *Server) Machines() []Machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	var machines []Machine
	for _, r := range s.others[machineClass] {
		machines = append(machines, Machine{
			ID: r.text("id"), Org: r.text("organization_name"), Name: r.text("name"), Status: r.text("status"),
			Host: s.byID(itemClass, r["virtualhost_id"]).text("name"),
			CPU:  r.text("cpu"), RAM: r.text("ram"), Address: r.text("managementip"),
		})
	}
	return machines
}

// writeItem creates an item if item is nil, and otherwise updates it.
func (s *Server) writeItem(op operation, item row) answer {
	written := maps.Clone(item)
	if item == nil {
		written = newItem(op.Class, lastStockItem+s.newItems+1)
	}
	for name := range op.Fields {
		written[name] = op.Fields.text(name)
	}
	if org, given := op.Fields["org_id"]; given {
		written["org_id"], written["organization_name"] = organization(org)
	}
	written["friendlyname"] = written["name"]
	if refusal := s.checkItem(written); refusal.Code != 0 {
		return refusal
	}
	links, _ := op.Fields["functionalcis_list"].([]any)
	for _, link := range links {
		fields, _ := link.(map[string]any)
		needed := row(fields).text("functionalci_id")
		s.impacts[needed] = append(s.impacts[needed], written.text("id"))
	}
	if item == nil {
		s.newItems++
		s.others[op.Class] = append(s.others[op.Class], written)
	} else {
		maps.Copy(item, written)
	}
	s.writes++
	return show(op, written)
}

func (s *Server) checkItem(item row) answer {
	host := s.byID(itemClass, item["virtualhost_id"]).text("finalclass")
	address, err := netip.ParseAddr(item.text("managementip"))
	switch {
	case item["name"] == "" || item["organization_name"] == "":
		return refuse(100, "Unexpected value for attribute (name or org_id) : Null not allowed")
	case item["finalclass"] == machineClass && host != "Farm" && host != "Hypervisor":
		return refuse(100, "Unexpected value for attribute (virtualhost_id) : Null not allowed")
	case item.text("managementip") != "" && (err != nil || !address.Is4()):
		return refuse(100, "Unexpected value for attribute (managementip) : Wrong format")
	case !slices.Contains(strings.Fields("production implementation stock obsolete"), item.text("status")):
		return refuse(100, "Unexpected value for attribute (status) : Value not allowed")
	}
	return answer{}
}

// related returns some items, and all that they impact. It ignores output_fields, as iTop does.
func (s *Server) related(op operation, items []row) answer {
	if op.Relation != "impacts" {
		return refuse(100, "the fake knows the relation impacts alone")
	}
	for _, item := range slices.Clone(items) {
		for _, id := range s.impacts[item.text("id")] {
			items = append(items, s.byID(itemClass, id))
		}
	}
	op.OutputFields = "id,friendlyname"
	return show(op, items...)
}
