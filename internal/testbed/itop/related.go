package itop

import (
	"encoding/base64"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	linkClass = "lnkFunctionalCIToTicket"
	// No call on this class was recorded. It follows iTop's manual and data model.
	attachmentClass = "Attachment"
)

const itemAttributes = "id name friendlyname org_id organization_name "

// attributes lists the attributes that the fake knows for each class other than tickets.
var attributes = map[string][]string{
	"Organization":        {"id", "name"},
	linkClass:             {"id", "ticket_id", "ticket_ref", "functionalci_id", "functionalci_name", "impact_code"},
	attachmentClass:       {"id", "item_class", "item_id", "item_org_id", "creation_date", "contents"},
	userClass:             {"id", "profile_list"},
	profileClass:          {"id", "userid", "profile"},
	creationClass:         {"id", "objclass", "objkey", "user_id"},
	editClass:             strings.Fields("id objclass objkey user_id user_id_friendlyname attcode oldvalue newvalue"),
	itemClass:             strings.Fields(itemAttributes),
	machineClass:          strings.Fields(itemAttributes + "status virtualhost_id cpu ram managementip description"),
	"Hypervisor":          strings.Fields(itemAttributes + "status farm_id"),
	"Farm":                strings.Fields(itemAttributes + "status"),
	"ApplicationSolution": strings.Fields(itemAttributes + "functionalcis_list"),
}

// stock has the organizations, and every other class empty.
func stock() map[string][]row {
	others := map[string][]row{}
	for class := range attributes {
		others[class] = nil
	}
	for name, id := range orgIDs {
		others["Organization"] = append(others["Organization"], row{"id": id, "name": name})
	}
	return others
}

// RemoveClass makes this a site without the module of VirtualMachine or Attachment.
func (s *Server) RemoveClass(class string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.others, class)
}

func (s *Server) matching(class string, criteria row) []row {
	return slices.DeleteFunc(slices.Clone(s.others[class]), func(r row) bool {
		for name, value := range criteria {
			if !strings.EqualFold(fmt.Sprint(r[name]), fmt.Sprint(value)) {
				return true
			}
		}
		return false
	})
}

func (s *Server) add(op operation) answer {
	op.Fields["id"] = strconv.Itoa(len(s.others[op.Class]) + 1)
	s.others[op.Class] = append(s.others[op.Class], op.Fields)
	s.writes++
	return show(op, op.Fields)
}

func (s *Server) link(op operation) answer {
	t := s.ticket(op.Fields["ticket_id"])
	machines := s.matching(machineClass, row{"id": op.Fields["functionalci_id"]})
	switch {
	case t == nil || len(machines) == 0:
		return refuse(100, "Invalid object")
	case len(s.matching(linkClass, row{"ticket_id": t.ID, "functionalci_id": machines[0]["id"]})) > 0:
		return refuse(100, "FunctionalCI: %s is already linked to Ticket: %s, "+
			"duplicates are not allowed on this relation.", machines[0]["name"], t.Ref)
	}
	op.Fields["ticket_ref"], op.Fields["functionalci_name"] = t.Ref, machines[0]["name"]
	t.Machines = append(t.Machines, fmt.Sprint(machines[0]["name"]))
	return s.add(op)
}

func (s *Server) attach(op operation) answer {
	contents, _ := op.Fields["contents"].(map[string]any)
	data, err := base64.StdEncoding.DecodeString(fmt.Sprint(contents["data"]))
	switch {
	case op.Fields["item_class"] == nil:
		return refuse(100, "Unexpected value for attribute (item_class) : Null not allowed")
	case err != nil || contents["filename"] == nil || contents["mimetype"] == nil:
		return refuse(100, "contents: expected data, filename and mimetype")
	}
	// With another organization the file is stored, and hidden from those who may see the ticket.
	t := s.ticket(op.Fields["item_id"])
	if t != nil && t.Class == op.Fields["item_class"] && t.Fields["org_id"] == fmt.Sprint(op.Fields["item_org_id"]) {
		t.Attachments = append(t.Attachments, Attachment{
			Name: fmt.Sprint(contents["filename"]), Type: fmt.Sprint(contents["mimetype"]), Data: string(data),
		})
	}
	return s.add(op)
}

func (s *Server) updateLog(op operation, t *Ticket) answer {
	value, isObject := op.Fields[t.logName()].(map[string]any)
	items, erases := value["items"].([]any)
	switch {
	case !isObject:
		items = []any{map[string]any{"message": op.Fields[t.logName()]}}
	case erases:
		t.Log = nil
	default:
		items = []any{value["add_item"]}
	}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		message := fmt.Sprint(fields["message"])
		if fields["format"] != "text" {
			message = html.UnescapeString(anyTag.ReplaceAllString(filter(message), ""))
			message = strings.Join(strings.Fields(message), " ")
		}
		t.Log = append(t.Log, message)
	}
	s.writes++
	return show(op, t.row())
}

var anyTag = regexp.MustCompile(`</?[a-zA-Z][^>]*>`)
