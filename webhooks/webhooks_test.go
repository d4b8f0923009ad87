package webhooks_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/gitea"
	"github.com/planwarden/planwarden/webhooks"
)

// service is the route in front of three Giteas: "lab", whose secret signed the
// recorded webhook requests, "other" with another secret, and "open" with none.
type service struct {
	t      *testing.T
	router *gin.Engine

	mu     sync.Mutex
	woken  []forge.Hint
	broken error
}

func (s *service) setBroken(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = err
}

func (s *service) takeWoken() (woken []forge.Hint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	woken, s.woken = s.woken, nil
	return woken
}

func newService(t *testing.T) *service {
	s := &service{t: t, router: gin.New()}
	forges := map[string]forge.Receiver{}
	for name, secret := range map[string]string{"lab": "test-webhook-secret", "other": "another", "open": ""} {
		f, err := gitea.New(forge.Options{URL: "https://git.example.com", Token: "t", WebhookSecret: secret})
		if err != nil {
			t.Fatal(err)
		}
		forges[name] = f
	}
	webhooks.Routes(s.router, forges, func(ctx context.Context, name string, hint forge.Hint) error {
		if name != "lab" {
			t.Errorf("woke the forge %q", name)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.broken == nil {
			s.woken = append(s.woken, hint)
		}
		return errors.Join(s.broken, ctx.Err())
	}, slog.New(slog.DiscardHandler))
	return s
}

// expect sends a request, and checks the answer and what it woke.
func (s *service) expect(r *http.Request, status int, says string, woken ...forge.Hint) {
	s.t.Helper()
	answer := httptest.NewRecorder()
	s.router.ServeHTTP(answer, r)
	body := answer.Body.String()
	if answer.Code != status || !strings.Contains(body, says) || strings.Count(body, "\n") != 1 {
		s.t.Errorf("got %d %q, want %d and one line with %q", answer.Code, body, status, says)
	}
	if got := s.takeWoken(); !slices.Equal(got, woken) {
		s.t.Errorf("woke %+v, want %+v", got, woken)
	}
}

// recorded returns a webhook request that Gitea 1.25.5 sent.
func recorded(t *testing.T, name string) (http.Header, []byte) {
	t.Helper()
	file, err := os.ReadFile("testdata/gitea/" + name + ".http")
	if err != nil {
		t.Fatal(err)
	}
	header, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(file))).ReadMIMEHeader()
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := bytes.Cut(file, []byte("\n\n"))
	return http.Header(header), body
}

func post(ctx context.Context, forgeName string, header http.Header, body io.Reader) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/webhooks/"+forgeName, body)
	r.Header = header
	return r
}

var first = forge.Hint{Repo: "acme/infra", RepoID: 1, Number: 1}

func TestRecordedWebhooks(t *testing.T) {
	for name, want := range map[string][]forge.Hint{
		"pr-opened": {first}, "pr-reopened": {first}, "pr-closed": {first}, "pr-merged": {first},
		"pr-edited-retarget": {first}, "pr-edited-title": {first},
		"comment-created": {first}, "comment-deleted": {first},
		"comment-edited":          {{Repo: first.Repo, RepoID: first.RepoID, Number: 1, Edited: 2}},
		"comment-edited-by-other": {{Repo: first.Repo, RepoID: first.RepoID, Number: 1, Edited: 2}},
		"review-approved":         {first}, "review-rejected": {first}, "review-comment": {first},
		"pr-opened-fork": {{Repo: first.Repo, RepoID: first.RepoID, Number: 2}},
		"pr-synchronized": {{
			Repo: first.Repo, RepoID: first.RepoID, Number: 1, Pusher: forge.User{ID: 2, Login: "alice"},
			Head: "f8ff684c736b7b647a8e7d60097bb55d4367e6ae",
		}},
		"push":   {{Repo: first.Repo, RepoID: first.RepoID, Branch: "main"}},
		"status": nil, "comment-created-on-issue": nil,
	} {
		t.Run(name, func(t *testing.T) {
			header, body := recorded(t, name)
			says := "Accepted"
			if want == nil {
				says = "Ignored"
			}
			newService(t).expect(post(t.Context(), "lab", header, bytes.NewReader(body)), http.StatusOK, says, want...)
		})
	}
}

func TestFormEncodedWebhook(t *testing.T) {
	header, body := recorded(t, "pr-opened")
	form := url.Values{"payload": {string(body)}}.Encode()
	newService(t).expect(post(t.Context(), "lab", header, strings.NewReader(form)), http.StatusOK, "Accepted", first)
}

func TestRefusals(t *testing.T) {
	s, ctx := newService(t), t.Context()
	header, body := recorded(t, "pr-opened")
	s.expect(post(ctx, "absent", header, bytes.NewReader(body)), http.StatusNotFound, "`forges`")
	s.expect(post(ctx, "other", header, bytes.NewReader(body)), http.StatusUnauthorized, "`webhook_secret`")
	s.expect(post(ctx, "lab", header, bytes.NewReader(body[1:])), http.StatusUnauthorized, "`webhook_secret`")
	s.expect(post(ctx, "lab", http.Header{}, bytes.NewReader(body)), http.StatusUnauthorized, "`webhook_secret`")
	s.expect(post(ctx, "lab", header, iotest.ErrReader(io.ErrUnexpectedEOF)), http.StatusBadRequest, "again")

	// This is the HMAC of an empty body under an empty key.
	empty := http.Header{"X-Gitea-Signature": {"b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"}}
	s.expect(post(ctx, "open", empty, http.NoBody), http.StatusUnauthorized, "must not be empty")
}

func TestSizeLimit(t *testing.T) {
	const limit = 25 << 20
	s, ctx := newService(t), t.Context()
	announced := post(ctx, "lab", http.Header{}, iotest.ErrReader(errors.New("the body was read")))
	announced.ContentLength = limit + 1
	s.expect(announced, http.StatusRequestEntityTooLarge, "25 MB")

	body := make([]byte, limit+1)
	chunked := post(ctx, "lab", http.Header{}, bytes.NewReader(body))
	chunked.ContentLength = -1
	s.expect(chunked, http.StatusRequestEntityTooLarge, "25 MB")
	s.expect(post(ctx, "lab", http.Header{}, bytes.NewReader(body[:limit])), http.StatusUnauthorized, "signature")
}

func TestAWebhookThatIsNotStoredIsRefusedAndStoredLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(t)
		s.setBroken(errors.New("the store is down"))
		header, body := recorded(t, "comment-created")
		for range 5 {
			s.expect(post(t.Context(), "lab", header, bytes.NewReader(body)), http.StatusServiceUnavailable,
				"could not be stored")
		}
		time.Sleep(time.Minute)
		s.setBroken(nil)
		time.Sleep(time.Minute)
		if woken := s.takeWoken(); !slices.Equal(woken, []forge.Hint{first, first}) {
			t.Errorf("woke %+v, want the first and one for its four repeats", woken)
		}

		// The test ends only if the tries do.
		s.setBroken(errors.New("the store will never take it"))
		s.expect(post(t.Context(), "lab", header, bytes.NewReader(body)), http.StatusServiceUnavailable,
			"could not be stored")
		time.Sleep(2 * time.Hour)
	})
}

func TestAWebhookIsStoredAfterItsSenderHangsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	header, body := recorded(t, "comment-created")
	newService(t).expect(post(ctx, "lab", header, bytes.NewReader(body)), http.StatusOK, "Accepted", first)
}
