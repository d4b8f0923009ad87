package forgestate_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func stateOn(site testbed.Forge, repo, name, token string) forgestate.State {
	return forgestate.State{
		Site: forgestate.Site{Kind: site.Kind(), URL: site.URL()}, Path: repo,
		Name: name, Token: forgestate.Token{Value: token},
	}
}

func stateText(lineage string, serial int) []byte {
	return fmt.Appendf(nil, `{"version": 4, "serial": %d, "lineage": %q, "outputs": {"x": "CANARY"}}`, serial, lineage)
}

func call(t *testing.T, method, address, password string, body []byte) (int, []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, bytes.NewReader(body))
	must(t, err)
	request.SetBasicAuth("someone", password)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, reply
}

// byHand writes as someone's own engine would.
func byHand(t *testing.T, s forgestate.State, path string, body []byte) {
	t.Helper()
	if status, reply := call(t, http.MethodPost, s.Address()+path, s.Token.Value, body); status/100 != 2 {
		t.Fatalf("got %d %s", status, reply)
	}
}

func wantStored(t *testing.T, s forgestate.State, want []byte) {
	t.Helper()
	if _, got := call(t, http.MethodGet, s.Address(), s.Token.Value, nil); !bytes.Equal(got, want) {
		t.Fatalf("the forge has %s, want %s", got, want)
	}
}

func wantCreate(t *testing.T, s forgestate.State, text []byte, want forgestate.Outcome) {
	t.Helper()
	if got, err := s.Create(t.Context(), text); err != nil || got != want {
		t.Fatalf("Create = %v, %v, want %v", got, err, want)
	}
}

func refusesCreate(t *testing.T, s forgestate.State, text []byte, words string) {
	t.Helper()
	_, err := s.Create(t.Context(), text)
	fails(t, err, words)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "CANARY") {
		t.Fatalf("got the error %v, want %q", err, words)
	}
}

func createNeverOverwrites(t *testing.T, s forgestate.State) {
	refusesCreate(t, s, []byte("CANARY"), "it is not a state")
	wantCreate(t, s, stateText("ours", 7), forgestate.Created)
	wantCreate(t, s, stateText("ours", 7), forgestate.Same)
	wantCreate(t, s, stateText("ours", 6), forgestate.Newer)
	refusesCreate(t, s, stateText("ours", 8), "another version of this state")
	refusesCreate(t, s, stateText("theirs", 9), "another state called "+s.Name)

	lock := `{"ID": "held", "Operation": "", "Info": "", "Who": "", "Version": "", "Path": "",
		"Created": "2026-01-01T00:00:00Z"}`
	byHand(t, s, "/lock", []byte(lock))
	refusesCreate(t, s, stateText("ours", 7), "is locked")
	fails(t, s.Unlock(t.Context(), "another"), "free the lock another")
	must(t, s.Unlock(t.Context(), "held"))
	wantCreate(t, s, stateText("ours", 7), forgestate.Same)
	wantStored(t, s, stateText("ours", 7))
}

func endpointOnlyReads(t *testing.T, s forgestate.State) {
	endpoint, err := s.ServeReadOnly()
	must(t, err)
	wantStatus := func(want int, method, path, password string) []byte {
		t.Helper()
		status, reply := call(t, method, endpoint.Address+path, password, stateText("ours", 2))
		if status != want {
			t.Fatalf("%s %s got %d, want %d", method, path, status, want)
		}
		return reply
	}
	wantStatus(http.StatusNotFound, http.MethodGet, "", endpoint.Password)
	wantCreate(t, s, stateText("ours", 1), forgestate.Created)
	wantStatus(http.StatusUnauthorized, http.MethodGet, "", "")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		wantStatus(http.StatusForbidden, method, "", endpoint.Password)
		wantStatus(http.StatusForbidden, method, "/lock", endpoint.Password)
	}
	got := wantStatus(http.StatusOK, http.MethodGet, "/other", endpoint.Password)
	if !bytes.Equal(got, stateText("ours", 1)) {
		t.Errorf("the endpoint gives %s", got)
	}
	if status, _ := call(t, http.MethodGet, s.Address(), endpoint.Password, nil); status != http.StatusUnauthorized {
		t.Errorf("the forge answers %d to the endpoint's password", status)
	}

	endpoint.Close()
	if response, err := http.Get(endpoint.Address); err == nil { //nolint:noctx // It is refused at once.
		_ = response.Body.Close()
		t.Error("a closed endpoint answers")
	}
}

func TestStatesInGitLab(t *testing.T) {
	t.Parallel()
	site := gitlab.New(t).WithStates(t)
	repo, token := site.NewRepo(t, nil).Path(), site.Token(testbed.Admin)
	createNeverOverwrites(t, stateOn(site, repo, "web", token))
	endpointOnlyReads(t, stateOn(site, repo, "dns", token))
	fails(t, stateOn(site, "infra/hidden", "web", token).Check(t.Context()), "cannot see the project")
	refusesCreate(t, stateOn(site, repo, "new", site.Token(testbed.Author)), stateText("ours", 1), "role Maintainer")
}

func TestStatesInGitea(t *testing.T) {
	t.Parallel()
	server := gitea.New(t)
	site := server.WithStates(t)
	repo, sibling, ctx := site.NewRepo(t, nil).Path(), site.NewRepo(t, nil).Path(), t.Context()
	state := func(repo, name string) forgestate.State { return stateOn(site, repo, name, site.StateToken) }

	t.Run("create", func(t *testing.T) { createNeverOverwrites(t, state(repo, "web")) })
	t.Run("endpoint", func(t *testing.T) { endpointOnlyReads(t, state(repo, "dns")) })
	t.Run("two repositories with one name", func(t *testing.T) {
		must(t, state(sibling, "db").Check(ctx))
		must(t, state(repo, "db").Claim(ctx))
		must(t, state(repo, "db").Claim(ctx))
		for _, name := range []string{"db", "DB"} {
			fails(t, state(sibling, name).Check(ctx), "another repository of "+site.Owner)
			fails(t, state(sibling, name).Claim(ctx), "another repository of "+site.Owner)
		}
		refusesCreate(t, state(sibling, "db"), stateText("theirs", 1), "another repository")
	})
	t.Run("a state made by hand", func(t *testing.T) {
		byHand(t, state(repo, "old"), "", stateText("old", 3))
		fails(t, state(repo, "old").Check(ctx), "link that package to "+repo)
		site.Link(repo, "old")
		fails(t, state(sibling, "old").Claim(ctx), "may be another repository's")
		must(t, state(repo, "old").Claim(ctx))
	})
	t.Run("tokens", func(t *testing.T) {
		must(t, state(repo, "").CheckGiteaToken(ctx, true))
		reader := stateOn(site, repo, "web", site.StateReadToken)
		must(t, errors.Join(reader.Check(ctx), reader.CheckGiteaToken(ctx, false)))
		fails(t, reader.CheckGiteaToken(ctx, true), "does not let the state_token write states")

		noScope, err := site.NewToken(testbed.Operator, "read:repository")
		must(t, err)
		for _, token := range []string{noScope, site.Token(testbed.Author), "CANARY-revoked"} {
			fails(t, stateOn(site, repo, "web", token).Check(ctx), "does not let the state_token")
			fails(t, stateOn(site, repo, "", token).CheckGiteaToken(ctx, false), "does not let the state_token")
		}
		fails(t, state(site.Owner+"/hidden", "web").Check(ctx), "cannot see the repository")
	})
	t.Run("an owner whose packages others can read", func(t *testing.T) {
		for _, visibility := range []string{"public", "limited"} {
			open := state(site.Transfer(site.NewRepo(t, nil).Path(), site.NewOwner(visibility)), "web")
			refusesCreate(t, open, stateText("ours", 1), "is not private")
		}
	})
	t.Run("a transfer", func(t *testing.T) {
		first := site.NewRepo(t, nil).Path()
		wantCreate(t, state(first, "left"), stateText("ours", 1), forgestate.Created)
		moved := state(site.Transfer(first, site.NewOwner("private")), "left")
		moved.FirstPath = first
		fails(t, moved.Check(ctx), "stayed with "+site.Owner)
		wantCreate(t, moved, stateText("ours", 1), forgestate.Created)
		must(t, moved.Check(ctx))
	})
	t.Run("an older Gitea", func(t *testing.T) {
		if server.HasRegistry(t) {
			t.Skip("this one has a registry")
		}
		old := state(repo, "web")
		old.URL = server.URL()
		fails(t, old.Check(ctx), "needs version 1.26")
	})
}
