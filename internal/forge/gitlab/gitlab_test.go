package gitlab_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
	"github.com/planwarden/planwarden/internal/support/retry"
)

var request = forge.Request{Repo: "infra/eu/prod", Number: 7, Head: "1a2b3c4d5e6f", Source: "change"}

func play(t *testing.T, script canned.Script) (forge.Forge, *canned.Server) {
	t.Helper()
	server := canned.Serve(t, script)
	f, err := gitlab.New(server.Options)
	if err != nil {
		t.Fatal(err)
	}
	return f, server
}

func expect[T any](t *testing.T, name string, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
	}
}

func TestPublishedRequests(t *testing.T) {
	for file, want := range map[string]string{
		"mr.json":                  "13 open cb86d70f 67cb91d3 0", // Its pipeline is another commit's.
		"mr_2.json":                "14656 open 8e0b4504 dd692733 77056819",
		"mr_merged.json":           "13 merged cb86d70f 67cb91d3 0",
		"mr_no_head_pipeline.json": "13 open cb86d70f 67cb91d3 0",
	} {
		f, _ := play(t, canned.Script{"": canned.JSON(canned.Published(t, "gitlab/api/"+file))})
		r, err := f.Request(t.Context(), request.Repo, request.Number)
		expect(t, file, fmt.Sprintf("%d %s %.8s %.8s %d", r.Number, r.State, r.Head, r.Base, r.Pipeline), err, want)
	}
}

func TestAForksPipelineCannotBeJoined(t *testing.T) {
	for project, want := range map[int]int64{1: 9, 2: 0} {
		f, _ := play(t, canned.Script{"": canned.JSON(fmt.Sprintf(
			`{"iid":7,"state":"opened","sha":"a","target_project_id":1,"source_project_id":2,"head_pipeline":{"id":9,`+
				`"sha":"a","project_id":%d}}`, project))})
		r, err := f.Request(t.Context(), request.Repo, request.Number)
		expect(t, "pipeline", r.Pipeline, err, want)
	}
}

func TestApprovals(t *testing.T) {
	const (
		versions = `[{"id":1,"head_commit_sha":"old","created_at":"2026-01-01T08:00:00Z"},
			{"id":2,"head_commit_sha":"1a2b3c4d5e6f","created_at":"2026-01-01T10:00:00Z"}]`
		undated = `{"approved_by":[{"user":{"id":5,"username":"reviewer"}}]}`
	)
	at := func(clock string) string {
		return `{"approved_by":[{"user":{"id":5,"username":"reviewer"},"approved_at":"2026-01-01T` + clock + `:00Z"}]}`
	}
	note := func(id, author int, system bool, clock string) string {
		return fmt.Sprintf(`{"id":%d,"author":{"id":%d},"system":%t,"body":"approved this merge request",`+
			`"created_at":"2026-01-01T%s:00Z"}`, id, author, system, clock)
	}
	for name, tc := range map[string]struct{ approvals, versions, notes, user, want string }{
		"approved by nobody": {approvals: `{"approved":true,"approved_by":[]}`},
		"after the push":     {at("11:00"), versions, "", "{}", "11:00 head=true bot=false"},
		"before the push":    {at("09:00"), versions, "", "{}", "09:00 head=false bot=false"},
		"at the push":        {at("10:00"), versions, "", "{}", "10:00 head=false bot=false"},
		"the head has moved on": {at("11:00"), strings.Replace(versions, request.Head, "newer", 1), "", "{}",
			"11:00 head=false bot=false"},
		"no versions":       {at("11:00"), "[]", "", "{}", "11:00 head=false bot=false"},
		"a bot by any name": {at("11:00"), versions, "", `{"bot":true}`, "11:00 head=true bot=true"},
		"the newest note": {undated, versions, note(2, 5, true, "11:00") + "," + note(1, 5, true, "09:00"), "{}",
			"11:00 head=true bot=false"},
		"a typed note": {undated, versions, note(1, 5, true, "09:00") + "," + note(2, 5, false, "11:00"), "{}",
			"09:00 head=false bot=false"},
		"another's note": {undated, versions, note(1, 6, true, "11:00"), "{}", "00:00 head=false bot=false"},
	} {
		f, _ := play(t, canned.Script{
			"/approvals": canned.JSON(tc.approvals), "/versions": canned.JSON(tc.versions),
			"/notes": canned.JSON("[" + tc.notes + "]"), "/users/5": canned.JSON(tc.user),
		})
		approvals, err := f.Approvals(t.Context(), request)
		var got []string
		for _, a := range approvals {
			got = append(got, fmt.Sprintf("%s head=%t bot=%t", a.At.Format("15:04"), a.OfHead, a.User.Bot))
		}
		expect(t, name, strings.Join(got, ";"), err, tc.want)
	}
}

func TestPublishedApprovals(t *testing.T) {
	// An approval that no note dates yet is listed too, so that it is known to be older than the next plan.
	for file, want := range map[string]int{
		"approvals_ce.json": 1, "approvals_ee.json": 1, "approvals_without_approved_at.json": 2,
	} {
		f, _ := play(t, canned.Script{
			"/approvals": canned.JSON(canned.Published(t, "gitlab/api/"+file)),
			"/versions":  canned.JSON(canned.Published(t, "gitlab/api/versions.json")),
			"/notes":     canned.JSON(canned.Published(t, "gitlab/api/notes.json")),
		})
		approvals, err := f.Approvals(t.Context(), request)
		expect(t, file, len(approvals), err, want)
	}
}

func TestEdited(t *testing.T) {
	for times, want := range map[string]bool{
		`"updated_at":"2026-01-01T10:00:00.040Z"`:                                     false,
		`"updated_at":"2026-01-01T10:00:02Z"`:                                         true,
		`"updated_at":"2026-01-01T10:05:00Z","last_edited_at":"2026-01-01T10:00:00Z"`: false,
		`"updated_at":"2026-01-01T10:05:00Z","last_edited_at":"2026-01-01T10:04:00Z"`: true,
	} {
		f, _ := play(t, canned.Script{"/notes": {
			{Body: "[]", Header: map[string]string{"X-Next-Page": "2"}}, // A page can be short though more follow.
			{Body: `[{"id":1,"created_at":"2026-01-01T10:00:00Z",` + times + `}]`},
		}})
		comments, err := f.Comments(t.Context(), request)
		if len(comments) != 1 {
			t.Fatalf("got %+v, %v", comments, err)
		}
		expect(t, times, comments[0].Edited, err, want)
	}
}

func TestPusher(t *testing.T) {
	push := func(id int, system bool, commit string) string {
		return fmt.Sprintf(`{"id":%d,"author":{"id":%[1]d},"system":%t,`+
			`"body":"added 1 commit\n\n<ul><li>%s - Grow</li></ul>"}`, id, system, commit)
	}
	for notes, want := range map[string]int64{
		push(1, true, "00000000") + "," + push(2, true, "1a2b3c4d"):  2,
		push(1, true, "1a2b3c4d") + "," + push(2, false, "1a2b3c4d"): 1,
		push(1, true, "00000000"):                                    0,
	} {
		f, _ := play(t, canned.Script{"/notes": canned.JSON("[" + notes + "]")})
		pusher, err := f.Pusher(t.Context(), request)
		expect(t, notes, pusher.ID, err, want)
	}
}

func TestBotsAreKnownByName(t *testing.T) {
	for login, want := range map[string]bool{
		"project_12_bot_0a1b2c3d": true, "group_3_bot": true, "service_account_group_3_0123456789abcdef": true,
		"project_bot_fan": false,
	} {
		f, _ := play(t,
			canned.Script{"": canned.JSON(`{"iid":7,"state":"opened","author":{"id":5,"username":"` + login + `"}}`)})
		r, err := f.Request(t.Context(), request.Repo, request.Number)
		expect(t, login, r.Author.Bot, err, want)
	}
}

func TestCanWrite(t *testing.T) {
	for member, want := range map[string]bool{
		`{"access_level":20,"state":"active"}`:                               false,
		`{"access_level":30,"state":"active"}`:                               true,
		`{"access_level":50}`:                                                true,
		`{"access_level":40,"state":"blocked"}`:                              false,
		`{"access_level":40,"state":"active","membership_state":"awaiting"}`: false,
	} {
		f, _ := play(t, canned.Script{"/members/all/5": canned.JSON(member)})
		got, err := f.CanWrite(t.Context(), request.Repo, forge.User{ID: 5})
		expect(t, member, got, err, want)
	}
}

// withPipeline is the request as the API shows it.
func withPipeline(id int64) []canned.Answer {
	return canned.JSON(fmt.Sprintf(
		`{"iid":7,"state":"opened","sha":%q,"head_pipeline":{"id":%d,"sha":%[1]q}}`, request.Head, id))
}

func TestSetStatusChoosesItsPipeline(t *testing.T) {
	type answers = []canned.Answer
	var (
		posted = canned.Answer{Status: 201, Body: `{"pipeline_id":30}`}
		repeat = canned.Answer{Status: 400, Body: `{"message":"Cannot transition status via :enqueue from :pending"}`}
		gone   = canned.Answer{Status: 404}
	)
	for name, tc := range map[string]struct {
		state   forge.StatusState
		shown   int64
		fork    bool
		answers answers
		want    string
	}{
		"the request's":        {forge.Success, 20, false, answers{{Status: 201, Body: "{}"}}, "[20] 20"},
		"the branch":           {forge.Success, 0, false, answers{posted}, "[change] 30"},
		"not a fork's branch":  {forge.Success, 0, true, answers{posted}, "[refs/merge-requests/7/head] 30"},
		"full":                 {forge.Success, 20, false, answers{{Status: 422}, posted}, "[20 change] 30"},
		"gone":                 {forge.Success, 20, false, answers{gone, posted}, "[20 change] 30"},
		"nothing to cancel":    {forge.Abandoned, 20, false, answers{gone}, "[20] 20"},
		"a repeat":             {forge.Pending, 20, false, answers{repeat}, "[20] 20"},
		"a repeat on a branch": {forge.Pending, 0, false, answers{repeat}, "[change] 40"},
	} {
		f, server := play(t, canned.Script{
			"/merge_requests/7":         withPipeline(tc.shown),
			"/statuses/" + request.Head: tc.answers,
			"/statuses": canned.JSON(`[{"id":1,"name":"plan","ref":"change",` +
				`"pipeline_id":40},{"id":2,"name":"plan","ref":"other","pipeline_id":50}]`),
		})
		r := request
		r.Pipeline, r.Fork = tc.shown, tc.fork
		pipeline, err := f.SetStatus(t.Context(), r, forge.Status{Name: "plan", State: tc.state})
		var tried []string
		for _, body := range server.Bodies() {
			var sent struct {
				Ref      string
				Pipeline json.Number `json:"pipeline_id"`
			}
			if json.Unmarshal([]byte(body), &sent) == nil {
				tried = append(tried, sent.Pipeline.String()+sent.Ref)
			}
		}
		expect(t, name, fmt.Sprint(tried, pipeline), err, tc.want)
	}
}

func TestRefusedWrites(t *testing.T) {
	f, _ := play(t, canned.Script{
		"/merge_requests/7":         withPipeline(20),
		"/statuses/" + request.Head: {{Status: 409}, {Status: 400, Body: `{"message":"name is too long"}`}},
		"/notes":                    {{Status: 202, Body: `{"commands_changes":{}}`}},
	})
	status := forge.Status{Name: "plan", State: forge.Pending}
	if _, err := f.SetStatus(t.Context(), request, status); retry.Wait(err) == 0 {
		t.Errorf("a busy commit: got %v, want a pause", err)
	}
	if _, err := f.SetStatus(t.Context(), request, status); !retry.IsFinal(err) {
		t.Errorf("a bad status: got %v, want a final error", err)
	}
	if _, err := f.CreateComment(t.Context(), request, "/lock"); !retry.IsFinal(err) {
		t.Errorf("a quick action: got %v, want a final error", err)
	}
}

func TestMergeability(t *testing.T) {
	blocked := func(obstacle string) forge.Mergeability { return forge.Mergeability{Obstacles: []string{obstacle}} }
	for name, tc := range map[string]struct {
		request, jobs string
		want          forge.Mergeability
	}{
		"still looking":  {`"approvals_syncing"`, "", forge.Mergeability{Checking: true}},
		"unknown reason": {`"new_rule"`, "", blocked("GitLab reports new_rule")},
		"an old GitLab":  {`null,"has_conflicts":true`, "", blocked("it conflicts with its target branch")},
		"only ours": {`"ci_still_running"`, `{"name":"ours","ref":"change","status":"pending"}`,
			forge.Mergeability{}},
		"another branch": {`"ci_must_pass"`, `{"name":"lint","ref":"other","status":"failed"}`, forge.Mergeability{}},
		"may fail": {`"mergeable"`, `{"name":"lint","ref":"change","status":"failed","allow_failure":true}`,
			forge.Mergeability{}},
		"run again": {
			`"ci_must_pass"`, `{"id":1,"name":"lint","ref":"change","status":"failed"},{"id":2,"name":"lint",` +
				`"ref":"refs/merge-requests/7/head","status":"running"}`,
			blocked("the check lint has not finished"),
		},
		"merged results": {
			`"ci_must_pass","head_pipeline":{"id":9,"sha":"merge","ref":"refs/merge-requests/7/merge",` +
				`"status":"failed"}`, "",
			blocked("the check pipeline 9 has failed"),
		},
	} {
		f, _ := play(t, canned.Script{
			"/merge_requests/7": canned.JSON(`{"iid":7,"state":"opened","detailed_merge_status":` + tc.request + "}"),
			"/statuses":         canned.JSON("[" + tc.jobs + "]"),
		})
		got, err := f.Mergeability(t.Context(), request, []string{"ours"})
		expect(t, name, got, err, tc.want)
	}
}

func TestObjectionsThatNoReviewerIsListedFor(t *testing.T) {
	for _, reviewers := range []canned.Answer{{Status: 403}, {Status: 404}, {Status: 405}, {Body: "[]"}} {
		for status, objected := range map[string]bool{"mergeable": false, "requested_changes": true} {
			f, _ := play(t, canned.Script{
				"/reviewers":        {reviewers},
				"/merge_requests/7": canned.JSON(`{"iid":7,"state":"opened","detailed_merge_status":"` + status + `"}`),
			})
			if _, err := f.Objectors(t.Context(), request); (err != nil) != objected || retry.IsFinal(err) != objected {
				t.Errorf("%+v, %s: got %v", reviewers, status, err)
			}
		}
	}
	f, _ := play(t, nil)
	if _, err := f.Objectors(t.Context(), request); err == nil {
		t.Error("a proxy's 404 for everything was taken for no objection")
	}
}

func TestAnUndatedEditIsNotAsOldAsItsNote(t *testing.T) {
	f, _ := play(t, canned.Script{"/notes/1": canned.JSON(`{"id":1,"created_at":"2020-01-01T10:00:00Z"}`)})
	comment, err := f.EditComment(t.Context(), request, 1, "new")
	expect(t, "later", comment.Updated.After(comment.Created), err, true)
}

func TestAnAdministratorNeedNotBeAMember(t *testing.T) {
	for _, admin := range []bool{true, false} {
		f, _ := play(t, canned.Script{
			"/prod": canned.JSON("{}"), "/user": canned.JSON(fmt.Sprintf(`{"id":1,"is_admin":%t}`, admin)),
		})
		access, err := f.Access(t.Context(), request.Repo)
		expect(t, "access", access, err, forge.Access{Write: admin, Admin: admin})
	}
}

func TestATokenExpiresAtTheStartOfItsDate(t *testing.T) {
	f, _ := play(t, canned.Script{"/self": canned.JSON(`{"expires_at":"2027-03-01"}`)})
	expiry, err := f.TokenExpiry(t.Context())
	expect(t, "expiry", expiry, err, time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))
}
