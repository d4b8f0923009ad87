package itop

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The logins of the people on the site. They all have Password.
const (
	Administrator = "admin"
	Implementor   = "implementor"
	Supervisor    = "supervisor"
	Approver      = "approver"
	// Configurator has the profile Configuration Manager.
	Configurator = "configuration"
)

const (
	restProfile  = "REST Services User"
	profileClass = "URP_UserProfile"
	userClass    = "UserLocal"
)

type account struct {
	id, login string
	profiles  []string
}

// stockAccounts returns the accounts of the real site from which the recordings were made.
func stockAccounts() []account {
	accounts := []account{
		{login: Administrator, profiles: []string{"Administrator"}},
		{login: User, profiles: []string{"Support Agent", "planwarden Changes", "planwarden CMDB"}},
		{login: "agent", profiles: []string{"Support Agent"}},
		{login: Implementor, profiles: []string{"Change Implementor"}},
		{login: Supervisor, profiles: []string{"Change Supervisor"}},
		{login: Approver, profiles: []string{"Change Approver"}},
		{login: Configurator, profiles: []string{"Configuration Manager"}},
	}
	for i := range accounts {
		accounts[i].id = strconv.Itoa(i + 1)
		accounts[i].profiles = append(accounts[i].profiles, restProfile)
	}
	return accounts
}

// login returns the account that a request logs in with, or nil.
func (s *Server) login(r *http.Request) *account {
	user, password, basic := r.BasicAuth()
	if !basic {
		user, password = r.PostFormValue("auth_user"), r.PostFormValue("auth_pwd")
	}
	if r.Header.Get("Auth-Token") == Token || r.PostFormValue("auth_token") == Token {
		user, password = User, Password
	}
	if password != Password {
		return nil
	}
	return s.account(user)
}

func (s *Server) account(login string) *account {
	if i := slices.IndexFunc(s.accounts, func(a account) bool { return a.login == login }); i >= 0 {
		return &s.accounts[i]
	}
	return nil
}

func (a account) hasAny(profiles ...string) bool {
	return slices.ContainsFunc(a.profiles, func(profile string) bool {
		return profile == "Administrator" || slices.Contains(profiles, profile)
	})
}

func (a account) mayRead(class string) bool {
	if class == profileClass || strings.HasPrefix(class, "CMDBChangeOp") {
		return a.hasAny("planwarden Changes")
	}
	return class != userClass || a.hasAny()
}

// mayWrite reports whether the account may write a class. iTop checks nothing else before a stimulus: its REST service
// ignores which stimuli a profile has.
func (a account) mayWrite(class string) bool {
	switch {
	case strings.HasSuffix(class, changeClass):
		return a.hasAny("planwarden Changes", "Change Implementor", "Change Supervisor", "Change Approver")
	case slices.Contains(itemClasses, class):
		return a.hasAny("Configuration Manager") || class == machineClass && a.hasAny("planwarden CMDB")
	}
	return a.mayRead(class) && a.hasAny("Support Agent")
}

// listProfiles fills the class that links accounts and profiles.
func (s *Server) listProfiles() {
	var links []row
	for _, a := range s.accounts {
		for _, profile := range a.profiles {
			links = append(links, row{"id": strconv.Itoa(len(links) + 1), "userid": a.id, "profile": profile})
		}
	}
	s.others[profileClass] = links
}

// setProfiles handles the only supported update of an account: it finds the account by login, and replaces all its
// profiles by name.
func (s *Server) setProfiles(op operation) answer {
	key, _ := op.Key.(map[string]any)
	links, _ := op.Fields["profile_list"].([]any)
	changed := s.account(row(key).text("login"))
	if changed == nil || len(links) == 0 {
		return refuse(100, "the fake updates the profile_list of a login alone")
	}
	changed.profiles = nil
	for _, link := range links {
		fields, _ := link.(map[string]any)
		profile, _ := fields["profileid"].(map[string]any)
		changed.profiles = append(changed.profiles, row(profile).text("name"))
	}
	s.listProfiles()
	return show(op, row{"id": changed.id})
}
