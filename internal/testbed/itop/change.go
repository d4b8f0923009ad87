package itop

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	changeClass   = "Change"
	creationClass = "CMDBChangeOpCreate"
	editClass     = "CMDBChangeOpSetAttributeScalar"
)

// The attributes of changes, in the order of the data model, in which the history lists one write's edits.
const (
	ticketAttributes = "id ref operational_status org_id org_name caller_id team_id agent_id title description " +
		"start_date end_date last_update close_date status "
	simpleAttributes = ticketAttributes + "reject_reason changemanager_id approval_date fallback_plan outage"
	itilAttributes   = ticketAttributes + "reason impact supervisor_group_id supervisor_id " +
		"manager_group_id manager_id outage fallback"
	approvalAttributes = " approval_date approval_comment"
)

// changeAttributes returns nil unless the site has a class of changes of that name.
func (s *Server) changeAttributes(class string) []string {
	switch {
	case s.simple && class == changeClass:
		return strings.Fields(simpleAttributes)
	case s.simple:
	case class == changeClass, class == "RoutineChange":
		return strings.Fields(itilAttributes)
	case class == "EmergencyChange":
		return strings.Fields(itilAttributes + approvalAttributes)
	case class == "NormalChange":
		return strings.Fields(itilAttributes + approvalAttributes + " acceptance_date acceptance_comment")
	}
	return nil
}

// transition is a step of a lifecycle. Of the attributes that it needs, REST checks all but the links.
type transition struct{ from, stimulus, to, needs string }

const itilPlan = "start_date end_date impact fallback"

var (
	itilEnd = []transition{
		{"assigned", "ev_plan", "plannedscheduled", itilPlan},
		{"implemented", "ev_monitor", "monitored", ""},
		{"implemented", "ev_finish", "closed", ""},
		{"monitored", "ev_finish", "closed", ""},
	}
	itilApproval = []transition{
		{"plannedscheduled", "ev_approve", "approved", itilPlan + approvalAttributes},
		{"plannedscheduled", "ev_notapprove", "notapproved", "reason"},
		{"notapproved", "ev_replan", "plannedscheduled", itilPlan},
		{"approved", "ev_implement", "implemented", "end_date fallback"},
	}
	lifecycles = map[string][]transition{
		"NormalChange": slices.Concat(itilEnd, itilApproval, []transition{
			{"new", "ev_validate", "validated", "acceptance_date acceptance_comment"},
			{"new", "ev_reject", "rejected", "reason"},
			{"rejected", "ev_reopen", "new", ""},
			{"validated", "ev_assign", "assigned", ""},
		}),
		"EmergencyChange": slices.Concat(itilEnd, itilApproval, []transition{{"new", "ev_assign", "assigned", ""}}),
		"RoutineChange": slices.Concat(itilEnd, []transition{
			{"new", "ev_assign", "assigned", ""},
			{"plannedscheduled", "ev_implement", "implemented", ""},
		}),
		changeClass: {
			{"new", "ev_assign", "assigned", ""},
			{"assigned", "ev_plan", "planned", "start_date end_date fallback_plan"},
			{"planned", "ev_approve", "approved", "start_date end_date"},
			{"planned", "ev_reject", "rejected", "reject_reason"},
			{"rejected", "ev_reopen", "assigned", ""},
			{"approved", "ev_finish", "closed", ""},
		},
	}
	// notScalar lists the attributes whose edits are recorded in another history class, or not at all.
	notScalar = strings.Fields("operational_status org_name last_update description fallback fallback_plan " +
		"reject_reason acceptance_comment")
	// contactIDs are the valid contact IDs: "0" for no contact, and some people and teams of iTop's sample data.
	contactIDs = []string{"0", "6", "9", "39"}
)

func (t Ticket) isChange() bool { return strings.HasSuffix(t.Class, changeClass) }

// date writes an instant as iTop does: in the site's zone, which it does not name.
func (s *Server) date(instant time.Time) string { return instant.In(s.zone).Format(time.DateTime) }

func (s *Server) createChange(op operation) answer {
	if op.Class == changeClass && !s.simple {
		panic(http.ErrAbortHandler) // The class is abstract, which is a fatal error in PHP.
	}
	fields := map[string]string{}
	for _, name := range s.changeAttributes(op.Class) {
		fields[name] = ""
		if strings.HasSuffix(name, "_id") {
			fields[name] = "0"
		}
	}
	fields["status"], fields["operational_status"], fields["outage"] = "new", "ongoing", "no"
	links, _ := op.Fields["functionalcis_list"].([]any)
	delete(op.Fields, "functionalcis_list")
	if refusal := s.setChangeFields(fields, op.Fields); refusal.Code != 0 {
		return refusal
	}
	change := Ticket{Class: op.Class, Title: fields["title"], Description: fields["description"], Fields: fields}
	for _, link := range links {
		linkFields, _ := link.(map[string]any)
		machine := s.byID(machineClass, linkFields["functionalci_id"])
		if machine == nil {
			return refuse(100, "functionalcis_list: functionalci_id: Invalid object")
		}
		change.Machines = append(change.Machines, machine.text("name"))
	}
	s.refs++
	change.ID, change.Ref = s.nextTicketID(), fmt.Sprintf("C-%06d", s.refs)
	fields["id"], fields["ref"], fields["last_update"] = change.ID, change.Ref, s.date(time.Now())
	s.tickets = append(s.tickets, change)
	s.record(creationClass, op.account, change, row{})
	s.writes++
	return show(op, change.row())
}

// setChangeFields writes values into the fields of a change, and checks the result.
// As in iTop's REST service, no field is read-only, not even the status.
func (s *Server) setChangeFields(fields map[string]string, values row) answer {
	for name, value := range values {
		text := values.text(name)
		unix, isNumber := value.(float64)
		switch isDate := strings.HasSuffix(name, "_date") || name == "last_update"; {
		case isDate && isNumber:
			text = s.date(time.Unix(int64(unix), 0))
		case isDate && text != "":
			if _, err := time.Parse(time.DateTime, text); err != nil {
				return refuse(100, "Wrong format for date attribute %s", name)
			}
		case name == "org_id":
			text, fields["org_name"] = organization(value)
		case strings.HasSuffix(name, "_id") && !slices.Contains(contactIDs, text):
			return refuse(100, "%s: No item found for query: %s", name, text)
		case name == "description":
			text = filter(text)
		}
		fields[name] = text
	}
	switch {
	case fields["org_name"] == "", fields["title"] == "", fields["description"] == "":
		return refuse(100, "Unexpected value for attribute (org_id, title or description) : Null not allowed")
	case utf8.RuneCountInString(fields["title"]) > 255, utf8.RuneCountInString(fields["impact"]) > 255:
		return refuse(100, "Unexpected value for attribute (title or impact) : String too long")
	case len(fields["description"]) > 65535, len(fields["fallback"]+fields["fallback_plan"]) > 65535:
		return refuse(1406, "Failed to issue SQL query: mysql_errno = 1406")
	case fields["outage"] != "yes" && fields["outage"] != "no":
		return refuse(100, "Unexpected value for attribute (outage) : Value not allowed [%s]", fields["outage"])
	}
	return answer{}
}

// updateChange writes an operation's fields, and applies its stimulus if it has one.
func (s *Server) updateChange(op operation, change *Ticket) answer {
	fields := maps.Clone(change.Fields)
	if refusal := s.setChangeFields(fields, op.Fields); refusal.Code != 0 {
		return refusal
	}
	if op.Stimulus != "" {
		if refusal := s.applyStimulus(change.Class, op.Stimulus, fields); refusal.Code != 0 {
			return refusal
		}
	}
	if maps.Equal(fields, change.Fields) {
		return show(op, change.row())
	}
	for _, name := range s.changeAttributes(change.Class) {
		if old := change.Fields[name]; old != fields[name] && !slices.Contains(notScalar, name) {
			s.record(editClass, op.account, *change, row{"attcode": name, "oldvalue": old, "newvalue": fields[name]})
		}
	}
	fields["last_update"] = s.date(time.Now())
	change.Title, change.Description, change.Fields = fields["title"], fields["description"], fields
	s.writes++
	return show(op, change.row())
}

func (s *Server) applyStimulus(class, stimulus string, fields map[string]string) answer {
	i := slices.IndexFunc(lifecycles[class], func(t transition) bool {
		return t.from == fields["status"] && t.stimulus == stimulus
	})
	if i < 0 {
		return refuse(100, "Invalid stimulus: '%s' on the object %s in state '%s'",
			stimulus, fields["ref"], fields["status"])
	}
	step := lifecycles[class][i]
	missing := slices.DeleteFunc(strings.Fields(step.needs), func(name string) bool { return fields[name] != "" })
	if len(missing) > 0 {
		return refuse(100, "Missing mandatory attribute(s) for applying the stimulus: %s.", strings.Join(missing, ", "))
	}
	fields["status"], fields["operational_status"] = step.to, "ongoing"
	switch {
	case step.to == "rejected":
		fields["operational_status"] = "closed"
	case step.to == "closed":
		fields["close_date"], fields["operational_status"] = s.date(time.Now()), "closed"
	case step.to == "approved" && s.simple:
		fields["approval_date"], fields["reject_reason"] = s.date(time.Now()), ""
	case step.to == "approved", step.to == "validated":
		fields["reason"] = ""
	}
	return answer{}
}

// record adds an entry to the history of a change.
func (s *Server) record(class string, by account, change Ticket, entry row) {
	entry["id"] = strconv.Itoa(len(s.others[creationClass]) + len(s.others[editClass]) + 1)
	entry["objclass"], entry["objkey"] = change.Class, change.ID
	entry["user_id"], entry["user_id_friendlyname"] = by.id, by.login
	s.others[class] = append(s.others[class], entry)
}

// setParentChange sets the parent change of an incident or a user request. Unlike the console, the REST service accepts
// a closed change.
func (s *Server) setParentChange(op operation, t *Ticket) answer {
	change := s.byID(changeClass, op.Fields["parent_change_id"])
	if change == nil {
		return refuse(100, "parent_change_id: Invalid object Change::%v", op.Fields["parent_change_id"])
	}
	t.Fields["parent_change_id"] = change.text("id")
	s.writes++
	return show(op, t.row())
}
