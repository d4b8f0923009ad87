// Package gitea runs a real Gitea on loopback, for tests and the demo. Parallel
// tests can share one server, each with its own repository.
package gitea

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Admin is the site's administrator, who owns every repository and plays the CI system.
const Admin = testbed.Admin

const organization = "infra"

// Server is a running Gitea with the accounts of package testbed.
type Server struct {
	process  *process
	password string
	tokens   map[string]string
	repos    atomic.Int64
}

var _ testbed.Forge = (*Server)(nil)

// New starts a Gitea that lasts as long as the test.
func New(t testing.TB) *Server {
	t.Helper()
	testbed.Tool(t, "gitea")
	s, err := Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}

// Start starts an empty Gitea on a free port. It runs until Stop is called or this process ends. Its files go into a
// new folder in dir. Gitea refuses to run as root, so under root it runs as the user "nobody". If that user cannot
// enter dir, the files go into the temporary folder.
func Start(dir string) (*Server, error) {
	p, err := newProcess(dir)
	if err != nil {
		return nil, fmt.Errorf("prepare Gitea: %w", err)
	}
	s := &Server{process: p, password: strings.ToLower(rand.Text()[:12]), tokens: map[string]string{}}
	if err := s.start(); err != nil {
		s.Stop()
		return nil, fmt.Errorf("start Gitea: %w", err)
	}
	return s, nil
}

func (s *Server) start() error {
	if err := s.process.serve(); err != nil {
		return err
	}
	err := s.process.run("admin", "user", "create", "--admin", "--username", Admin, "--password", s.password,
		"--email", Admin+"@example.test", "--must-change-password=false")
	if err != nil {
		return err
	}
	if err := s.addToken(Admin, "all"); err != nil {
		return err
	}
	for user := range access {
		if err := s.addUser(user); err != nil {
			return err
		}
	}
	if err := s.call(Admin, http.MethodPost, "/orgs", object{"username": organization}, nil); err != nil {
		return err
	}
	return s.addGroup()
}

// addGroup makes a team that has no repository, and so grants nothing.
func (s *Server) addGroup() error {
	var team struct{ ID int64 }
	err := s.call(Admin, http.MethodPost, "/orgs/"+organization+"/teams", object{
		"name": strings.TrimPrefix(testbed.Group, organization+"/"), "permission": "read",
		"units_map": object{"repo.code": "read"},
	}, &team)
	for _, user := range []string{testbed.Operator, testbed.Bot} {
		if err == nil {
			err = s.call(Admin, http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, user), nil, nil)
		}
	}
	return err
}

// access is what each account may do in each repository.
var access = map[string]string{
	testbed.Bot:      "write",
	testbed.Author:   "write",
	testbed.Reviewer: "write",
	testbed.Operator: "write",
	testbed.Reader:   "read",
	testbed.Outsider: "read",
}

func (s *Server) addUser(user string) error {
	err := s.call(Admin, http.MethodPost, "/admin/users", object{
		"username": user, "email": user + "@example.test", "password": s.password, "must_change_password": false,
	}, nil)
	if err != nil {
		return err
	}
	if user == testbed.Bot {
		return s.addToken(user, "write:repository", "write:issue", "read:user", "read:organization")
	}
	return s.addToken(user, "all")
}

func (s *Server) addToken(user string, scopes ...string) (err error) {
	s.tokens[user], err = s.NewToken(user, scopes...)
	return err
}

// NewToken makes another token for an account.
func (s *Server) NewToken(user string, scopes ...string) (string, error) {
	request, err := s.newRequest(http.MethodPost, "/users/"+user+"/tokens",
		object{"name": rand.Text(), "scopes": scopes})
	if err != nil {
		return "", err
	}
	request.SetBasicAuth(user, s.password)
	var token struct{ SHA1 string }
	if err := send(request, &token); err != nil {
		return "", err
	}
	if token.SHA1 == "" {
		return "", errors.New("no token came back for " + user)
	}
	return token.SHA1, nil
}

// Stop ends Gitea and removes its files. Calling it again does nothing.
func (s *Server) Stop() { s.process.stop() }

// Kind returns "gitea".
func (s *Server) Kind() string { return "gitea" }

// URL returns the site's address, without a final slash.
func (s *Server) URL() string { return s.process.url }

// Token returns an account's API token. The bot's has only the scopes that planwarden needs.
func (s *Server) Token(user string) string { return s.tokens[user] }

// Password returns the password of every account. Each server has its own.
func (s *Server) Password() string { return s.password }
