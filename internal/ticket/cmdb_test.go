package ticket_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
)

const machineClass = "VirtualMachine"

var web01 = ticket.Machine{Name: "web01", Node: "esx1", Cores: 2, MemoryMB: 4096, Address: "192.0.2.10/24"}

func (s *shop) sync(m ticket.Machine, wantWarning string) string {
	s.t.Helper()
	id, warning, err := connector.CMDB(&s.site).SyncMachine(s.t.Context(), m)
	expectWarning(s.t, warning, err, wantWarning)
	return id
}

// number returns iTop's own id of a machine.
func number(id string) json.Number {
	_, key, _ := strings.Cut(id, "&id=")
	return json.Number(key)
}

func (s *shop) expectMachine(id string, want map[string]string) {
	s.t.Helper()
	s.expectFields(machineClass, number(id), want)
}

func TestAMachineFromCreationToObsolete(t *testing.T) {
	s, m := newShop(t, itil), web01
	m.ID = s.sync(m, "")
	s.expectMachine(m.ID, map[string]string{
		"name": "web01", "virtualhost_id": "18", "cpu": "2", "ram": "4096", "managementip": "192.0.2.10",
		"status": "production", "organization_name": itop.Org,
	})
	s.Update(itop.Configurator, machineClass, number(m.ID), itop.Fields{"description": "Ours"})

	renamed := ticket.Machine{ID: m.ID, Name: `it's www`, Node: "ESX3", Cores: 4, Address: "2001:db8::1/64"}
	s.sync(renamed, "")
	s.expectMachine(m.ID, map[string]string{
		"name": `it's www`, "virtualhost_id": "20", "cpu": "4", "ram": "4096", "managementip": "192.0.2.10",
		"description": "Ours",
	})

	renamed.Gone = true
	s.sync(renamed, "")
	s.expectMachine(m.ID, map[string]string{"status": "obsolete"})
	if id := s.sync(ticket.Machine{Name: renamed.Name}, ""); id != m.ID {
		t.Errorf("the guest came back as %s, not %s", id, m.ID)
	}
	s.expectMachine(m.ID, map[string]string{"status": "production"})
}

func TestWhatPeopleChoseInTheCMDBStays(t *testing.T) {
	s := newShop(t, itil)
	s.Update(itop.Configurator, machineClass, 21, itop.Fields{"status": "implementation"})
	m := ticket.Machine{Name: "VM1", Node: "ESX2", Cores: 8}
	m.ID = s.sync(m, "")
	m.Gone = true
	s.sync(m, `keeps the status "implementation"`)
	s.expectFields(machineClass, 21, map[string]string{"status": "implementation", "virtualhost_id": "16", "cpu": "8"})
}

func TestAMachineIsNotMistakenForAnother(t *testing.T) {
	s := newShop(t, itil)
	theirs := s.AddMachine(itop.OtherOrg, "web01")
	ours := s.sync(web01, "")
	page := strings.TrimSuffix(ours, number(ours).String())
	for _, id := range []string{page + theirs.String(), strings.Replace(page, "/pages", "/old/pages", 1) + "21"} {
		m := web01
		m.ID = id
		if got := s.sync(m, ""); got != ours {
			t.Errorf("with the ID %s, got %s, want %s", id, got, ours)
		}
	}
	s.expectFields(machineClass, theirs, map[string]string{"cpu": ""})

	s.sync(ticket.Machine{ID: page + "999", Name: "web01", Gone: true}, "")
	twin := web01
	twin.Taken = []string{ours}
	if got := s.sync(twin, ""); got == ours || got == "" {
		t.Errorf("another guest of the name got %q", got)
	}
	s.sync(ticket.Machine{Name: "web01", Gone: true}, "has 2 virtual machines")
	s.expectMachine(ours, map[string]string{"status": "production"})
}

func TestTheHostOfAMachine(t *testing.T) {
	s, m := newShop(t, itil), web01
	s.AddHypervisor(itop.OtherOrg, "pve1")
	m.Node = "pve1"
	if id := s.sync(m, `"Demo" has no Hypervisor named "pve1"`); id != "" {
		t.Errorf("got %s", id)
	}
	s.site.CMDB.HostOrg = itop.OtherOrg
	m.ID = s.sync(m, "")
	m.Node, m.Cores = "pve2", 16
	s.sync(m, "was not updated")
	s.expectMachine(m.ID, map[string]string{"virtualhost_id": "32", "cpu": "16", "organization_name": itop.Org})

	s.site.CMDB.HostOrg, s.site.CMDB.Farm = "", "Cluster2"
	s.sync(m, "")
	s.expectMachine(m.ID, map[string]string{"virtualhost_id": "17"})
}

func TestDependentsAreTheCustomersOwn(t *testing.T) {
	s := newShop(t, itil)
	s.AddDependent(itop.OtherOrg, "Another customer's shop", "21")
	for name, want := range map[string][]string{
		"vm1": {
			"ApplicationSolution CRM", "ApplicationSolution ERP", "ApplicationSolution Sales web site",
			"ApplicationSolution itop", "WebApplication Odoo", "WebApplication Sugar CRM", "WebServer Apache VM1",
		},
		"VM4": nil, "unknown": nil,
	} {
		items, err := connector.CMDB(&s.site).Dependents(t.Context(), name)
		var got []string
		for _, item := range items {
			got = append(got, item.Class+" "+item.Name)
			if !strings.HasPrefix(item.URL, s.site.URL+"/pages/UI.php?operation=details&class="+item.Class+"&id=") {
				t.Errorf("the URL is %s", item.URL)
			}
		}
		if !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDependentsAreBounded(t *testing.T) {
	s := newShop(t, itil)
	for i := range ticket.MaxDependents + 1 {
		s.AddDependent(itop.Org, fmt.Sprint("app", i), "24")
	}
	items, err := connector.CMDB(&s.site).Dependents(t.Context(), "VM4")
	if len(items) != ticket.MaxDependents || err != nil {
		t.Errorf("got %d items, %v", len(items), err)
	}
}

func TestASyncWritesOnce(t *testing.T) {
	fake := itop.New(t)
	s := shopAt(t, fake.URL())
	fake.LoseNextReply()
	if _, _, err := connector.CMDB(&s.site).SyncMachine(t.Context(), web01); err == nil {
		t.Fatal("a lost reply is no error")
	}
	s.sync(web01, "")
	s.sync(ticket.Machine{Name: "never entered", Gone: true}, "")
	s.sync(ticket.Machine{Node: "ESX1"}, "without a name")
	if fake.Writes() != 1 || len(fake.Machines()) != 5 {
		t.Errorf("%d writes made %+v", fake.Writes(), fake.Machines())
	}
}
