package webhooks_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/github"
	"github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/webhooks"
)

// githubEvents has each name before those that it starts with.
var githubEvents = strings.Fields(`pull_request_review_comment pull_request_review pull_request issue_comment
	installation_repositories installation check_run ping push`)

func sum(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// TestPublishedWebhooks sends payloads that other projects have published,
// which are kept beside the repository.
func TestPublishedWebhooks(t *testing.T) {
	const key = "0123456789abcdef0123456789abcdef"
	for name, tc := range map[string]struct {
		folder, secret string
		open           func(forge.Options) (forge.Forge, error)
		sign           func(file, key, body string) http.Header
	}{
		"secret token": {"gitlab", key, gitlab.New,
			func(_, key, _ string) http.Header { return http.Header{"X-Gitlab-Token": {key}} }},
		"signing token": {"gitlab", "whsec_" + base64.StdEncoding.EncodeToString([]byte(key)), gitlab.New,
			func(_, key, body string) http.Header {
				now := fmt.Sprint(time.Now().Unix())
				signature := "v1," + base64.StdEncoding.EncodeToString(sum(key, "id."+now+"."+body))
				return http.Header{"Webhook-Id": {"id"}, "Webhook-Timestamp": {now}, "Webhook-Signature": {signature}}
			}},
		"github": {"github", key, github.New, func(file, key, body string) http.Header {
			event := githubEvents[slices.IndexFunc(githubEvents,
				func(event string) bool { return strings.HasPrefix(file, event) })]
			return http.Header{
				"X-Github-Event": {event}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", sum(key, body))},
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			files, _ := filepath.Glob(testbed.Outside("payloads", tc.folder, "*.json"))
			if len(files) == 0 {
				t.Skip("the published payloads are absent")
			}
			receiver, err := tc.open(forge.Options{Token: "t", WebhookSecret: tc.secret})
			if err != nil {
				t.Fatal(err)
			}
			router := gin.New()
			wake := func(context.Context, string, forge.Hint) error { return nil }
			webhooks.Routes(router, map[string]forge.Receiver{"lab": receiver}, wake, slog.New(slog.DiscardHandler))
			for _, file := range files {
				body, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				file = filepath.Base(file)
				var got []int
				for _, header := range []http.Header{tc.sign(file, key, string(body)),
					tc.sign(file, "another", string(body)), {}} {
					answer := httptest.NewRecorder()
					router.ServeHTTP(answer, post(t.Context(), "lab", header, bytes.NewReader(body)))
					got = append(got, answer.Code)
				}
				if want := []int{200, 401, 401}; !slices.Equal(got, want) {
					t.Errorf("%s signed, wrongly signed and unsigned: got %v, want %v", file, got, want)
				}
			}
		})
	}
}
