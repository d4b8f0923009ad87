// Package oauth fakes a forge's OAuth provider, and the part of its API that
// tells a user's token what it may read.
package oauth

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"
)

// The one application that the forge knows.
const (
	ClientID     = "planwarden-client"
	ClientSecret = "CANARY-client-secret"
)

// User is the user who is signed in to the forge.
type User struct {
	Login string
	// Reads lists the repositories whose merge requests the user may read. Guest lists those that the user can only
	// see.
	Reads, Guest []int64
	// Declines is true if the user refuses to authorize the application.
	Declines bool
}

// Server is a GitLab, a GitHub Enterprise Server or a Gitea.
type Server struct {
	URL string

	kind     string
	mu       sync.Mutex
	callback string
	user     *User
	grants   map[string]grant
	tokens   map[string]*User
	fault    http.HandlerFunc
	calls    int
}

type grant struct {
	user      *User
	challenge string
	// scoped is false for a token that cannot see private repositories.
	scoped bool
}

// New starts a forge of a kind, whose application has a redirect address.
func New(t testing.TB, kind, callback string) *Server {
	s := &Server{kind: kind, callback: callback, grants: map[string]grant{}, tokens: map[string]*User{}}
	mux := http.NewServeMux()
	switch kind {
	case "gitlab":
		mux.HandleFunc("GET /oauth/authorize", s.authorize)
		mux.HandleFunc("POST /oauth/token", s.exchange)
		mux.HandleFunc("GET /api/v4/user", s.api(self("username")))
		mux.HandleFunc("GET /api/v4/projects/{id}/merge_requests", s.api(s.repo(requests)))
	case "github":
		mux.HandleFunc("GET /api/v3/user", s.api(self("login")))
		mux.HandleFunc("GET /api/v3/repositories/{id}/pulls", s.api(s.repo(requests)))
	default:
		mux.HandleFunc("GET /api/v1/user", s.api(self("login")))
		mux.HandleFunc("GET /api/v1/repositories/{id}", s.api(s.repo(repository)))
		mux.HandleFunc("GET /api/v1/repos/owner/{id}/pulls", s.api(s.repo(requests)))
	}
	if kind != "gitlab" {
		mux.HandleFunc("GET /login/oauth/authorize", s.authorize)
		mux.HandleFunc("POST /login/oauth/access_token", s.exchange)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// SignIn sets the user who answers the following authorization requests.
func (s *Server) SignIn(user User) { s.change(func() { s.user = &user }) }

// Withdraw removes the signed-in user's read access to all repositories.
func (s *Server) Withdraw() { s.change(func() { s.user.Reads = nil }) }

// Revoke ends all tokens.
func (s *Server) Revoke() { s.change(func() { clear(s.tokens) }) }

// Fail makes a handler answer every call about a repository. With nil, the calls are answered as usual again.
func (s *Server) Fail(fault http.HandlerFunc) { s.change(func() { s.fault = fault }) }

// Calls counts the requests to the API.
func (s *Server) Calls() (n int) {
	s.change(func() { n = s.calls })
	return n
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	q := r.URL.Query()
	if q.Get("client_id") != ClientID || q.Get("redirect_uri") != s.callback || q.Get("response_type") != "code" ||
		q.Get("code_challenge_method") != "S256" {
		http.Error(w, "invalid_request", http.StatusBadRequest)
		return
	}
	back := url.Values{"state": {q.Get("state")}, "error": {"access_denied"}}
	if !s.user.Declines {
		code := rand.Text()
		needed := map[string]string{"gitlab": "read_api", "github": "repo", "gitea": "read:repository"}[s.kind]
		s.grants[code] = grant{s.user, q.Get("code_challenge"), slices.Contains(strings.Fields(q.Get("scope")), needed)}
		back = url.Values{"state": {q.Get("state")}, "code": {code}}
	}
	http.Redirect(w, r, s.callback+"?"+back.Encode(), http.StatusFound)
}

func (s *Server) exchange(w http.ResponseWriter, r *http.Request) {
	g, known := s.grants[r.PostFormValue("code")]
	delete(s.grants, r.PostFormValue("code"))
	ok := known && r.PostFormValue("client_secret") == ClientSecret && r.PostFormValue("redirect_uri") == s.callback &&
		oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) == g.challenge
	token := "CANARY-token-" + rand.Text()
	if ok {
		s.tokens[token] = g.user
		if !g.scoped {
			s.tokens[token] = &User{Login: g.user.Login}
		}
	}
	switch {
	case s.kind == "github":
		// GitHub answers with a form, and with 200 even when it refuses. An OAuth app's token has no end.
		answer := url.Values{"error": {"bad_verification_code"}}
		if ok {
			answer = url.Values{"access_token": {token}, "token_type": {"bearer"}}
		}
		w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
		_, _ = fmt.Fprint(w, answer.Encode())
	case ok:
		reply(w, http.StatusOK, map[string]any{"access_token": token, "token_type": "bearer", "expires_in": 3600})
	default:
		reply(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
	}
}

type handler func(http.ResponseWriter, *http.Request, *User)

func (s *Server) api(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.calls++
		if user := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; user != nil {
			handle(w, r, user)
		} else {
			reply(w, http.StatusUnauthorized, map[string]any{"message": "401 Unauthorized"})
		}
	}
}

func self(field string) handler {
	return func(w http.ResponseWriter, _ *http.Request, user *User) {
		reply(w, http.StatusOK, map[string]any{"id": 7, field: user.Login})
	}
}

func (s *Server) repo(handle func(w http.ResponseWriter, id int64, guest bool)) handler {
	return func(w http.ResponseWriter, r *http.Request, user *User) {
		switch id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64); {
		case s.fault != nil:
			s.fault(w, r)
		case slices.Contains(user.Reads, id) || slices.Contains(user.Guest, id):
			handle(w, id, slices.Contains(user.Guest, id))
		default:
			reply(w, http.StatusNotFound, map[string]any{"message": "404 Not Found"})
		}
	}
}

func repository(w http.ResponseWriter, id int64, _ bool) {
	reply(w, http.StatusOK, map[string]any{"id": id, "full_name": fmt.Sprint("owner/", id)})
}

func requests(w http.ResponseWriter, _ int64, guest bool) {
	if guest {
		reply(w, http.StatusForbidden, map[string]any{"message": "403 Forbidden"})
	} else {
		reply(w, http.StatusOK, []any{})
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
