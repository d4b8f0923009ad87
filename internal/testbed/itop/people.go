package itop

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// People act on a site through its REST service, so they work on a real iTop with the fake's accounts too.
// A step that the site refuses fails the test. A change is named by its ref, such as "C-000001".
type People struct {
	T    testing.TB
	Site string
}

// Fields are attributes to write. A date may be Unix time.
type Fields = map[string]any

// Call makes any call as the account with the given login. It returns the answer's code, and the fields of one returned
// object, with "id", "class" and "message" added.
func (p People) Call(login string, call map[string]any) (code int, fields map[string]string) {
	p.T.Helper()
	reply := p.send(login, call)
	fields = map[string]string{}
	for _, o := range reply.Objects {
		for name := range o.Fields {
			fields[name] = o.Fields.text(name)
		}
		fields["id"], fields["class"] = o.Key, o.Class
	}
	fields["message"] = reply.Message
	return reply.Code, fields
}

func (p People) send(login string, call map[string]any) (reply answer) {
	p.T.Helper()
	call["comment"] = "test"
	if call["output_fields"] == nil {
		call["output_fields"] = "id"
	}
	data, err := json.Marshal(call)
	if err != nil {
		p.T.Fatal(err)
	}
	form := url.Values{"version": {"1.3"}, "auth_user": {login}, "auth_pwd": {Password}, "json_data": {string(data)}}
	body := strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(p.T.Context(), http.MethodPost, p.Site+"/webservices/rest.php", body)
	if err != nil {
		p.T.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.T.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		p.T.Fatalf("iTop answered %s: %v", response.Status, err)
	}
	return reply
}

func (p People) must(login string, call map[string]any) map[string]string {
	p.T.Helper()
	code, fields := p.Call(login, call)
	if code != 0 {
		p.T.Fatalf("iTop refused %v to %s: %s", call, login, fields["message"])
	}
	return fields
}

// Read returns some fields of an object, by its id or by criteria.
func (p People) Read(class string, key any, fields string) map[string]string {
	p.T.Helper()
	return p.must(Administrator, Fields{"operation": "core/get", "class": class, "key": key, "output_fields": fields})
}

// Create creates an object, and returns its id.
func (p People) Create(login, class string, fields Fields) json.Number {
	p.T.Helper()
	return json.Number(p.must(login, Fields{"operation": "core/create", "class": class, "fields": fields})["id"])
}

// Update changes an object, by its id or by criteria.
func (p People) Update(login, class string, key any, fields Fields) {
	p.T.Helper()
	p.must(login, Fields{"operation": "core/update", "class": class, "key": key, "fields": fields})
}

// change returns the class and the id of a change.
func (p People) change(ref string) (class string, id json.Number) {
	p.T.Helper()
	found := p.Read(changeClass, Fields{"ref": ref}, "status")
	if found["id"] == "" {
		p.T.Fatalf("iTop has no change %s", ref)
	}
	return found["class"], json.Number(found["id"])
}

// Step applies a stimulus to a change.
func (p People) Step(login, ref, stimulus string, fields Fields) {
	p.T.Helper()
	class, id := p.change(ref)
	p.step(login, class, id, stimulus, fields)
}

func (p People) step(login, class string, id json.Number, stimulus string, fields Fields) {
	p.T.Helper()
	p.must(login, Fields{
		"operation": "core/apply_stimulus", "class": class, "key": id, "stimulus": stimulus, "fields": fields,
	})
}

// signedAt is the date that people enter when they accept or approve a change.
const signedAt = "2026-01-05 09:00:00"

// Plan takes a new change as far as its approval. It returns the change's class and id.
func (p People) Plan(ref string, start, end time.Time) (class string, id json.Number) {
	p.T.Helper()
	class, id = p.change(ref)
	staff := Fields{"caller_id": 6, "team_id": 39, "agent_id": 9}
	dates := Fields{"start_date": start.Unix(), "end_date": end.Unix()}
	if class == "NormalChange" {
		p.step(Supervisor, class, id, "ev_validate", Fields{"acceptance_date": signedAt, "acceptance_comment": "Fine"})
	}
	p.step(Supervisor, class, id, "ev_assign", staff)
	p.step(Implementor, class, id, "ev_plan", dates)
	return class, id
}

// Approve takes a new change through its steps, until Approver has approved it for some dates.
// iTop refuses to plan a change that has no impact or no fallback plan.
func (p People) Approve(ref string, start, end time.Time) {
	p.T.Helper()
	p.ApproveAs(Approver, ref, start, end)
}

// ApproveAs is Approve by another account, such as User.
func (p People) ApproveAs(login, ref string, start, end time.Time) {
	p.T.Helper()
	class, id := p.Plan(ref, start, end)
	fields := Fields{"approval_date": signedAt, "approval_comment": "Go ahead"}
	if class == changeClass {
		fields = Fields{}
	}
	p.step(login, class, id, "ev_approve", fields)
}

// Reject takes a new change through its steps, until Approver has refused it.
func (p People) Reject(ref string) {
	p.T.Helper()
	start := time.Date(2026, time.January, 10, 21, 0, 0, 0, time.UTC)
	class, id := p.Plan(ref, start, start.Add(time.Hour))
	if class == changeClass {
		p.step(Approver, class, id, "ev_reject", Fields{"reject_reason": "Too risky"})
	} else {
		p.step(Approver, class, id, "ev_notapprove", Fields{"reason": "Too risky"})
	}
}

// Move gives a change other dates.
func (p People) Move(login, ref string, start, end time.Time) {
	p.T.Helper()
	class, id := p.change(ref)
	p.Update(login, class, id, Fields{"start_date": start.Unix(), "end_date": end.Unix()})
}

// Delete deletes a change.
func (p People) Delete(ref string) {
	p.T.Helper()
	class, id := p.change(ref)
	p.must(Administrator, Fields{"operation": "core/delete", "class": class, "key": id})
}

// SetProfiles gives planwarden's account these profiles and REST Services User, and no others.
func (p People) SetProfiles(profiles ...string) {
	p.T.Helper()
	var links []Fields
	for _, name := range append([]string{restProfile}, profiles...) {
		links = append(links, Fields{"profileid": Fields{"name": name}})
	}
	p.Update(Administrator, userClass, Fields{"login": User}, Fields{"profile_list": links})
}

// AddMachine enters a virtual machine of Org or OtherOrg in the CMDB, on the farm Cluster1. It returns its id.
func (p People) AddMachine(org, name string) json.Number {
	p.T.Helper()
	fields := Fields{"org_id": Fields{"name": org}, "name": name, "virtualhost_id": 16}
	return p.Create(Configurator, machineClass, fields)
}

// AddHypervisor enters a hypervisor of Org or OtherOrg in the CMDB. A new site has ESX1 to ESX3, in Org.
func (p People) AddHypervisor(org, name string) {
	p.T.Helper()
	p.Create(Configurator, "Hypervisor", Fields{"org_id": Fields{"name": org}, "name": name})
}

// AddDependent enters an ApplicationSolution of Org or OtherOrg that needs the machine of an id.
func (p People) AddDependent(org, name string, machine json.Number) {
	p.T.Helper()
	p.Create(Configurator, "ApplicationSolution", Fields{
		"org_id": Fields{"name": org}, "name": name, "functionalcis_list": []Fields{{"functionalci_id": machine}},
	})
}
