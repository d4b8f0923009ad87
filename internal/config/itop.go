package config

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

var (
	className = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// personalField matches the names of iTop fields that may refer to a person. That includes every link, because a
	// custom data model can point a link at anyone.
	personalField = regexp.MustCompile(
		`(?i)_(id|list)$|caller|agent|team|contact|person|approver|manager|owner|assignee|mail|phone`)
	// personalValue matches an OQL query, and an email address.
	personalValue = regexp.MustCompile(`(?i)^\s*SELECT\s|\w@\w`)
	// itopPage is what people copy along with the site's address.
	itopPage = regexp.MustCompile(`/(webservices/rest|pages/UI|index)\.php$`)
)

// ITop is an iTop site, and how tickets are filed there.
type ITop struct {
	URL      string `yaml:"url"`
	User     string `yaml:"user"`
	Password string `yaml:"password"`
	Token    string `yaml:"token"`
	// Org is the name of the organization that tickets belong to.
	Org     string `yaml:"org"`
	Runbook string `yaml:"runbook"`
	// Incident and Request say how incidents and /review tickets are filed. Their zero values mean the defaults.
	Incident TicketClass `yaml:"incident"`
	Request  TicketClass `yaml:"request"`
	// Changes is nil when no apply needs a change ticket.
	Changes *Changes `yaml:"changes"`
	// CMDB is nil when planwarden does not write to the CMDB.
	CMDB *CMDB `yaml:"cmdb"`
	// CACerts are the certificates of its entry's ca_file.
	CACerts string `yaml:"-"`
}

// TicketClass is how one kind of ticket is filed in iTop.
type TicketClass struct {
	// Class defaults to UserRequest. For an incident it defaults to Incident, if the site has that class.
	Class   string `yaml:"class"`
	Impact  int    `yaml:"impact"`
	Urgency int    `yaml:"urgency"`
	// Priority is what iTop is expected to compute from Impact and Urgency. If those are unset, it selects them.
	Priority int `yaml:"priority"`
	// Fields are sent along with every ticket. A link is an id or an OQL query.
	Fields map[string]string `yaml:"fields"`
}

// entryITop checks the section of an entry under repos. shared is the top-level one, or nil.
func (l loader) entryITop(key string, repo *Repo, shared *ITop) {
	key += ".itop"
	if repo.ITop != nil && shared != nil && !l.given(key+".url") {
		l.inheritITop(key, repo.ITop, *shared)
	} else {
		l.itop(key, repo.ITop)
	}
}

// inheritITop completes a section that has no url from the top-level one. A section with a url inherits
// nothing, so that a login never goes to a site that it was not meant for.
func (l loader) inheritITop(key string, site *ITop, shared ITop) {
	given := func(name string) bool { return l.given(child(key, name)) }
	site.URL = shared.URL
	site.Runbook = cmp.Or(site.Runbook, shared.Runbook)
	if given("org") {
		l.require(key+".org", site.Org, orgRemedy)
	} else {
		site.Org = shared.Org
	}
	if given("user") || given("password") || given("token") {
		l.itopLogin(key, site)
	} else {
		site.User, site.Password, site.Token = shared.User, shared.Password, shared.Token
	}
	l.ticketClass(key+".incident", site.Incident)
	l.ticketClass(key+".request", site.Request)
	l.itopFeatures(key, site)
	if !strings.EqualFold(site.Org, shared.Org) {
		shared = shared.withoutPeople()
	}
	if !given("incident") {
		site.Incident = shared.Incident
	}
	if !given("request") {
		site.Request = shared.Request
	}
	if !given("changes") {
		site.Changes = shared.Changes
	} else if site.Changes != nil && shared.Changes != nil {
		site.Changes.TimeZone = cmp.Or(site.Changes.TimeZone, shared.Changes.TimeZone)
	}
	if !given("cmdb") {
		site.CMDB = shared.CMDB
	}
}

// withoutPeople returns the section without the fields that may name a person or a team. iTop accepts a caller from
// another organization, and would email the ticket to that person.
func (site *ITop) withoutPeople() ITop {
	copied := *site
	copied.Incident.Fields = fieldsWithoutPeople(site.Incident.Fields)
	copied.Request.Fields = fieldsWithoutPeople(site.Request.Fields)
	if site.Changes != nil {
		copied.Changes = new(*site.Changes)
		copied.Changes.Fields = fieldsWithoutPeople(site.Changes.Fields)
	}
	return copied
}

func fieldsWithoutPeople(fields map[string]string) map[string]string {
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(name, value string) bool {
		if name == "service_id" || name == "servicesubcategory_id" {
			return false // One provider's services are sold to many organizations.
		}
		return personalField.MatchString(name) || personalValue.MatchString(value)
	})
	return fields
}

const orgRemedy = "give the name of the organization that tickets belong to"

func (l loader) itop(key string, site *ITop) {
	if site == nil {
		return
	}
	site.URL = itopPage.ReplaceAllString(l.site(key+".url", site.URL), "")
	l.require(key+".org", site.Org, orgRemedy)
	l.itopLogin(key, site)
	l.ticketClass(key+".incident", site.Incident)
	l.ticketClass(key+".request", site.Request)
	l.itopFeatures(key, site)
}

func (l loader) itopLogin(key string, site *ITop) {
	site.Token = l.token(key+".token", site.Token)
	if site.Token != "" && site.Password != "" {
		l.add(key+".token", "give either token, or user and password")
	} else if site.Token == "" && !l.unreadable[key+".token"] {
		l.require(key+".user", site.User, "give user and password, or token")
		l.require(key+".password", site.Password, "give user and password, or token")
	}
}

func (l loader) ticketClass(key string, class TicketClass) {
	if class.Class != "" && !className.MatchString(class.Class) {
		l.add(key+".class", "expected the code of a class, such as Incident or UserRequest")
	}
	levels := map[string]int{"impact": class.Impact, "urgency": class.Urgency, "priority": class.Priority}
	for name, level := range levels {
		if l.given(child(key, name)) && level < 1 {
			l.add(child(key, name), "expected iTop's numeric code, which is 1 or more")
		}
	}
	reserved := []string{"title", "description", "org_id", "impact", "urgency", "priority", "status"}
	l.reservedFields(key, class.Fields, reserved)
}

func (l loader) reservedFields(key string, fields map[string]string, reserved []string) {
	for _, name := range reserved {
		if _, given := fields[name]; given {
			l.add(key+".fields."+name, "is set by planwarden or by iTop: remove it from fields")
		}
	}
}

func (site *ITop) secrets() []string {
	if site == nil {
		return nil
	}
	return []string{site.Password, site.Token}
}
