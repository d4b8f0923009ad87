package gitlab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// These are the access levels that GitLab requires for states.
const (
	readsStates  = 30
	writesStates = 40
)

// StateSite is the fake under another address, where it also keeps states.
type StateSite struct {
	*Server
	url    string
	states *httpstate.Server
}

// WithStates adds the routes of GitLab's lib/api/terraform/state.rb.
func (s *Server) WithStates(t testing.TB) *StateSite {
	t.Helper()
	behind, err := url.Parse(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	site := &StateSite{Server: s, states: httpstate.New()}
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(behind))
	routes.HandleFunc("/api/v4/projects/{project}/terraform/state/{name}", site.serveState)
	routes.HandleFunc("/api/v4/projects/{project}/terraform/state/{name}/lock", site.serveState)
	front := httptest.NewServer(routes)
	t.Cleanup(front.Close)
	site.url = front.URL
	return site
}

// URL returns the address that has the states.
func (s *StateSite) URL() string { return s.url }

func (s *StateSite) serveState(w http.ResponseWriter, r *http.Request) {
	role, status := s.role(r)
	switch {
	case status != http.StatusOK:
		w.WriteHeader(status)
		return
	case role < readsStates, role < writesStates && r.Method != http.MethodGet:
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if strings.HasSuffix(r.URL.Path, "/lock") {
		if r.Method == http.MethodPost && !describesLock(r) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Method = map[string]string{http.MethodPost: "LOCK", http.MethodDelete: "UNLOCK"}[r.Method]
	}
	r.URL.Path = "/" + r.PathValue("project") + "/" + r.PathValue("name")
	s.states.ServeHTTP(w, r)
}

// describesLock reports whether a call has all the parameters that GitLab requires of a lock.
func describesLock(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var lock struct{ ID, Operation, Info, Who, Version, Created, Path *string }
	if r.Header.Get("Content-Type") != "application/json" || json.Unmarshal(body, &lock) != nil {
		return false
	}
	required := []*string{lock.ID, lock.Operation, lock.Info, lock.Who, lock.Version, lock.Created, lock.Path}
	return !slices.Contains(required, nil)
}

// role asks the fake for the caller's role in the project.
func (s *StateSite) role(r *http.Request) (level, status int) {
	var found struct {
		ID    int64 `json:"id"`
		Level int   `json:"access_level"`
	}
	status = s.ask(r, "/user", &found)
	if status == http.StatusOK {
		project := url.PathEscape(r.PathValue("project"))
		status = s.ask(r, fmt.Sprintf("/projects/%s/members/all/%d", project, found.ID), &found)
	}
	return found.Level, status
}

// ask reads from the fake with the caller's token.
func (s *StateSite) ask(r *http.Request, path string, into any) (status int) {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, s.Server.URL()+"/api/v4"+path, nil)
	if err != nil {
		return http.StatusBadRequest
	}
	_, token, _ := r.BasicAuth()
	request.Header.Set("Private-Token", token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return http.StatusBadGateway
	}
	defer func() { _ = response.Body.Close() }()
	_ = json.NewDecoder(response.Body).Decode(into) // The status tells of a refusal.
	return response.StatusCode
}
