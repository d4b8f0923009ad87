package config

import (
	"strings"
	"testing"
)

const customers = `
forges: {gitlab: {url: "https://gitlab.example.com", token: t}}
itop: {url: "https://itop.example.com", user: u, password: p, org: Acme, runbook: RB-1, request: {urgency: 3}}
repos:
  - match: a/**
    itop: `

func TestACustomerInheritsTheSite(t *testing.T) {
	shared := ITop{
		URL: "https://itop.example.com", User: "u", Password: "p", Org: "Acme", Runbook: "RB-1",
		Request: TicketClass{Urgency: 3},
	}
	for text, differs := range map[string]func(*ITop){
		`{org: Beta}`: func(s *ITop) { s.Org = "Beta" },
		`{token: own, request: {impact: 2}}`: func(s *ITop) {
			s.User, s.Password, s.Token, s.Request = "", "", "own", TicketClass{Impact: 2}
		},
		`{url: "https://b.example.com/pages/UI.php", token: own, org: Beta}`: func(s *ITop) {
			*s = ITop{URL: "https://b.example.com", Token: "own", Org: "Beta"}
		},
	} {
		want := shared
		differs(&want)
		repo, _ := mustLoad(t, customers+text).Repo("gitlab", "a/b")
		same(t, want, *repo.ITop)
	}
}

func TestITopMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`{url: "https://b.example.com", org: Beta}`: "itop.password",
		`{user: other}`:                      "itop.password",
		`{org: ""}`:                          "itop.org",
		`{request: {class: "User Request"}}`: "itop.request.class",
		`{request: {fields: {title: x}}}`:    "itop.request.fields.title",
	} {
		if _, err := load(t, customers+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestNoPersonOrTeamCrossesOrganizations(t *testing.T) {
	const fields = `{fields: {caller_id: "7", team_id: "8", agent_id: "9", contacts_list: x, escalate_to: "SELECT Team",
    notify: ops@acme.example, on_call_phone: "112", origin: monitoring, service_id: "3"}}`
	top := strings.Replace(customers, "request: {urgency: 3}", "incident: "+fields+", request: "+fields, 1)

	cfg := mustLoad(t, top+"{org: Beta}")
	beta, _ := cfg.Repo("gitlab", "a/b")
	want := map[string]string{"origin": "monitoring", "service_id": "3"}
	same(t, want, beta.ITop.Incident.Fields)
	same(t, want, beta.ITop.Request.Fields)
	same(t, "7", cfg.ITop.Incident.Fields["caller_id"])

	for section, caller := range map[string]string{
		`{runbook: RB-2}`: "7", `{org: acme}`: "7", `{org: Beta, incident: {fields: {caller_id: "12"}}}`: "12",
	} {
		repo, _ := mustLoad(t, top+section).Repo("gitlab", "a/b")
		same(t, caller, repo.ITop.Incident.Fields["caller_id"])
	}
}

func TestChangesAndTheCMDBAreInherited(t *testing.T) {
	top := strings.Replace(customers, "request: {urgency: 3}",
		`changes: {time_zone: Asia/Tokyo, fields: {caller_id: "7", category: system}}, cmdb: {farm: pve}`, 1)
	site := func(section string) *ITop {
		repo, _ := mustLoad(t, top+section).Repo("gitlab", "a/b")
		return repo.ITop
	}
	beta := site("{org: Beta}")
	same(t, ChangesForDisruptive, beta.Changes.For)
	same(t, "Asia/Tokyo", beta.Changes.Location().String())
	same(t, map[string]string{"category": "system"}, beta.Changes.Fields)
	same(t, "pve", beta.CMDB.Farm)
	same(t, "7", mustLoad(t, top+"{org: Beta}").ITop.Changes.Fields["caller_id"])

	own := site("{changes: {for: all}, cmdb: {}}")
	same(t, ChangesForAll, own.Changes.For)
	same(t, CMDB{}, *own.CMDB)
	// The zone is the site's, so a customer who has other settings still needs it.
	same(t, "Asia/Tokyo", own.Changes.Location().String())

	for _, section := range []string{
		"{changes: {disabled: true}, cmdb: {disabled: true}}", `{url: "https://b.example.com", token: t, org: Beta}`,
	} {
		if got := site(section); got.Changes != nil || got.CMDB != nil {
			t.Errorf("%s: got %+v", section, got)
		}
	}
}

func TestMistakesInChangesAndTheCMDB(t *testing.T) {
	for text, want := range map[string]string{
		`{changes: }`:                               "itop.changes: is empty",
		`{cmdb: }`:                                  "itop.cmdb: is empty",
		`{changes: {for: some}}`:                    "itop.changes.for",
		`{changes: {class: RoutineChange}}`:         "itop.changes.class",
		`{changes: {emergency_class: "A B"}}`:       "itop.changes.emergency_class",
		`{changes: {time_zone: Paris}}`:             "itop.changes.time_zone",
		`{changes: {fields: {status: approved}}}`:   "itop.changes.fields.status",
		`{changes: {fields: {approval_date: "1"}}}`: "itop.changes.fields.approval_date",
	} {
		if _, err := load(t, customers+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
