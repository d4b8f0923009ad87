package gitlab_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
)

func receive(t *testing.T, secret string, header http.Header, body string) (forge.Hint, error) {
	t.Helper()
	f, err := gitlab.New(forge.Options{URL: "https://gitlab.example.com", Token: "t", WebhookSecret: secret})
	if err != nil {
		t.Fatal(err)
	}
	return f.Receive(header, []byte(body))
}

func TestSecretToken(t *testing.T) {
	for _, tc := range []struct {
		secret, sent string
		want         error
	}{{"right", "right", nil}, {"right", "righ", forge.ErrSignature}, {"right", "", forge.ErrSignature},
		{"", "", forge.ErrSignature}} {
		if hint, err := receive(t, tc.secret, http.Header{"X-Gitlab-Token": {tc.sent}}, "not JSON"); !errors.Is(err,
			tc.want) || hint != (forge.Hint{}) {
			t.Errorf("%+v: got %+v, %v", tc, hint, err)
		}
	}
}

func TestSigningToken(t *testing.T) {
	const (
		token     = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
		signature = "v1,eqHIbQLZBoWpOoslwnXEMOArplwdOk+G/5D2AL3Axbs="
	)
	for name, tc := range map[string]struct {
		id, signature, body string
		age                 time.Duration
		want                error
	}{
		"fresh":           {"id1", signature, "{}", 0, nil},
		"one of several":  {"id1", "v1,AAAA " + signature, "{}", 5 * time.Minute, nil},
		"too old":         {"id1", signature, "{}", 6 * time.Minute, forge.ErrSignature},
		"from the future": {"id1", signature, "{}", -6 * time.Minute, forge.ErrSignature},
		"another id":      {"id2", signature, "{}", 0, forge.ErrSignature},
		"another body":    {"id1", signature, "[]", 0, forge.ErrSignature},
		"unsigned":        {"id1", "", "{}", 0, forge.ErrSignature},
	} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(time.Unix(1700000000, 0).Add(tc.age)))
			header := http.Header{
				"Webhook-Id": {tc.id}, "Webhook-Timestamp": {"1700000000"}, "Webhook-Signature": {tc.signature},
			}
			if _, err := receive(t, token, header, tc.body); !errors.Is(err, tc.want) {
				t.Errorf("%s: got %v, want %v", name, err, tc.want)
			}
		})
	}
	for _, broken := range []string{"whsec_", "whsec_!"} {
		if _, err := gitlab.New(forge.Options{
			URL: "https://gitlab.example.com", Token: "t", WebhookSecret: broken,
		}); err == nil || !strings.Contains(err.Error(), "signing token") {
			t.Errorf("%s: got %v, want the remedy", broken, err)
		}
	}
}

func TestPublishedDeliveries(t *testing.T) {
	const demo = "demoaccount2-commits-group/test_ci_tmp"
	for file, want := range map[string]forge.Hint{
		"mr_open":          {Repo: demo, Number: 3},
		"mr_open_subgroup": {Repo: "lkysow-test/subgroup/sub-subgroup/atlantis-example", Number: 2},
		"mr_reopen":        {Repo: demo, Number: 1},
		"mr_approved":      {Repo: "anbraten/woodpecker", Number: 3},
		"mr_unapproved":    {Repo: demo, Number: 3},
		"mr_close_fork":    {Repo: "packit-service/hello-world", Number: 19},
		"mr_merge":         {Repo: "anbraten/woodpecker-test", Number: 4},
		"mr_update_oldrev": {
			Repo: "anbraten/woodpecker", Number: 3,
			Pusher: forge.User{ID: 2251488, Login: "anbraten"}, Head: "c136499ec574e1034b24c5d306de9acda3005367",
		},
		"mr_update_oldrev_2":     {Repo: "quan.hoang/atlantis-example", Number: 3}, // Its user has no id.
		"mr_update_retarget":     {Repo: "quan.hoang/atlantis-example", Number: 3},
		"mr_update_ready":        {Repo: "rathod.meetsatish/meet", Number: 3},
		"mr_update_reviewers":    {Repo: demo, Number: 3},
		"mr_update_title":        {Repo: demo, Number: 3},
		"note_mr":                {Repo: "gitlab-org/gitlab-test", Number: 1},
		"note_mr_update.derived": {Repo: "gitlab-org/gitlab-test", Number: 1, Edited: 1244},
		"note_mr_diff":           {Repo: "gitlab-org/hello-world", Number: 1},
		"note_mr_no_action":      {Repo: "testing/packit/hello-there", Number: 2},
		"note_commit":            {},
		"note_issue":             {},
		"push":                   {Repo: "test/woodpecker", Branch: "main"},
		"push_branch_delete":     {Repo: "gitlab-org/hello-world", Branch: "feature"},
	} {
		got, err := receive(t, "s", http.Header{"X-Gitlab-Token": {"s"}}, canned.Published(t, "gitlab/"+file+".json"))
		got.RepoID = 0 // The contract suite checks it.
		expect(t, file, got, err, want)
	}
}
