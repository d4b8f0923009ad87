package web_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/rules"
)

var (
	tag     = regexp.MustCompile(`<[^>]*>`)
	address = regexp.MustCompile(`\b(href|src|action)="([^"]*)"`)
)

// text returns a page's words, as a reader has them.
func text(a sample.Answer) string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(a.Body, ""))), " ")
}

func wantAll(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from:\n%s", word, got)
		}
	}
}

func wantNone(t *testing.T, got string, words ...string) {
	t.Helper()
	for _, word := range words {
		if i := strings.Index(got, word); i >= 0 {
			t.Errorf("%q is in: …%s…", word, got[max(0, i-100):min(len(got), i+100)])
		}
	}
}

// crawl follows every link within the site, and returns the answers by path.
func crawl(t *testing.T, site *sample.Site, v *sample.Visitor) map[string]sample.Answer {
	t.Helper()
	found := map[string]sample.Answer{}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		if _, seen := found[queue[0]]; seen {
			continue
		}
		a := v.Get(queue[0])
		if found[queue[0]] = a; a.Status != http.StatusOK {
			t.Errorf("%s answers %d", queue[0], a.Status)
		}
		for _, link := range address.FindAllStringSubmatch(a.Body, -1) {
			to, err := a.Request.URL.Parse(html.UnescapeString(link[2]))
			if err != nil {
				t.Fatal(err)
			}
			to.Fragment = ""
			switch path, ours := strings.CutPrefix(to.String(), site.URL); {
			case ours && link[1] != "action":
				queue = append(queue, path)
			case !ours && (link[1] != "href" || to.Host == a.Request.URL.Host):
				t.Errorf("%s has %s, which is outside public_url", queue[0], link[0])
			}
		}
	}
	return found
}

func TestEveryLinkLeadsToAPageUnderASubPath(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Path: "/tools/planwarden"})
	admin := site.Admin()
	pages := crawl(t, site, admin)
	for path, words := range map[string][]string{
		"/": {
			"2 resources are missing", "2 Failed applies", "The token state_token of acme/payroll expires on",
			"2 Open tickets", "2 Running", "1 Waiting", "4 Held roots", "2 Drifted roots",
			"Gone: web01 (VM 1201 on pve01)", "This plan needs 1 approval", "Applies to infra/lab are frozen",
			"Waits for the apply that payroll-admin asked for in acme/payroll!7",
		},
		"/runs/" + sample.FailedRun: {
			"The apply failed after a destructive step began", "Ticket I-000118", "RB-12",
			"replace: the old one is gone",
			"/restore", "pbs-local:backup/vm/1201", "Disk quota exceeded", "Destruction complete",
			"1 VM will be destroyed and created again", "forces the replace",
		},
		"/runs/" + sample.RunningRun: {"The apply is running", "3 of 4 done", "live, with secrets hidden"},
		"/runs/" + sample.WaitingRun: {"The apply is waiting", "prod/dns", "1 to change"},
		"/runs/" + sample.RefusedRun: {"The apply was refused",
			"This plan needs 1 approval and has 0. Ask someone"},
		"/requests/" + sample.PlannedRequest: {"1 VM and 1 container will be destroyed",
			"stale: held by acme/payroll!7", "4096 → 8192", "claimed by acme/payroll!7", "--confirm "},
		"/roots/" + sample.FailedRoot: {"Held by infra/prod!41", "Grow the disk of web01", "1 added, 1 changed",
			"by author approved by reviewer infra/prod!38"},
		"/roots/" + sample.DriftedRoot: {"Drifted: 1 to change", "update proxmox_vm_qemu.runner[0]"},
		"/audit": {"acme/{payroll,hr}: payroll day", "Approved by reviewer",
			"infra/prod!41 the run"},
	} {
		wantAll(t, text(pages[path]), words...)
		wantAll(t, pages[path].Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
		wantNone(t, pages[path].Body, "This one is over", "CANARY", "forges.gitlab.token", "<no value>", " style=")
	}
	wantAll(t, pages["/runs/"+sample.RunningRun].Body, `data-refresh="2"`)
	wantAll(t, pages["/runs/"+sample.FailedRun].Body, `data-refresh="0"`, `href="`+sample.TicketURL)

	site.URL = strings.TrimSuffix(site.URL, "/tools/planwarden")
	if a := site.Stranger().Get("/login"); !strings.Contains(a.Body, `action="/tools/planwarden/login"`) {
		t.Errorf("behind a proxy that takes the path off, /login is: %s", a.Body)
	}
	wantAll(t, text(admin.Get("/tools/planwarden")), "2 Failed applies")
}

func TestAFailureIsNewsUntilItIsMended(t *testing.T) {
	t.Parallel()
	ref, _, _ := record.ParseKey(sample.HeldRequest)
	lock := record.RootLock(ref, "prod/web")
	for name, c := range map[string]struct {
		change func(*record.Tx)
		news   bool
	}{
		"pushed to, and still held": {func(tx *record.Tx) { tx.Request(ref).Facts.Head = "new" }, true},
		"held for a month": {func(tx *record.Tx) { tx.Lock(lock).Changed = time.Now().AddDate(0, -1, 0) },
			true},
		"closed as it was": {func(tx *record.Tx) { tx.Lock(lock).State = record.LockFree }, true},
		"closed a month ago": {func(tx *record.Tx) {
			*tx.Lock(lock) = record.Lock{Changed: time.Now().AddDate(0, -1, 0)}
		}, false},
		"pushed to and merged": {func(tx *record.Tx) {
			tx.Lock(lock).State, tx.Request(ref).Facts.Head = record.LockFree, "new"
		}, false},
		"applied again":           {func(tx *record.Tx) { addRun(tx, ref, 411, "prod/web") }, false},
		"applied in another root": {func(tx *record.Tx) { addRun(tx, ref, 411, "prod/other") }, true},
		"repaired": {func(tx *record.Tx) {
			addRun(tx, ref, 411, "prod/web").Repair = &record.Repair{Command: "untaint"}
		}, true},
		"merged with an empty plan": {func(tx *record.Tx) {
			tx.Request(ref).Root("prod/web").State = record.RootFinished
		}, false},
		"expired": {func(tx *record.Tx) { tx.Delete(record.RunPrefix + sample.FailedRun) }, false},
	} {
		site := sample.New(t, sample.Setup{})
		site.Update(func(tx *record.Tx) { tx.Lock(lock).Missing = nil })
		site.Update(c.change)
		if a := site.User(sample.Prod).Get("/"); a.Status != http.StatusOK ||
			strings.Contains(a.Body, "1 failed apply needs attention") != c.news {
			t.Errorf("%s: want news %v, got %s", name, c.news, text(a))
		}
	}
}

func addRun(tx *record.Tx, ref record.Ref, id int64, root string) *record.Run {
	run := tx.Run(record.RunKey(ref, id))
	*run = record.Run{
		Ref: ref, ID: id, Phase: record.Succeeded, Received: time.Now(),
		Steps: []*record.Step{{Root: root, Phase: record.Succeeded}},
	}
	tx.Request(ref).LastRun = id
	tx.NoteRun(run)
	tx.NoteRoot(run, root)
	return run
}

func TestLongListsArePagedAndOutliveTheirRecords(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{Empty: true})
	site.Update(func(tx *record.Tx) {
		ref := tx.Identify("gitlab", sample.Prod, time.Now()).With(1)
		for id := range int64(500) {
			if run := addRun(tx, ref, id+1, "."); id%5 > 0 {
				tx.Delete(record.RunPrefix + run.Key())
			}
		}
	})
	admin, next := site.Admin(), regexp.MustCompile(`rel="next" href="([^"]*)"`)
	for _, list := range []string{"/runs", "/roots/gitlab:infra/prod:."} {
		first := admin.Get(list + "?repo=infra")
		second := admin.Get(list + html.UnescapeString(next.FindStringSubmatch(first.Body)[1]))
		if n, m := strings.Count(first.Body, `class="lead"`), strings.Count(second.Body, `class="lead"`); n != 50 ||
			m != 50 || next.MatchString(second.Body) {
			t.Errorf("%s has pages of %d and %d runs, want two of 50 and no third", list, n, m)
		}
	}
	wantAll(t, text(admin.Get("/runs/gitlab:infra/prod:1:1")), "Applied", "infra/prod!1")
	wantAll(t, text(admin.Get("/runs?repo=other/*")), "Nothing matches other/*")
	if a := admin.Get("/runs?cursor=x"); a.Status != http.StatusBadRequest {
		t.Errorf("a broken cursor gets %d", a.Status)
	}
}

func TestARunHasAPageInEveryPhase(t *testing.T) {
	t.Parallel()
	site := sample.New(t, sample.Setup{})
	admin := site.Admin()
	for want, change := range map[string]func(*record.Run){
		"is being prepared": func(r *record.Run) { r.Phase = record.Preparing },
		"Cancelled byreviewer": func(r *record.Run) {
			r.Phase, r.CancelledBy.Login = record.Cancelled, "reviewer"
		},
		"the apply is unknown":      func(r *record.Run) { r.Phase, r.Steps[0].Phase = record.Unknown, record.Unknown },
		"The apply was interrupted": func(r *record.Run) { r.Phase = record.Interrupted },
		"an emergency: disk full": func(r *record.Run) {
			r.Emergency, r.Approvers, r.NoBackup = "disk full", nil, true
		},
		"tell the person on call": func(r *record.Run) { r.Incident = &record.Incident{Trouble: "503"} },
		"Error: no such lock": func(r *record.Run) {
			r.Steps, r.Repair = nil, &record.Repair{
				Command: "force-unlock", Root: "prod/web", Errors: []plan.Diagnostic{{Summary: "no such lock"}},
			}
		},
	} {
		var was record.Run
		site.Update(func(tx *record.Tx) {
			was = *tx.Run(sample.FailedRun)
			change(tx.Run(sample.FailedRun))
		})
		wantAll(t, text(admin.Get("/runs/"+sample.FailedRun)), want)
		for _, path := range []string{"/", "/roots", "/roots/" + sample.FailedRoot, "/requests/" + sample.HeldRequest} {
			if a := admin.Get(path); a.Status != http.StatusOK {
				t.Errorf("with %q, %s answers %d", want, path, a.Status)
			}
		}
		site.Update(func(tx *record.Tx) { *tx.Run(sample.FailedRun) = was })
	}
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "\"'><img src=x onerror=alert(1)> ![a](https://evil.example/a) " +
		"[b](javascript:alert(1))\u202e\x1b[31m`\n</pre><script>?#%"
	site := sample.New(t, sample.Setup{Empty: true})
	site.Update(func(tx *record.Tx) {
		ref, who := tx.Identify("gitlab", sample.Prod, time.Now()).With(1), forge.User{Login: hostile}
		change := plan.Change{
			Address: hostile, Action: plan.Delete, Destructive: true,
			Diff: []plan.Attribute{{Path: hostile, Before: hostile}},
		}
		errors := []plan.Diagnostic{{Summary: hostile, Detail: hostile, Address: hostile, File: hostile}}
		tx.AddPlan(&record.Plan{ID: "p", Engine: hostile, Review: &rules.Review{
			Changes: []plan.Change{change},
			Findings: []rules.Finding{{
				Rule: hostile, Severity: rules.Confirm, Message: hostile, Fix: hostile, Snippet: hostile,
				Output: hostile, File: hostile,
			}},
		}}, nil)
		*tx.Request(ref) = record.Request{
			Ref: ref, Reads: 1, Roots: []*record.Root{{Path: hostile, Plan: "p", Why: []string{hostile}}},
			Facts: forge.Request{Title: hostile, Author: who, Source: hostile, URL: "javascript:alert(1)"},
		}
		run := addRun(tx, ref, 1, hostile)
		run.Phase, run.Actor, run.Approvers, run.Emergency = record.Failed, who, []forge.User{who}, hostile
		*run.Steps[0] = record.Step{Root: hostile, Plan: "p", Phase: record.Failed, Ledger: plan.Ledger{
			Errors: errors, Entries: []plan.Entry{{
				Address: hostile, Label: hostile, Destructive: true, Gone: true, Status: plan.Failed,
			}},
		}}
		tx.SetLog(run.Key(), hostile, record.Log{Text: hostile})
		*tx.Lock(record.RootLock(ref, hostile)) = record.Lock{State: record.LockHeld, Holder: ref,
			Missing: []record.Missing{
				{Address: hostile, Label: hostile, Cause: record.NotReplaced, Ref: ref, Run: 1, Root: hostile},
			}}
		*tx.Freezes() = []record.Freeze{{Match: hostile, Reason: hostile}}
		*tx.Drift(ref) = record.Drift{
			Repo: ref.With(0), Trouble: hostile,
			Roots: []record.DriftedRoot{{Path: hostile, Failed: true, Error: hostile}},
		}
		tx.Audit(record.Audit{Ref: ref, Actor: hostile, Event: "command", Detail: hostile}, time.Now())
	})
	shown := 0
	for path, a := range crawl(t, site, site.Admin()) {
		if strings.HasPrefix(a.Header.Get("Content-Type"), "text/html") {
			shown += min(1, strings.Count(a.Body, "&lt;img src=x"))
			wantNone(t, fmt.Sprintln(path, a.Body), "<img src=x", "<script>", `="javascript:`, `="https://evil`,
				"\u202e", "\x1b")
		}
	}
	if shown < 7 {
		t.Errorf("only %d pages show the text", shown)
	}
}
