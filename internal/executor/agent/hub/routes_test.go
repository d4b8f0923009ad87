package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestEveryRouteRefusesAWrongToken(t *testing.T) {
	r := newReplica(t)
	session := r.as("acme").connect("a").session
	source := strings.TrimPrefix(protocol.Source{Repo: repoOf("acme")}.Path(), protocol.Prefix+"/code/")
	filled := strings.NewReplacer(
		"/sessions/{session}",
		session,
		"{call}",
		"1",
		"{source}",
		source,
		"{oid}",
		strings.Repeat("a", 64),
		"{size}",
		"1",
	)
	for pattern := range (&routes{}).table() {
		method, path, _ := strings.Cut(pattern, " ")
		for _, token := range []string{"", "wrong", tokenOf("acme") + "x"} {
			stranger := &script{replica: r, token: token}
			stranger.want(method, filled.Replace(path), hello("b"), http.StatusUnauthorized, "under `agents`")
		}
	}
	if members := r.Members(); len(members) != 1 {
		t.Errorf("the members are %+v", members)
	}
}

func TestATokenOpensNothingOfAnotherAgents(t *testing.T) {
	r := newReplica(t)
	// The same host ID must not end the other's session either.
	acme, rival := r.as("acme").connect("a"), r.as("rival").connect("a")
	site, planned := r.site("acme"), make(chan error)
	go func() {
		_, err := site.Plan(t.Context(), record.PlanJob{ID: "p"})
		planned <- err
	}()
	call := acme.nextCall()

	forged := result(t, &protocol.Error{Message: "from rival"})
	rival.want(http.MethodGet, acme.session+"/calls", nil, http.StatusGone)
	rival.want(http.MethodPut, acme.session, hello("a").Status, http.StatusGone)
	rival.want(http.MethodDelete, acme.session, nil, http.StatusGone)
	rival.want(http.MethodPost, call, forged, http.StatusGone)
	rival.want(
		http.MethodPost,
		strings.Replace(call, acme.session, rival.session, 1),
		forged,
		http.StatusOK,
		"no longer waits",
	)
	code := strings.TrimPrefix(protocol.Source{Repo: repoOf("acme")}.Path(), protocol.Prefix)
	for _, path := range []string{
		code + "/info/refs", code + "/lfs/" + strings.Repeat("a", 64) + "/1", "/code/junk/info/refs",
	} {
		rival.want(http.MethodGet, path, nil, http.StatusNotFound, "this agent may not read it")
	}
	if archives := rival.want(
		http.MethodGet,
		"/needed-archives",
		nil,
		http.StatusOK,
		"rival",
	); strings.Contains(
		archives,
		"acme",
	) {
		t.Errorf("rival gets %s", archives)
	}
	if welcome := rival.want(
		http.MethodPost,
		"/check",
		hello("b"),
		http.StatusOK,
		"rival/**",
	); strings.Contains(
		welcome,
		"acme",
	) {
		t.Errorf("rival gets %s", welcome)
	}

	acme.want(http.MethodPost, call, result(t, &protocol.Error{Message: "from acme"}), http.StatusOK)
	wantWords(t, <-planned, "from acme")
}

func TestACallOpensOnlyItsOwnSavedPlan(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("a")
	step := executor.Step{
		Plan:   &record.Plan{ID: "own"},
		Sealed: func(context.Context) ([]byte, error) { return []byte("abc"), nil },
	}
	run, staged := r.site("acme").Run(1), make(chan error)
	go func() {
		_, err := run.Stage(t.Context(), step)
		staged <- err
	}()
	call := acme.nextCall()
	acme.want(http.MethodPost, call+"?callback=sealed-plan", result(t, `"own"`), http.StatusOK, "YWJj")
	acme.want(http.MethodPost, call+"?callback=sealed-plan", result(t, `"other"`), http.StatusOK, "could not complete")
	acme.want(http.MethodPost, call+"?callback=save-backups", result(t, `[]`), http.StatusOK, "no such callback")
	// A body that is no JSON leaves the call open.
	acme.want(http.MethodPost, call, `{"value":`, http.StatusBadRequest)
	acme.want(http.MethodPost, call, result(t, false), http.StatusOK)
	must(t, <-staged)
}

func TestAnAgentIsRefusedWithTheRemedy(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("first")
	for remedy, change := range map[string]func(*protocol.Hello){
		"protocol 0, but the server (version 2.0.0)": func(h *protocol.Hello) { h.Protocol = 0 },
		"(version unknown) uses":                     func(h *protocol.Hello) { h.Protocol, h.Version = 0, "1\n@all" },
		"the same secret_key":                        func(h *protocol.Hello) { h.KeyID = "another" },
		"host-id":                                    func(h *protocol.Hello) { h.Host = "../x" },
		"parallel_plans must be":                     func(h *protocol.Hello) { h.Status.ParallelPlans = 1000 },
		"use * in place of braces": func(h *protocol.Hello) {
			h.Status.Repos = []config.Profile{{Match: strings.Repeat("{a,a}", 70)}}
		},
		"HookProfile.When": func(h *protocol.Hello) {
			h.Status.Repos = []config.Profile{{Hooks: []config.HookProfile{{When: "\n/close"}}}}
		},
	} {
		second := hello("second")
		change(&second)
		acme.want(http.MethodPost, "/check", second, http.StatusConflict, remedy)
		acme.want(http.MethodPost, "/sessions", second, http.StatusConflict, remedy)
	}
	later := fmt.Sprintf(`{"protocol": %d, "version": "9.0.0", "status": ["of another form"]}`, protocol.Number+1)
	acme.want(http.MethodPost, "/sessions", later, http.StatusConflict, "9.0.0", "install the server's version")
	acme.want(http.MethodPost, "/sessions", strings.Repeat(" ", maxStatusSize+1), http.StatusRequestEntityTooLarge)
	acme.want(http.MethodPut, acme.session, executor.Status{}, http.StatusConflict, "parallel_plans")
	if members := r.Members(); len(members) != 1 || members[0].ParallelPlans != 2 {
		t.Errorf("the members are %+v", members)
	}
}

func TestAPoolAndItsConnectionsAreBounded(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme")
	for i := range maxMembers {
		acme.connect(fmt.Sprint("host", i))
	}
	acme.want(http.MethodPost, "/sessions", hello("more"), http.StatusConflict, "the limit for one name")
	status := http.StatusOK
	for i := 0; status == http.StatusOK && i < 10*updateBurst; i++ {
		status, _ = acme.send(http.MethodPut, acme.session, hello("").Status)
	}
	if status != http.StatusTooManyRequests {
		t.Errorf("a flood ends with HTTP %d", status)
	}
	r.as("rival").connect("a")
}

func TestAPollThatOutlastsItsTokenGetsNoCall(t *testing.T) {
	r := newReplica(t)
	acme := r.as("acme").connect("a")
	// The replica keeps its old routes, as a poll does that began before the reload.
	reloaded := *r.config
	reloaded.Agents = map[string]config.AgentAccess{"acme": {Token: "another"}}
	r.Handler(&reloaded, r, r)
	r.site("acme").Tidy(t.Context())
	if calls := acme.want(http.MethodGet, acme.session+"/calls", nil, http.StatusOK); calls != "[]\n" {
		t.Errorf("the revoked token got %s", calls)
	}
}

func TestAnAgentsReadsWaitOnlyForItsOwn(t *testing.T) {
	r := newReplica(t)
	reads := r.quotaOf("acme").reads
	for range maxReads {
		reads <- struct{}{}
	}
	r.as("rival").want(http.MethodGet, "/needed-archives", nil, http.StatusOK)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, path := range []string{protocol.Prefix + "/needed-archives", protocol.Source{}.Path() + "/info/refs"} {
		request, answer := httptest.NewRequestWithContext(gone, http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+tokenOf("acme"))
		r.Handler(r.config, r, r).ServeHTTP(answer, request)
		if answer.Body.Len() > 0 {
			t.Errorf("%s did not wait: %s", path, answer.Body)
		}
	}
	<-reads
	r.as("acme").want(http.MethodGet, "/needed-archives", nil, http.StatusOK)
}

func TestADriftCheckDoesNotWaitForEver(t *testing.T) {
	r := newReplica(t)
	r.config.Limits.PlanTime = time.Millisecond
	r.as("acme").connect("a")
	_, err := r.site("acme").PlanForDrift(t.Context(), "commit", "web")
	wantWords(t, err, "raise limits.plan_time")
}

func TestASessionOfAnotherReplicaIsMisdirected(t *testing.T) {
	here, there := newReplica(t), newReplica(t)
	there.config.RedisURL = "redis://shared"
	acme := here.as("acme").connect("a")
	there.as("acme").want(http.MethodGet, acme.session+"/calls", nil, http.StatusMisdirectedRequest, "another instance")
	acme.want(http.MethodPut, acme.session, hello("").Status, http.StatusOK)
}

func TestAnAgentThatTakesNoCallsIsDisconnected(t *testing.T) {
	r := newReplica(t)
	r.as("acme").connect("a")
	site := r.site("acme")
	for range maxUnread {
		site.Tidy(t.Context())
	}
	if _, err := site.Plan(t.Context(), record.PlanJob{}); !errors.Is(err, executor.ErrDisconnected) {
		t.Errorf("the plan ends with %v", err)
	}
}
