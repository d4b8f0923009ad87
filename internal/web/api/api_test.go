package api_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/cli/admin"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/sample"
	"github.com/planwarden/planwarden/internal/web/api"
)

// warden refuses to release any request but sample.HeldRequest, and finds drift only in infra/*.
type warden struct{}

func (warden) Release(_ context.Context, ref record.Ref, actor string) error {
	if ref.Key() != sample.HeldRequest {
		return command.ReleaseError("an apply is running, so " + actor + " must wait")
	}
	return nil
}

func (warden) CheckDrift(_ context.Context, glob string) ([]drift.Checked, error) {
	if glob != "infra/*" {
		return nil, errors.New("nothing matches " + glob + " with " + sample.AdminToken)
	}
	return []drift.Checked{{Undelivered: "503", Drift: record.Drift{
		Repo: record.Ref{Forge: "gitlab", Repo: "infra/prod"}, Branch: "main", Commit: "1a2b3c4", Trouble: "git failed",
		Roots:   []record.DriftedRoot{{Path: "web", Failed: true, Error: "no login"}},
		LeftOut: []record.LeftOutRoot{{Path: "db", Reason: "held"}},
	}}}, nil
}

func TestBadInputGetsItsCauseAndRemedy(t *testing.T) {
	t.Parallel()
	c := newClient(t, sample.Setup{Warden: warden{}})
	auditCursor := get[api.Page[api.AuditEntry]](c, "/audit?limit=1").Next
	for _, bad := range []struct {
		status           int
		call, body, want string
	}{
		{400, "GET /runs?limit=0", "", "from 1 to 500"},
		{400, "GET /locks?limit=501", "", "from 1 to 500"},
		{400, "GET /roots?cursor=!", "", "start again"},
		{400, "GET /runs?cursor=" + auditCursor, "", "start again"},
		{400, "GET /runs?root=web", "", "the id of a root"},
		{400, "GET /audit?format=csv&repo=[", "", "a glob"},
		{400, "GET /audit?format=xml", "", "json, jsonl or csv"},
		{400, "GET /audit?since=yesterday", "", "a time such as"},
		{404, "GET /runs/gitlab:infra/prod:41:1", "", "does not exist"},
		{404, "GET /runs/nonsense", "", "does not exist"},
		{400, "DELETE /locks", "", "the id of a merge request"},
		{404, "DELETE /locks?request=gitlab:infra/prod:99", "", "no merge request"},
		{409, "DELETE /locks?request=gitlab:infra/prod:44&by=author", "", "admin token (author) must wait"},
		{400, "POST /freeze", `{"repo": "a", "reason": "b", "untl": 1}`, "untl"},
		{400, "POST /freeze", `{"reason": "b"}`, "repo is missing"},
		{400, "POST /freeze", `{"repo": "a", "reason": " "}`, "must say why"},
		{400, "POST /freeze", `{"repo": "https://gitlab.com/a", "reason": "b"}`, "a glob"},
		{400, "POST /freeze", `{"repo": "a", "reason": "b", "forge": "gitea"}`, "one of gitlab"},
		{400, "POST /freeze", `{"repo": "a", "reason": "b", "until": "2001-01-01T00:00:00Z"}`, "has passed"},
		{404, "DELETE /freeze?repo=infra/prod", "", "no active freeze"},
		{500, "POST /drift?repo=other", "", "nothing matches other"},
	} {
		method, path, _ := strings.Cut(bad.call, " ")
		if got := c.call(bad.status, method, path, bad.body); !strings.Contains(got, bad.want) ||
			strings.Contains(got, "CANARY") {
			t.Errorf("%s %s: want %q, got %s", bad.call, bad.body, bad.want, got)
		}
	}
	for status, a := range map[int]sample.Answer{
		404: c.Get("/api/v2/runs"), 405: c.Do(http.MethodPut, api.Prefix+"/runs", ""),
	} {
		if a.Status != status || !strings.HasPrefix(a.Body, `{"error":`) {
			t.Errorf("want %d, got %d: %s", status, a.Status, a.Body)
		}
	}
}

func TestPagesAddUpToTheWholeList(t *testing.T) {
	t.Parallel()
	c := newClient(t, sample.Setup{})
	for list, n := range map[string]int{
		"/runs?": 9, "/runs?repo=INFRA&": 7, "/runs?root=" + sample.FailedRoot + "&": 3, "/locks?": 7,
		"/locks?repo=infra/prod&": 3,
		"/guests?":                8, "/guests?repo=infra&search=web01&": 2,
		"/roots?": 11, "/roots?repo=*/lab&": 1, "/freeze?": 2, "/audit?repo=infra/lab&": 2,
		"/audit?since=2200-01-01T00:00:00Z&": 0,
	} {
		whole, paged := get[api.Page[json.RawMessage]](c, list).Items, []json.RawMessage{}
		for page := (api.Page[json.RawMessage]{}); len(paged) <= n; {
			page = get[api.Page[json.RawMessage]](c, list+"limit=2&cursor="+page.Next)
			if paged = append(paged, page.Items...); page.Next == "" {
				break
			}
		}
		if same(t, whole, paged); len(whole) != n {
			t.Errorf("%s has %d items, want %d", list, len(whole), n)
		}
	}
}

func TestARunAndItsRootOutlastARename(t *testing.T) {
	t.Parallel()
	c := newClient(t, sample.Setup{})
	c.site.Update(func(tx *record.Tx) { tx.Rename(tx.Identify("gitlab", sample.Prod, time.Now()), "ops/Live") })
	run := get[api.RunDetail](c, "/runs/"+sample.FailedRun)
	same(t, []string{"ops/Live!41", "failed", "operator", "reviewer", sample.TicketURL},
		[]string{run.Request.Name, run.Phase, run.Actor, run.Approvers[0], run.TicketURL})
	if step := run.Steps[0]; !run.DestructiveFailure || !strings.Contains(step.Log, "Destroying") ||
		!slices.ContainsFunc(step.Ledger, func(c api.Change) bool { return c.Gone }) {
		t.Errorf("got %+v", run)
	}
	roots := get[api.Page[api.Root]](c, "/roots?repo=ops/live").Items
	web := roots[len(roots)-1]
	same(t, []string{sample.FailedRoot, sample.HeldRequest, sample.FailedRun},
		[]string{web.ID, web.Hold.Request.ID, web.LastRun.ID})
}

func TestAFreezeIsSetReplacedAndLiftedOnTheRecord(t *testing.T) {
	t.Parallel()
	c := newClient(t, sample.Setup{
		Repos: []config.Repo{{
			Match: "*/prod", Freezes: []config.Freeze{{Reason: "Audit"}, {Reason: "Over", End: time.Now()}},
		}},
	})
	c.call(http.StatusCreated, http.MethodPost, "/freeze", `{"repo": "infra/**", "reason": "First"}`)
	c.call(http.StatusCreated, http.MethodPost, "/freeze",
		`{"repo": "/Infra/**", "reason": "Second", "by": "author", "until": "2200-01-01T01:00:00+01:00"}`)
	inForce := func(c *client) (lines []string) {
		for _, f := range get[api.Page[api.Freeze]](c, "/freeze").Items {
			lines = append(lines, fmt.Sprint(f.Repo, " ", f.Reason[:5], " ", f.Configured, f.Covers))
		}
		return lines
	}
	same(t, []string{
		"*/prod Audit true [infra/prod]", "Infra/** Secon false [infra/lab infra/prod]",
		"acme/{payroll,hr} payro false [acme/payroll]", "infra/lab Ceph  false [infra/lab]",
	}, inForce(c))
	user := *c
	user.Visitor = c.site.User(sample.Prod)
	same(t, []string{"infra/prod Audit true [infra/prod]", "infra/prod Secon false [infra/prod]"}, inForce(&user))

	c.call(http.StatusNotFound, http.MethodDelete, "/freeze?repo=*/prod", "")
	c.call(http.StatusNotFound, http.MethodDelete, "/freeze?repo=infra/**&forge=gitlab", "")
	c.call(http.StatusNoContent, http.MethodDelete, "/freeze?repo=infra/**&by=reviewer", "")
	same(t, 3, len(inForce(c)))
	entries, lines := get[api.Page[api.AuditEntry]](c, "/audit").Items, []string{}
	for _, e := range entries[len(entries)-3:] {
		lines = append(lines, e.Event+", "+e.Actor+", "+e.Detail)
	}
	same(t, []string{
		"freeze, admin token, infra/**: First", "freeze, admin token (author), Infra/**: " +
			"Second (until 2200-01-01T00:00:00Z)", "unfreeze, admin token (reviewer), infra/**",
	}, lines)
}

func TestAnExportIsWholeAndSafeInASpreadsheet(t *testing.T) {
	c := newClient(t, sample.Setup{Empty: true})
	cells := map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": "' =1", "\r=1": "'=1",
		" \u200b=1": "' \u200b=1", "＝1": "'＝1",
		"a;=1": "a;'=1", `a;"=1`: `a;'"=1`, "a\n=1": "a =1", `say "a, b"`: `say "a, b"`,
		"/apply --confirm 1": "/apply --confirm 1",
	}
	const more = 2*api.MaxLimit + 1
	c.site.Update(func(tx *record.Tx) {
		for text := range cells {
			tx.Audit(record.Audit{Event: url.QueryEscape("e" + text), Actor: text, Detail: text}, time.Now())
		}
		for range more {
			tx.Audit(record.Audit{Event: "e", Comment: record.OnMerge}, time.Now())
		}
	})
	rows, err := csv.NewReader(
		strings.NewReader(c.call(http.StatusOK, http.MethodGet, "/audit?format=csv", ""))).ReadAll()
	if err != nil || len(rows) != 1+len(cells)+more {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for _, row := range rows[1:] {
		text, _ := url.QueryUnescape(row[1][1:])
		same(t, []string{cells[text], "", cells[text]}, []string{row[2], row[6], row[7]})
	}
	same(t, len(cells)+more, strings.Count(c.call(http.StatusOK, http.MethodGet, "/audit?format=jsonl", ""), "}\n"))

	if err := c.site.Store.Commit(t.Context(),
		store.Change{Put: map[string][]byte{record.AuditPrefix + "9": []byte("damaged")}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PLANWARDEN_API_TOKEN", sample.AdminToken)
	cli, err := admin.Target{URL: c.site.URL}.Connect()
	if err == nil {
		err = cli.Audit(t.Context(), io.Discard, admin.AuditQuery{Format: "csv"})
	}
	if err == nil || !strings.Contains(err.Error(), "incomplete") {
		t.Errorf("an export that broke off gives: %v", err)
	}
}
