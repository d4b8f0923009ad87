package e2e

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func TestServiceStartsWhileTheForgeIsDown(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}})
	forge := w.forge.(*gitlab.Server)
	forge.SetDown(true)
	w.service.start()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	eventually(t, "a try at the request", func() bool { return strings.Contains(w.service.log(), "queue=reconcile") })
	if status, body := w.service.call(http.MethodGet, "/healthz", nil, nil); status != http.StatusOK {
		t.Fatalf("/healthz: %d %s", status, body)
	}

	forge.LoseNextReply(http.MethodPost, "/notes")
	forge.SetDown(false)
	r.planned()
}

func TestDeliveriesThatAreRefused(t *testing.T) {
	t.Parallel()
	closed := newService(t) // Nothing listens at its address.
	s := newService(t)
	s.configure(strings.ReplaceAll(`forges:
  gitlab: {url: URL, token: token, webhook_secret: right}
  github: {url: URL, token: token, webhook_secret: right}
  gitea: {url: URL, token: token, webhook_secret: right}
  open: {kind: gitlab, url: URL, token: token}
repos: [{match: "**"}]
`, "URL", `"`+closed.url("")+`"`))
	s.start()
	huge := make([]byte, 26<<20)
	for _, c := range []struct {
		name, forge, header, value string
		body                       io.Reader
		want                       int
	}{
		{"the right token", "gitlab", "X-Gitlab-Token", "right", strings.NewReader("not JSON"), http.StatusOK},
		{"a wrong token", "gitlab", "X-Gitlab-Token", "wrong", nil, http.StatusUnauthorized},
		{"a wrong signature", "github", "X-Hub-Signature-256", "sha256=" + strings.Repeat("0", 64), nil,
			http.StatusUnauthorized},
		{"no signature", "gitea", "X-Gitea-Event", "push", nil, http.StatusUnauthorized},
		{"an empty secret", "open", "X-Gitlab-Token", "", nil, http.StatusUnauthorized},
		{"an unknown forge", "other", "X-Gitlab-Token", "right", nil, http.StatusNotFound},
		{"too large", "gitlab", "X-Gitlab-Token", "right", bytes.NewReader(huge), http.StatusRequestEntityTooLarge},
	} {
		header := http.Header{c.header: {c.value}, "Expect": {"100-continue"}}
		if status, body := s.call(http.MethodPost, "/webhooks/"+c.forge, header, c.body); status != c.want {
			t.Errorf("%s: got %d %s, want %d", c.name, status, body, c.want)
		}
	}
}

func TestConfigurationErrorNamesFileLineAndKey(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "server.yaml")
	must(t,
		os.WriteFile(file,
			[]byte("forges:\n  gitlab: {url: \"http://127.0.0.1:1\", token: CANARY-token}\nrepos:\n"+
				"  - match: infra/**\n    aprovals: 2\n"), 0o600))
	serve := planwarden(t, "serve", "--config", file)
	out, _ := serve.CombinedOutput()
	if code := serve.ProcessState.ExitCode(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	wantAll(t, string(out), "server.yaml:5", "repos[0].aprovals", `"approvals"`)
	wantNone(t, string(out), "CANARY")
}
