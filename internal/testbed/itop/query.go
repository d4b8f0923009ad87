package itop

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// row is an object's attributes, as they are sent.
type row map[string]any

// text returns an attribute as iTop compares it.
func (r row) text(name string) string {
	if number, ok := r[name].(float64); ok {
		return fmt.Sprint(int64(number))
	}
	return fmt.Sprint(cmp.Or(r[name], ""))
}

// attributes returns those of a class, or nil if the site lacks the class.
func (s *Server) attributes(class string) []string {
	_, isOther := s.others[class]
	switch {
	case class == "UserRequest", class == "Incident" && !s.simple:
		return append(slices.Collect(maps.Keys(defaults)), "public_log")
	case s.changeAttributes(class) != nil:
		return append(s.changeAttributes(class), "private_log", "functionalcis_list")
	case isOther:
		return attributes[class]
	}
	return nil
}

// rows returns the objects of a class and of its subclasses.
func (s *Server) rows(class string) []row {
	rows := slices.Clone(s.others[class])
	for _, t := range s.tickets {
		if t.Class == class || class == changeClass && t.isChange() {
			rows = append(rows, t.row())
		}
	}
	if class == itemClass {
		for _, subclass := range itemClasses {
			rows = append(rows, s.others[subclass]...)
		}
	}
	return rows
}

// condition matches the objects whose attribute equals, or contains, one of the values.
type condition struct {
	attribute string
	values    []string
	contains  bool
}

func (c condition) holds(r row) bool {
	have := strings.ToLower(r.text(c.attribute))
	return slices.ContainsFunc(c.values, func(value string) bool {
		value = strings.ToLower(value)
		return have == value || c.contains && strings.Contains(have, value)
	})
}

// oqlValue takes the escapes that OQL has, and no others.
const oqlValue = `'(?:[^'\\]|\\['\\])*'|\d+|:current_user->id`

var (
	oqlValues    = regexp.MustCompile(oqlValue)
	oqlCondition = regexp.MustCompile(`^ (?:WHERE|AND) (\w+) (= (?:` + oqlValue + `)|LIKE '%[^'\\%_]*%'|` +
		`IN \((?:` + oqlValue + `)(?:, (?:` + oqlValue + `))*\))`)
	oqlEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`)
)

// parseOQL knows conditions with =, IN and LIKE '%text%', joined by AND.
func parseOQL(op operation, query string) (conditions []condition, ok bool) {
	rest, ok := strings.CutPrefix(query, "SELECT "+op.Class)
	for ok && rest != "" {
		parts := oqlCondition.FindStringSubmatch(rest)
		if parts == nil {
			return nil, false
		}
		next := condition{attribute: parts[1], contains: strings.HasPrefix(parts[2], "LIKE")}
		for _, value := range oqlValues.FindAllString(parts[2], -1) {
			switch {
			case value[0] == ':':
				value = op.account.id
			case next.contains:
				value = strings.Trim(value, "'%")
			case value[0] == '\'':
				value = oqlEscapes.Replace(value[1 : len(value)-1])
			}
			next.values = append(next.values, value)
		}
		conditions = append(conditions, next)
		rest = rest[len(parts[0]):]
	}
	return conditions, ok
}

// find returns the objects that an operation's key selects: an id, criteria or OQL.
func (s *Server) find(op operation) ([]row, answer) {
	var conditions []condition
	switch key := op.Key.(type) {
	case float64:
		conditions = []condition{{attribute: "id", values: []string{row{"id": key}.text("id")}}}
	case map[string]any:
		if _, given := key["id"]; given {
			return nil, refuse(100, "id: Unknown attribute")
		}
		for name := range key {
			conditions = append(conditions, condition{attribute: name, values: []string{row(key).text(name)}})
		}
	default:
		var ok bool
		conditions, ok = parseOQL(op, fmt.Sprint(key))
		if !ok {
			return nil, refuse(100, "Query failed to execute: query = %v", key)
		}
	}
	rows := s.rows(op.Class)
	for _, c := range conditions {
		if !slices.Contains(s.attributes(op.Class), c.attribute) {
			return nil, refuse(100, "%s: Unknown attribute", c.attribute)
		}
		rows = slices.DeleteFunc(rows, func(r row) bool { return !c.holds(r) })
	}
	return rows, answer{}
}

// byID returns an object of a class, or nil.
func (s *Server) byID(class string, id any) row {
	for _, r := range s.rows(class) {
		if r.text("id") == (row{"id": id}).text("id") {
			return r
		}
	}
	return nil
}

// unknownAttribute refuses a write or an output of a field that the class lacks.
func (s *Server) unknownAttribute(op operation) answer {
	known := s.attributes(op.Class)
	for _, name := range op.outputs() {
		if !slices.Contains(known, name) {
			return refuse(100, "output_fields: invalid attribute code '%s'", name)
		}
	}
	for name := range op.Fields {
		if !slices.Contains(known, name) {
			return refuse(100, "%s: Unknown attribute", name)
		}
	}
	return answer{}
}

func (op operation) outputs() []string {
	return strings.FieldsFunc(op.OutputFields, func(r rune) bool { return r == ',' })
}

func show(op operation, rows ...row) answer {
	reply := answer{Message: fmt.Sprintf("Found: %d", len(rows))}
	for _, all := range rows {
		shown := row{}
		for _, name := range op.outputs() {
			shown[name] = all[name]
		}
		if reply.Objects == nil {
			reply.Objects = map[string]object{}
		}
		class, id := cmp.Or(all.text("finalclass"), op.Class), all.text("id")
		reply.Objects[class+"::"+id] = object{Class: class, Key: id, Fields: shown}
	}
	return reply
}
