package github_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/canned"
)

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func receiver(t *testing.T, secret string) forge.Receiver {
	t.Helper()
	return open(t, forge.Options{URL: "https://git.example.com", Token: "t", WebhookSecret: secret})
}

func TestSignature(t *testing.T) {
	const (
		secret, body = "It's a Secret to Everybody", "Hello, World!"
		signature    = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
		sha1         = "sha1=01dc10d0c83e72ed246219cdd91669667fe2ca59"
	)
	for name, tc := range map[string]struct {
		secret, signature string
		want              error
	}{
		"right":        {secret, signature, nil},
		"wrong":        {"another", signature, forge.ErrSignature},
		"only SHA-1":   {secret, "", forge.ErrSignature},
		"SHA-1 inside": {secret, sha1, forge.ErrSignature},
		"empty secret": {"", sign("", body), forge.ErrSignature},
	} {
		hint, err := receiver(t, tc.secret).Receive(http.Header{
			"X-Hub-Signature-256": {tc.signature}, "X-Hub-Signature": {sha1},
		}, []byte(body))
		if !errors.Is(err, tc.want) || hint != (forge.Hint{}) {
			t.Errorf("%s: got %+v, %v; want %v", name, hint, err, tc.want)
		}
	}
}

// deliver checks the hint of a payload, sent as JSON and as a form.
func deliver(t *testing.T, name, event, payload string, want forge.Hint) {
	t.Helper()
	for _, body := range []string{payload, url.Values{"payload": {payload}}.Encode()} {
		got, err := receiver(t,
			"s").Receive(http.Header{"X-Github-Event": {event}, "X-Hub-Signature-256": {sign("s", body)}}, []byte(body))
		got.RepoID = 0 // The contract suite checks it.
		expect(t, name, got, err, want)
	}
}

func TestOnlyBranchesAreHints(t *testing.T) {
	const repo = `"repository":{"full_name":"infra/prod"}`
	deliver(t, "branch", "push", `{"ref":"refs/heads/a/b+c",`+repo+"}", forge.Hint{Repo: "infra/prod", Branch: "a/b+c"})
	deliver(t, "tag", "push", `{"ref":"refs/tags/v1",`+repo+"}", forge.Hint{})
	deliver(t, "status", "status", "{"+repo+"}", forge.Hint{})
}

func TestPublishedDeliveries(t *testing.T) {
	hello := forge.Hint{Repo: "Codertocat/Hello-World", Number: 2}
	for event, files := range map[string]map[string]forge.Hint{
		"pull_request": {
			"_opened": hello, "_reopened": hello, "_closed": hello, "_converted_to_draft": hello,
			"_ready_for_review":    hello,
			"_opened_fork":         {Repo: "packit-service/packit", Number: 342},
			"_closed_merged":       {Repo: "anbraten/test-ready-release-go", Number: 62},
			"_edited_base.derived": {Repo: "bradrydzewski/drone-test-go", Number: 1},
			"_synchronize_2": {
				Repo: "RedHatInsights/insights-core", Number: 4418,
				Pusher: forge.User{ID: 16770981, Login: "xiangce"}, Head: "98c722169d72dfeacc7aee065cf807cad6b60352",
			},
		},
		"pull_request_review": {"_submitted": hello, "_dismissed": hello, "_approved.derived": hello},
		"issue_comment": {
			"_created_pr":        {Repo: "packit/hello-world", Number: 1418},
			"_edited_pr.derived": {Repo: "packit/hello-world", Number: 1418, Edited: 3296937722},
			"_created_issue":     {}, "_edited_issue": {}, "_deleted_issue": {},
		},
		"push":         {"": {Repo: hello.Repo, Branch: "master"}},
		"ping":         {"": {}, "_org": {}},
		"check_run":    {"_rerequested": {}},
		"installation": {"_created": {}},
	} {
		for file, want := range files {
			deliver(t, event+file, event, canned.Published(t, "github/"+event+file+".json"), want)
		}
	}
}
