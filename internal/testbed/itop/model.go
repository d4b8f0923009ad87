package itop

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

var (
	// defaults has every attribute of an incident or a request that the fake knows.
	defaults = map[string]string{
		"id": "", "ref": "", "title": "", "description": "", "status": "new", "operational_status": "ongoing",
		"impact": "1", "urgency": "4", "priority": "", "origin": "phone", "request_type": "",
		"org_id": "", "org_name": Org, "caller_id": "0", "caller_name": "",
		"parent_change_id": "0", "last_update": "",
	}
	// priorities is by impact, then urgency.
	priorities = map[string]string{"1": "1124", "2": "1234", "3": "2334"}

	orgIDs = map[string]string{Org: "3", OtherOrg: "2"}

	openingTag = regexp.MustCompile(`<(!--|[a-zA-Z][a-zA-Z0-9]*)`)
	keptTags   = strings.Fields("p br b code pre h1 h2 h3 h4 ul ol li table tr td th a img i em strong " +
		"blockquote hr div span")
	quotes = strings.NewReplacer("&#34;", `"`, "&#39;", "'", "\x1b", "")
)

// organization returns the id and the name of the organization that criteria name. Both are "" if there is none.
func organization(link any) (id, name string) {
	criteria, _ := link.(map[string]any)
	for name, id := range orgIDs {
		if strings.EqualFold(name, row(criteria).text("name")) {
			return id, name
		}
	}
	return "", ""
}

func (s *Server) nextTicketID() string {
	s.newTickets++
	return strconv.Itoa(s.newTickets)
}

// ticket returns the ticket with an id, or nil.
func (s *Server) ticket(id any) *Ticket {
	if i := slices.IndexFunc(s.tickets, func(t Ticket) bool { return t.ID == fmt.Sprint(id) }); i >= 0 {
		return &s.tickets[i]
	}
	return nil
}

func (s *Server) createTicket(op operation) answer {
	s.refs++ // a refused ticket uses up a number too
	fields := maps.Clone(defaults)
	for name, value := range op.Fields {
		fields[name] = fmt.Sprint(value)
	}
	if criteria, ok := op.Fields["org_id"].(map[string]any); ok {
		fields["org_name"] = fmt.Sprint(criteria["name"])
		fields["org_id"] = orgIDs[fields["org_name"]]
	}
	if op.Class == "UserRequest" && !s.simple {
		fields["request_type"] = cmp.Or(fields["request_type"], "service_request")
	}
	fields["description"] = filter(fields["description"])
	if refusal := s.check(op.Class, fields); refusal.Code != 0 {
		return refusal
	}
	fields["id"] = s.nextTicketID()
	fields["last_update"] = s.date(time.Now())
	fields["ref"] = fmt.Sprintf("%s-%06d", map[string]string{"Incident": "I", "UserRequest": "R"}[op.Class], s.refs)
	fields["priority"] = string(priorities[fields["impact"]][fields["urgency"][0]-'1'])
	ticket := Ticket{
		Class: op.Class, ID: fields["id"], Ref: fields["ref"], Title: fields["title"],
		Description: fields["description"], Priority: fields["priority"], Fields: fields,
	}
	s.writes++
	s.tickets = append(s.tickets, ticket)
	return show(op, ticket.row())
}

func (s *Server) check(class string, fields map[string]string) answer {
	allowed := map[string][]string{
		"org_id": {"2", "3"}, "caller_id": {"0"}, "impact": {"1", "2", "3"}, "urgency": {"1", "2", "3", "4"},
		"origin": {"phone", "mail", "portal", "monitoring"}, "request_type": {""},
	}
	if s.simple {
		allowed["request_type"] = []string{"", "incident", "service_request"}
	} else if class == "UserRequest" {
		allowed["request_type"] = []string{"", "service_request"}
		allowed["origin"] = []string{"phone", "mail", "portal"}
	}
	for name, values := range allowed {
		if !slices.Contains(values, fields[name]) {
			return refuse(100, "Unexpected value for attribute (%s) : Value not allowed [%s]", name, fields[name])
		}
	}
	for name, limit := range map[string]int{"title": 255, "description": 65535} {
		if length := utf8.RuneCountInString(fields[name]); length == 0 {
			return refuse(100, "Unexpected value for attribute (%s) : Null not allowed", name)
		} else if length > limit {
			return refuse(100, "Unexpected value for attribute (%s) : String too long (found %d, limited to %d)",
				name, length, limit)
		}
	}
	if len(fields["description"]) > 65535 {
		return refuse(1406, "Failed to issue SQL query: query = INSERT INTO `ticket` VALUES ('%s'), mysql_errno = 1406",
			fields["description"])
	}
	return answer{}
}

// filter drops everything from the first unknown tag on, as iTop does when that tag is never closed.
func filter(html string) string {
	for _, tag := range openingTag.FindAllStringSubmatchIndex(html, -1) {
		if !slices.Contains(keptTags, strings.ToLower(html[tag[2]:tag[3]])) {
			html = html[:tag[0]]
			break
		}
	}
	if html != "" && !strings.HasPrefix(html, "<") {
		html = "<p>" + html + "</p>"
	}
	return quotes.Replace(html)
}

func (t Ticket) logName() string {
	if t.isChange() {
		return "private_log"
	}
	return "public_log"
}

func (t Ticket) row() row {
	entries := []row{}
	for _, entry := range t.Log {
		entries = append(entries, row{"message": entry})
	}
	all := row{t.logName(): row{"entries": entries}, "finalclass": t.Class, "friendlyname": t.Ref}
	for name, value := range t.Fields {
		all[name] = value
	}
	return all
}
