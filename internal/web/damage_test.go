package web_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/rules"
)

const (
	web01        = "proxmox_virtual_environment_vm.web01"
	restoreWeb01 = "/restore " + web01 + " --root prod/web"
)

var (
	heldRef, _, _ = record.ParseKey(sample.HeldRequest)
	webLock       = record.RootLock(heldRef, "prod/web")
)

func decode[T any](t *testing.T, a sample.Answer) (found T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.Body), &found); err != nil {
		t.Fatal(err)
	}
	return found
}

func wantInOrder(t *testing.T, got string, words ...string) {
	t.Helper()
	rest := got
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing or too early in:\n%s", word, got)
		}
	}
}

// addRepair adds a run that succeeded and has no steps.
func addRepair(tx *record.Tx, id int64) *record.Run {
	last := tx.Request(heldRef).LastRun
	run := addRun(tx, heldRef, id, "prod/web")
	run.Steps = nil
	run.Started = run.Received
	tx.Request(heldRef).LastRun = last
	return run
}

func TestWhatIsMissingLeadsWhateverBecameOfItsRequest(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Prod)
	site.Update(func(tx *record.Tx) {
		facts := &tx.Request(heldRef).Facts
		facts.Head, facts.State = "new", forge.Closed
		lock := tx.Lock(webLock)
		lock.Become(record.LockFree, heldRef)
		lock.Changed = time.Now().AddDate(-1, 0, 0)
	})
	wantInOrder(t, text(user.Get("/")), "web01 (VM 1201 on pve01) is missing", "ticket I-000118", restoreWeb01,
		"1 Failed applies")
	for _, path := range []string{"/roots/" + sample.FailedRoot, "/runs/" + sample.FailedRun} {
		wantAll(t, text(user.Get(path)), restoreWeb01)
	}
	wantAll(t, text(user.Get("/roots")), "Missing prod/web")
	status := decode[api.Status](t, user.Get("/api/v1/status"))
	if m := status.Missing; len(m) != 1 || m[0].Command != restoreWeb01 || m[0].TicketURL != sample.TicketURL ||
		len(status.Tokens) > 0 {
		t.Errorf("got %+v and the tokens %+v", m, status.Tokens)
	}

	// There is no backup of this one.
	other := text(site.User(sample.Payroll).Get("/"))
	wantAll(t, other, "planwarden cannot restore it", "/dismiss ")
	wantNone(t, other, "/restore", "state_token")

	site.Update(func(tx *record.Tx) {
		lock := tx.Lock(webLock)
		lock.Missing = nil
		lock.Changed = time.Now()
		tx.Request(heldRef).Facts.Head = tx.Run(sample.FailedRun).EndHead
		tx.Run(sample.FailedRun).Steps[0].Recovered = []string{web01}
	})
	first := text(user.Get("/"))
	wantAll(t, first, "0 Missing or tainted", "0 Failed applies", "No longer missing: web01")
	wantNone(t, first, "Gone:", "/restore")
}

func TestATaintedResourceIsShownUntilItIsUntainted(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Prod)
	site.Update(func(tx *record.Tx) {
		tx.Lock(webLock).Missing = nil
		tx.Run(sample.FailedRun).Steps[0].Ledger.Entries = []plan.Entry{{
			Address: "a.new", Action: plan.Create, Status: plan.Failed,
		}}
		tx.AddPlan(&record.Plan{ID: "after", Made: time.Now(), Review: &rules.Review{Changes: []plan.Change{
			{Address: "a.new", Action: plan.Replace, Reason: "replace_because_tainted"},
			{Address: "a.sound", Action: plan.Replace},
		}}}, nil)
		tx.Request(heldRef).Root("prod/web").Plan = "after"
	})
	wantInOrder(t, text(user.Get("/")), "a.new is tainted", "/untaint a.new --root prod/web", "1 Failed applies")
	site.Update(func(tx *record.Tx) {
		addRepair(tx, 411).Repair = &record.Repair{Command: record.Untaint, Subject: "a.new", Root: "prod/web"}
	})
	wantAll(t, text(user.Get("/")), "0 Missing or tainted", "0 Failed applies")
}

func TestOnlyAnAdminSeesAStoppedCustomer(t *testing.T) {
	t.Parallel()
	fault := config.Fault{
		File: "customers/acme.yaml", Reason: "customers/acme.yaml:3: first\ncustomers/acme.yaml:4: second",
	}
	site := sample.New(t, sample.Setup{Empty: true, Faults: []config.Fault{fault}})
	wantInOrder(t, text(site.Admin().Get("/")), "1 customer is stopped", "planwarden reload", "3: first", "4: second")
	files := decode[api.Status](t, site.Admin().Get("/api/v1/status")).BrokenFiles
	if len(files) != 1 || files[0] != api.BrokenFile(fault) {
		t.Errorf("got %+v", files)
	}
	for _, path := range []string{"/", "/api/v1/status"} {
		wantNone(t, text(site.User(sample.Prod).Get(path)), "acme", "stopped")
	}
}

func TestWhatIsDownIsNamedBeforeWhatWasReplaced(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		ledger := &tx.Run(sample.FailedRun).Steps[0].Ledger
		var healthy []plan.Entry
		for i := range 8 {
			name := fmt.Sprint("app", i)
			healthy = append(healthy, plan.Entry{
				Address: name, Label: name, Action: plan.Replace, Destructive: true, Gone: true, Status: plan.Done,
			})
		}
		ledger.Entries = append(healthy, ledger.Entries...)
	})
	for _, path := range []string{"/", "/runs", "/runs/" + sample.FailedRun} {
		wantInOrder(t, text(site.Admin().Get(path)), "Gone: web01 (VM 1201 on pve01)",
			"as planned: app0, app1, app2 and 5 others")
	}
}

func TestEachRootAndRunSaysWhatHappenedToIt(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Empty: true})
	site.Update(func(tx *record.Tx) {
		repo := tx.Identify("gitlab", sample.Prod, time.Now())
		run := addRun(tx, repo.With(1), 1, "a")
		run.Phase = record.Failed
		run.Steps = append(run.Steps, &record.Step{Root: "b", Phase: record.Failed})
		tx.NoteRoot(run, "b")
		tx.Request(repo.With(2)).Facts.Title = "Add a VM"
		addRun(tx, repo.With(2), 2, "c").Steps[0].Kind = record.Rollback
		for _, root := range []string{"a", "b", "c"} {
			tx.Lock(record.RootLock(repo, root)).Changed = time.Now()
		}
	})
	admin := site.Admin()
	wantInOrder(t, text(admin.Get("/roots")), "Applied a ", "Failed b ", "Rolled back c ")
	wantInOrder(t, text(admin.Get("/runs")), "Rolled back Rollback of: Add a VM", "Failed: b", "Applied: a")
	var got []string
	for _, root := range decode[api.Page[api.Root]](t, admin.Get("/api/v1/roots")).Items {
		got = append(got, fmt.Sprint(root.Path, " ", root.LastResult.Phase, " ", root.LastRun.Rollback))
	}
	wantAll(t, strings.Join(got, ", "), "a succeeded false, b failed false, c succeeded true")

	site.Update(func(tx *record.Tx) { addRun(tx, heldRef.With(3), 3, "b") })
	wantAll(t, text(admin.Get("/")), "Nothing needs attention")
}

func TestARestoreIsListedAndItsPageHasEachGuestsStage(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	user := site.User(sample.Prod)
	key := record.RunKey(heldRef, 411)
	site.Update(func(tx *record.Tx) {
		run := addRepair(tx, 411)
		run.Phase = record.Preparing
		tx.Lock(webLock).Queue = []string{key}
		healthy := record.Missing{Address: "vm.app", Label: "app", Ref: heldRef, Root: "prod/web"}
		run.Restore = &record.Restore{Guests: []*record.GuestRestore{
			{
				Lost:            tx.Lock(webLock).Missing[0],
				RestoreProgress: record.RestoreProgress{Stage: record.RestoringArchive, Detail: "42%"},
			},
			{Lost: healthy, RestoreProgress: record.RestoreProgress{Stage: record.RestoreWaiting}},
		}}
	})
	wantInOrder(t, text(user.Get("/")), "A restore is under way", "2 Running",
		"Restore of web01 (VM 1201 on pve01), app")
	wantInOrder(t, text(user.Get("/runs/"+key)), "Restoring web01 and app", "Running web01", "(42%)", "Waiting app")
	if run := decode[api.Run](t, user.Get("/api/v1/runs/"+key)); run.Command != "restore" ||
		run.Guests[0].Stage != "archive" {
		t.Errorf("got %+v", run)
	}

	site.Update(func(tx *record.Tx) {
		run := tx.Run(key)
		run.Phase = record.Failed
		run.Restore.Guests[0].Stage = record.RestoreDone
		fault := &record.RestoreFault{Stage: record.RestoringArchive, Command: "qmrestore ARCHIVE 1202"}
		run.Restore.Guests[1].RestoreProgress = record.RestoreProgress{Stage: record.RestoreFailed, Fault: fault}
		tx.Lock(webLock).Missing = nil
	})
	page := text(user.Get("/runs/" + key))
	wantInOrder(t, page, "Restored in part", "Restored web01", "Failed app", "qmrestore ARCHIVE 1202")
	wantNone(t, page, "Nothing was applied")
	wantAll(t, text(user.Get("/runs")), "Restore of app, web01")
	// The guest that it failed on was not missing, so nothing else tells that it may be down.
	if failed := decode[api.Status](t, user.Get("/api/v1/status")).Failed; len(failed) != 1 || failed[0].ID != key {
		t.Errorf("the failed runs are %+v", failed)
	}
}

func TestAnUnsavedStateIsShownAfterItsRequestHasEnded(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	site.Update(func(tx *record.Tx) {
		*tx.Lock(webLock) = record.Lock{Unsaved: []record.UnsavedState{{Ref: heldRef, Root: "prod/web"}}}
	})
	user := site.User(sample.Prod)
	for path, want := range map[string]string{
		"/": "The state of 1 root is not saved", "/roots": "Unsaved prod/web",
		"/roots/" + sample.FailedRoot: "errored.tfstate",
		"/api/v1/locks":               `"unsaved":true`, "/api/v1/status": `"unsaved_roots":["prod/web"]`,
	} {
		wantAll(t, text(user.Get(path)), want)
	}
}

func TestTheReviewListsItsLossesUnderTheHeading(t *testing.T) {
	t.Parallel()
	page := sample.New(t, sample.Setup{}).Admin().Get("/requests/" + sample.PlannedRequest).Body
	wantInOrder(t, page, "</h1>\n<ul class=\"losses\"", ": destroyed</li>", ": replaced</li>", `id="notices"`)
}

func TestTheLedgerSaysWhatADestructiveUpdateTakes(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	for want, change := range map[string]plan.Change{
		"update: removes a disk":           {DisksLost: make([]plan.Disk, 1)},
		"update: turns it into a template": {Alteration: plan.BecomesTemplate},
		"update: gives it other hardware":  {Alteration: plan.ImportChangesHardware},
	} {
		site.Update(func(tx *record.Tx) {
			change.Address, change.Action, change.Destructive = "vm.a", plan.Update, true
			tx.AddPlan(&record.Plan{ID: want, Review: &rules.Review{Changes: []plan.Change{change}}}, nil)
			step := tx.Run(sample.AppliedRun).Steps[0]
			step.Plan = want
			step.Ledger.Entries = []plan.Entry{{
				Address: "vm.a", Action: plan.Update, Destructive: true, Status: plan.Done,
			}}
		})
		wantAll(t, text(site.Admin().Get("/runs/"+sample.AppliedRun)), want)
	}
}
