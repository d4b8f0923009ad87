package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// replica is a hub on loopback, with the agents acme and rival. Each has one repository of its name.
type replica struct {
	*Hub
	t      *testing.T
	url    string
	config *config.Server
	// forgeURL is the forge's address, and forge how the replica reaches it.
	forgeURL string
	forge    http.RoundTripper
}

const forgeToken = "CANARY-forge"

func tokenOf(agent string) string { return "CANARY-token-of-" + agent }

func repoOf(agent string) record.Ref { return record.Ref{Forge: "f", Repo: agent + "/infra"} }

func newReplica(t *testing.T) *replica {
	r := &replica{Hub: New("2.0.0", slog.New(slog.DiscardHandler)), t: t}
	r.config = &config.Server{
		Lease: time.Minute, Limits: config.Limits{PlanSize: 1 << 20},
		Agents: map[string]config.AgentAccess{"acme": {Token: tokenOf("acme")}, "rival": {Token: tokenOf("rival")}},
		Repos:  []config.Repo{{Match: "acme/**", Agent: "acme"}, {Match: "rival/**", Agent: "rival"}},
	}
	server := httptest.NewServer(r.Handler(r.config, r, r))
	r.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(r.Close)
	return r
}

func (r *replica) RoundTrip(request *http.Request) (*http.Response, error) {
	return r.forge.RoundTrip(request)
}

func (*replica) AgentsChanged(context.Context) error { return nil }

func (*replica) NeededArchivesOf(_ context.Context, agent string) ([]string, error) {
	return []string{"pbs:backup/" + agent}, nil
}

func (r *replica) TargetOf(_ context.Context, agent string, ref record.Ref) (executor.Target, bool, error) {
	repo, served := r.config.Repo(ref.Forge, ref.Repo)
	remote := forge.Remote{URL: r.forgeURL + "/" + ref.Repo + ".git", Authorization: basic(forgeToken)}
	return executor.Target{
		Ref: ref, Path: ref.Repo, ForgeURL: r.forgeURL, Repo: repo, Log: r.log,
		Remote: func(context.Context) (forge.Remote, error) { return remote, nil },
	}, served && repo.Agent == agent, nil
}

// site returns the first member of an agent, at work on that agent's repository.
func (r *replica) site(agent string) executor.Worksite {
	r.t.Helper()
	target, _, _ := r.TargetOf(r.t.Context(), agent, repoOf(agent))
	for _, member := range r.Members() {
		if member.Agent == agent {
			return member.For(target)
		}
	}
	r.t.Fatalf("%s is not connected", agent)
	return nil
}

// script is an agent that sends whatever a test tells it to.
type script struct {
	*replica
	token, session string
	lastCall       int64
}

func (r *replica) as(agent string) *script { return &script{replica: r, token: tokenOf(agent)} }

// send takes a body that is text as it is, and encodes any other.
func (s *script) send(method, path string, body any) (status int, answer string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(
		s.t.Context(),
		method,
		s.url+protocol.Prefix+path,
		bytes.NewReader(encode(s.t, body)),
	)
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(data)
}

func (s *script) want(method, path string, body any, status int, words ...string) string {
	s.t.Helper()
	got, answer := s.send(method, path, body)
	if got != status {
		s.t.Fatalf("%s %.80s: HTTP %d, not %d: %.300s", method, path, got, status, answer)
	}
	wantWords(s.t, answer, words...)
	return answer
}

func hello(host string) protocol.Hello {
	return protocol.Hello{
		Protocol: protocol.Number,
		Version:  "2.0.0",
		Host:     host,
		KeyID:    "key",
		Status:   executor.Status{ParallelPlans: 2},
	}
}

func (s *script) connect(host string) *script {
	s.t.Helper()
	var welcome protocol.Welcome
	must(s.t, json.Unmarshal([]byte(s.want(http.MethodPost, "/sessions", hello(host), http.StatusOK)), &welcome))
	s.session = "/sessions/" + welcome.Session
	return s
}

// nextCall waits for one, and returns the path of its result.
func (s *script) nextCall() string {
	s.t.Helper()
	var calls []protocol.Call
	for len(calls) == 0 {
		answer := s.want(http.MethodGet, fmt.Sprint(s.session, "/calls?after=", s.lastCall), nil, http.StatusOK)
		must(s.t, json.Unmarshal([]byte(answer), &calls))
	}
	s.lastCall = calls[0].ID
	return fmt.Sprint(s.session, "/calls/", s.lastCall)
}

// callback is one that a script makes before its result.
type callback struct {
	name string
	args any
}

// answering makes a call, which the script answers with some callbacks and then a value.
func answering[T any](s *script, value any, call func() (T, error), before ...callback) (got T, err error) {
	s.t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		got, err = call()
	}()
	path := s.nextCall()
	for _, c := range before {
		s.send(http.MethodPost, path+"?callback="+c.name, result(s.t, c.args))
	}
	if status, answer := s.send(http.MethodPost, path, result(s.t, value)); status == http.StatusBadRequest {
		s.t.Fatalf("the result was not read: %s", answer)
	}
	<-done
	return got, err
}

func result(t *testing.T, value any) string {
	if sent, isError := value.(*protocol.Error); isError {
		return string(encode(t, protocol.Result{Error: sent}))
	}
	return `{"value":` + string(encode(t, value)) + `}`
}

func encode(t *testing.T, value any) []byte {
	if text, isText := value.(string); isText {
		return []byte(text)
	}
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantWords(t *testing.T, got any, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := fmt.Sprint(got); !strings.Contains(text, word) {
			t.Errorf("%q is not in: %.500s", word, text)
		}
	}
}
