package providers_test

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/providers"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

var bpgVM, bpgContainer = providers.Examples[0], providers.Examples[1]

func TestAFailedReplaceIsRestored(t *testing.T) {
	for name, step := range map[string]proxmox.Step{"gone": proxmox.Creating, "half-made": proxmox.Starting} {
		for _, example := range providers.Examples {
			t.Run(name+"/"+example.Name, func(t *testing.T) {
				s := newSite(t, example, nil, proxmox.RestoreRoles)
				lost := s.prepareLoss(nil, nil)
				s.applyFailing(step, s.VMID)

				done := s.wantBack(lost)
				if (done.Site.Displaced != nil) != (step == proxmox.Starting) || done.ByHand || done.Leftovers != nil {
					t.Errorf("displaced %+v, and ended as %+v", done.Site.Displaced, done.RestoreProgress)
				}
				calls := len(s.pve.Calls())
				s.Must(s.token, "apply", "-auto-approve")
				s.wantNoWritesSince(calls)
			})
		}
	}
}

func TestARestoreGoesOnAfterACrashAtEachStage(t *testing.T) {
	s := newSite(t, bpgVM, nil, proxmox.RestoreRoles)
	lost := s.prepareLoss(nil, nil)
	if intact := s.plan(s.Address).Plan.Intact; !slices.Equal(intact, []string{s.Address}) {
		t.Errorf("before the apply, %q are intact", intact)
	}
	s.applyFailing(proxmox.Starting, s.VMID)
	if intact := s.plan(s.Address).Plan.Intact; len(intact) > 0 {
		t.Errorf("the half-made %q is intact", intact)
	}

	r := lost
	stages := []record.RestoreStage{record.RestoringArchive, record.RestoringPlaces, record.RestoringState,
		record.StartingGuest}
	for _, stage := range stages {
		if err := s.restore(&r, stage); err == nil || r.Stage != stage {
			t.Fatalf("a crash at %s left %+v, %v", stage, r.RestoreProgress, err)
		}
		if stage == record.RestoringArchive && !r.Site.Displaced.Tainted {
			t.Errorf("displaced %+v", r.Site.Displaced)
		}
	}
	state := s.states.State("live")
	if done := s.wantBack(r); done.ByHand {
		t.Error("planwarden's own restore counts as one by hand")
	}
	restores := slices.DeleteFunc(s.pve.Calls(), func(call string) bool { return call != "POST /nodes/pve01/qemu" })
	if len(restores) != 1 {
		t.Errorf("the archive was restored %d times", len(restores))
	}

	calls := len(s.pve.Calls())
	s.wantBack(lost)
	s.wantNoWritesSince(calls)
	if !bytes.Equal(s.states.State("live"), state) {
		t.Error("a state that was right was written again")
	}
}

func TestATokenThatMayNotRestoreGivesTheCommand(t *testing.T) {
	const (
		vm        = `^qmrestore ARCHIVE 1201 --pool terraform --force 1$`
		container = `^pct restore 1250 ARCHIVE --mp0 'local-lvm:\d+,.*mp=/.*' ` +
			`--rootfs ceph-vm:\d+ --pool terraform --force 1$`
	)
	for command, example := range map[string]providers.Example{vm: bpgVM, container: bpgContainer} {
		t.Run(example.Name, func(t *testing.T) {
			s := newSite(t, example, nil)
			lost := s.prepareLoss(nil, nil)
			s.applyFailing(proxmox.Starting, s.VMID)
			archive := s.pve.Archives(s.VMID)[0]
			fault := s.wantFault(lost, "may not restore")
			if !regexp.MustCompile(command).MatchString(strings.Replace(fault.Command, archive, "ARCHIVE", 1)) {
				t.Errorf("the command is %s", fault.Command)
			}

			s.pve.RestoreByHand(archive, "terraform")
			s.must(s.restore(&lost, ""))
			toStart := strings.Contains(fmt.Sprint(lost.Leftovers), "/status/start")
			if lost.Stage != record.RestoreDone || !lost.ByHand || lost.Running || !toStart {
				t.Fatalf("ended as %+v with %+v", lost.RestoreProgress, lost.Fault)
			}
			started := s.guest()
			started.Running = true
			s.pve.Put(started)
			s.wantAsBefore()
		})
	}
}

// The guest is one instance of several, under a secret key. Its replacement has another address and another VMID.
func TestAMovedReplacementUnderAnotherVMIDIsShutDown(t *testing.T) {
	const resource = "proxmox_virtual_environment_vm"
	code := func(name string, vmid int) string {
		head := fmt.Sprintf("%q {\n for_each = toset([nonsensitive(var.key)])\n", name)
		main := strings.NewReplacer(`"guest" {`, head, "1201", fmt.Sprint(vmid)).Replace(bpgVM.Files()["main.tf"])
		return main + "variable \"key\" {\n sensitive = true\n default = \"CANARY-key\"\n}\n"
	}
	s := newSite(t, bpgVM, testbed.Files{"main.tf": code("guest", 1201)}, proxmox.RestoreRoles)
	moved := fmt.Sprintf("moved {\n from = %s.guest\n to = %[1]s.renamed\n}\n", resource)
	lost := s.prepareLoss(testbed.Files{"main.tf": code("renamed", 1202) + moved}, nil)
	s.Must(s.token, "apply", "-auto-approve")
	// The request's head is no longer to be had.
	lost.Source.Head = strings.Repeat("1", 40)

	done := s.wantBack(lost)
	replacement, exists := s.pve.Guest(1202)
	if !exists || replacement.Running || replacement.Config["onboot"] == "1" || !done.Site.Displaced.OtherVMID {
		t.Errorf("displaced %+v, which is now %+v", done.Site.Displaced, replacement)
	}
	if shown := fmt.Sprintf("%+v %+v", done.GuestRestore, done.Site.Displaced); strings.Contains(shown, "CANARY") {
		t.Errorf("a secret is in %s", shown)
	}
}

// The VMID is a secret, and so the archive's name has one. The cluster does not describe the guest.
func TestASecretGuestThatWasNotDescribedIsRestored(t *testing.T) {
	main := strings.Replace(bpgContainer.Files()["main.tf"], "1250", "sensitive(1250)", 1)
	s := newSite(t, bpgContainer, testbed.Files{"main.tf": main}, proxmox.RestoreRoles)
	const listing = "GET /cluster/resources"
	lost := s.prepareLoss(nil, func() { s.pve.Refuse(http.StatusInternalServerError, listing) })
	s.pve.Refuse(0, listing)
	s.applyFailing(proxmox.Starting, s.VMID)

	done := s.wantBack(lost)
	shown := fmt.Sprint(lost.Backup.Archive, done.RestoreProgress, done.Site.Displaced.Label, done.Site.Displaced.Guest)
	if strings.Contains(shown, "1250") || !strings.Contains(shown, "its place in HA") {
		t.Errorf("it shows %s", shown)
	}
}

func TestWhatStopsARestoreNamesItsRemedy(t *testing.T) {
	s := newSite(t, bpgVM, nil, proxmox.RestoreRoles)
	lost := s.prepareLoss(nil, nil)
	s.applyFailing(proxmox.Creating, s.VMID)
	state := s.states.State("live")
	calls := len(s.pve.Calls())

	s.pve.Put(proxmox.Guest{VMID: s.VMID, Name: "stranger", Pool: "terraform", Config: map[string]string{"cores": "1"}})
	s.wantFault(lost, "this state does not manage", "another VMID")
	s.pve.Remove(s.VMID)

	const lock = "0a1b2c3d-0000-4000-8000-000000000001"
	s.callStates("LOCK", `{"ID":"`+lock+`"}`)
	s.wantFault(lost, "/force-unlock "+lock)
	s.callStates("UNLOCK", "")

	s.callStates(http.MethodPost, `{"version": 4, "serial": 1, "lineage": "another", "terraform_version": "1.6.0"}`)
	s.wantFault(lost, "its lineage has changed")
	s.callStates(http.MethodPost, string(state))

	elsewhere := lost
	elsewhere.Lost.Locks = []string{record.StateLock("another")}
	s.wantFault(elsewhere, "a different state")
	elsewhere = lost
	elsewhere.Lost.Root = "other"
	s.wantFault(elsewhere, "cannot be opened", "another record")
	s.wantNoWritesSince(calls)

	s.pve.Fail(proxmox.Restoring, s.VMID, "no space left")
	s.wantFault(lost, "no space left")
	s.pve.Fail(proxmox.Restoring, s.VMID, "")

	r := lost
	s.pve.Refuse(http.StatusBadGateway, proxmox.TaskStatus)
	if err := s.restore(&r, ""); err == nil {
		t.Fatalf("a passing failure ended as %+v", r.Fault)
	}
	s.pve.Refuse(0, proxmox.TaskStatus)
	s.wantBack(r)
}

func (s *site) callStates(method, body string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.stateURL+"/live", strings.NewReader(body))
	s.must(err)
	answer, err := http.DefaultClient.Do(request)
	s.must(err)
	s.must(answer.Body.Close())
}

func (s *site) wantNoWritesSince(calls int) {
	s.t.Helper()
	writes := slices.DeleteFunc(s.pve.Calls()[calls:],
		func(call string) bool { return strings.HasPrefix(call, "GET ") })
	if len(writes) > 0 {
		s.t.Errorf("the cluster was changed: %q", writes)
	}
}

func (l lab) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

var volumeNumber = regexp.MustCompile(`-disk-\d+`)

// unnumbered drops the numbers of volumes, which a restore gives anew.
func unnumbered(config map[string]string) map[string]string {
	plain := map[string]string{}
	for key, value := range config {
		plain[key] = volumeNumber.ReplaceAllString(value, "")
	}
	return plain
}
