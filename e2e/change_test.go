package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// inBothModels tells a story against each of iTop's change models. With -short, only against one.
// The site is a fake, unless PLANWARDEN_TEST_ITOP_ITIL or _SIMPLE has the address of a real iTop.
// That must have the fake's accounts.
// Put a real site back to its sample data before each run: a second machine of the same name is left alone.
func inBothModels(t *testing.T, short string, s setup, story func(*testing.T, *world, itop.People)) {
	t.Parallel()
	for _, model := range []string{"itil", "simple"} {
		t.Run(model, func(t *testing.T) {
			if testing.Short() && model != short {
				t.Skip("make test-all runs this")
			}
			t.Parallel()
			s := s
			s.embedded = true
			s.noITop = true
			w := quietWorld(t, s)
			if model == "simple" {
				w.itop.UseSimpleModel()
			}
			site := cmp.Or(os.Getenv("PLANWARDEN_TEST_ITOP_"+strings.ToUpper(model)), w.itop.URL())
			story(t, w, itop.People{T: t, Site: site})
		})
	}
}

// startWithChanges starts the service with change tickets and the CMDB.
func (w *world) startWithChanges(people itop.People) {
	const section = "poll: 2s\nitop: {url: %q, user: %s, password: %s, org: %s, changes: {}, cmdb: {}}\n"
	w.service.configure(w.config() + fmt.Sprintf(section, people.Site, itop.User, itop.Password, itop.Org))
	w.service.start()
}

var changeRef = regexp.MustCompile(`C-\d{6}`)

// changeToApprove waits until the summary asks for the approval of a change other than one, and returns its ref.
func (r *request) changeToApprove(not string) string {
	r.t.Helper()
	return changeRef.FindString(r.await("summary", "a change to approve", func(body string) bool {
		return strings.Contains(body, "approval of change") && changeRef.FindString(body) != not
	}))
}

func TestAChangeGoesFromItsCommandToClosed(t *testing.T) {
	s := setup{roots: []string{"web"}}
	inBothModels(t, "simple", s, func(t *testing.T, w *world, people itop.People) {
		w.startWithChanges(people)
		w.deploy(testbed.Files{"web/main.tf": vm("web01", "small", "debian-12")})
		r := w.open(testbed.Files{"web/main.tf": vm("web01", "large", "debian-13")})
		r.summary("`/change` and its approval in iTop")
		command := r.say(testbed.Author, "/change <b>Debian 13</b>, as agreed")
		first := r.changeToApprove("")
		r.refused(r.confirm(), first, "is not approved")
		people.Approve(first, time.Now().Add(-time.Minute), time.Now().Add(time.Hour))
		r.reply(command, first, "is approved")

		// The plan is the same, but its apply would run a provisioner that the approver has not seen.
		r.push(testbed.Files{"web/main.tf": vm("web01", "large", "debian-13", "true")})
		r.reply(command, "no longer counts")
		r.planned("`/change` and its approval in iTop")
		waiting := r.say(testbed.Operator, r.confirm()+" --in-window")
		second := r.changeToApprove(first)
		r.reply(waiting, "The apply is scheduled", second)
		w.service.stop()
		people.Approve(second, time.Now().Add(-time.Minute), time.Now().Add(time.Hour))
		w.service.start()

		r.reply(waiting, "Applied", second)
		w.wantLive("web", "web01=large")
		r.await(fmt.Sprint("about-change:", waiting), "the change to be closed", func(body string) bool {
			return holds(body, second, "is closed")
		})
		wantAll(t, people.Read("Change", itop.Fields{"ref": second}, "status")["status"], "closed")
		wantAll(t, people.Read("Change", itop.Fields{"ref": first}, "description")["description"],
			"<h2>What is requested</h2>", "author adds: &lt;b&gt;Debian 13", "terraform_data.web01 is destroyed")
		wantAll(t, people.Read("Change", itop.Fields{"ref": second}, "description")["description"],
			"terraform_data.web01 has a new or changed provisioner")
	})
}

func TestAFailedChangeIsTiedToItsIncident(t *testing.T) {
	inBothModels(t, "itil", setup{}, func(t *testing.T, w *world, people itop.People) {
		l := quietLab(t, labSetup{borrows: "uefi-clone"}, w)
		guest := l.originals[l.VMID]
		people.AddHypervisor(itop.Org, guest.Node)
		machine := people.AddMachine(itop.Org, guest.Name)
		people.AddDependent(itop.Org, "Web shop", machine)
		w.startWithChanges(people)

		r, confirm := l.upgrade()
		r.summary("according to the CMDB", "Web shop")
		r.refused(confirm, "needs an approved change ticket")
		ref := r.changeToApprove("")
		change := people.Read("Change", itop.Fields{"ref": ref}, "description")
		wantAll(t, change["description"], "created again with empty disks",
			"planwarden backs up "+guest.Name, "Web shop")
		people.Approve(ref, time.Now().Add(-time.Minute), time.Now().Add(time.Hour))

		l.pve.Fail(proxmox.Creating, l.VMID, "no space left on device")
		command := r.say(testbed.Operator, confirm)
		reply := r.reply(command, "The apply failed", "** is open", ref)
		l.pve.Fail(proxmox.Creating, l.VMID, "")
		incident := regexp.MustCompile(`\[([IR]-\d{6})\]\(.*?class=(\w+)`).FindStringSubmatch(reply)
		eventually(t, "the incident to be tied to its change", func() bool {
			tied := people.Read(incident[2], itop.Fields{"ref": incident[1]}, "parent_change_id")
			return tied["parent_change_id"] == change["id"]
		})

		r.summary("missing", "`/restore")
		r.restored("/restore")
		eventually(t, "the CMDB to have the guest as it is", func() bool {
			item := people.Read("VirtualMachine", machine, "status,ram,managementip")
			return item["status"] == "production" && item["ram"] == "2048" && item["managementip"] == "10.20.0.121"
		})
	})
}
