package engine

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

// guardedProxy demands a login. It answers every request itself, also within a tunnel.
func guardedProxy(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:CANARY@proxy")) {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		_, _ = fmt.Fprintln(w, r.Method, r.Host)
		return
	}
	conn, reader, _ := http.NewResponseController(w).Hijack()
	defer func() { _ = conn.Close() }()
	_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	_, _ = http.ReadRequest(reader.Reader)
	_, _ = fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\ntunnel %s\n", r.Host)
}

func TestAJobUsesTheProxyWithoutItsPassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(guardedProxy))
	defer server.Close()
	t.Setenv("http_proxy", strings.Replace(server.URL, "//", "//me:CANARY%40proxy@", 1))
	t.Setenv("no_proxy", "")
	t.Setenv("NO_PROXY", "")

	const script = `env >%[1]s.env; exec >%[1]s
curl -s http://registry.test/; curl -s --proxytunnel http://registry.test/
curl -s -w '%%{http_code}\n' -X TRACE http://registry.test/
curl -s -w '%%{http_code}\n' --proxy "${http_proxy#*@}" http://registry.test/`
	job, dir := newJob(t, tofu, `resource "terraform_data" "a" {}`), t.TempDir()
	moments := []string{config.BeforePlan, config.BeforeApply}
	for _, when := range moments {
		job.Hooks = append(job.Hooks, config.Hook{Name: when, When: when, Command: fmt.Sprintf(script, when)})
	}
	s := initialized(t, job)
	must(t, s.BeforePlan(t.Context()))
	must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))
	must(t, s.StartApply(planFile, dir, nil))
	wantExit(t, dir, Exit{Started: true, Known: true})
	for _, when := range moments {
		if got := read(s.fromRoot(when)); got != "GET registry.test\ntunnel registry.test:80\n405\n407" {
			t.Errorf("%s, the answers are %q", when, got)
		}
		if env := read(s.fromRoot(when + ".env")); strings.Contains(env, "CANARY") {
			t.Errorf("%s, the password is in %s", when, env)
		}
	}
}
