package gitea

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// StateSite is a Gitea with a state registry, and a private organization that owns its new repositories.
type StateSite struct {
	*Server
	// Owner is the organization's name.
	Owner string
	// StateToken can write the organization's states, and StateReadToken can read them. Both have minimal scopes.
	StateToken, StateReadToken string

	t   testing.TB
	url string
}

// WithStates returns a site with a state registry. For a Gitea older than 1.26, it puts a fake registry in front.
func (s *Server) WithStates(t testing.TB) *StateSite {
	t.Helper()
	site := &StateSite{Server: s, t: t, url: s.URL()}
	if !s.HasRegistry(t) {
		front := httptest.NewServer(newRegistry(s))
		t.Cleanup(front.Close)
		site.url = front.URL
	}
	var err error
	site.StateToken, err = s.NewToken(testbed.Operator, "write:package", "read:repository")
	site.must(err)
	site.StateReadToken, err = s.NewToken(testbed.Operator, "read:package", "read:repository")
	site.must(err)
	site.Owner = site.NewOwner("private")
	return site
}

// HasRegistry reports whether this Gitea itself can keep states.
func (s *Server) HasRegistry(t testing.TB) bool {
	t.Helper()
	var site struct{ Version string }
	var major, minor int
	err := s.call(Admin, http.MethodGet, "/version", nil, &site)
	if err == nil {
		_, err = fmt.Sscanf(site.Version, "%d.%d", &major, &minor)
	}
	if err != nil {
		t.Fatalf("gitea: %v", err)
	}
	return major > 1 || minor >= 26
}

// URL returns the address that has the registry.
func (s *StateSite) URL() string { return s.url }

// NewOwner makes an organization, in which the operator may write packages, and returns its name.
func (s *StateSite) NewOwner(visibility string) string {
	s.t.Helper()
	name := "owner-" + strings.ToLower(rand.Text()[:8])
	s.must(s.call(Admin, http.MethodPost, "/orgs", object{"username": name, "visibility": visibility}, nil))
	var team struct{ ID int64 }
	s.must(s.call(Admin, http.MethodPost, "/orgs/"+name+"/teams", object{
		"name": "states", "permission": "read", "units_map": object{"repo.packages": "write"},
	}, &team))
	s.must(s.call(Admin, http.MethodPut, fmt.Sprintf("/teams/%d/members/%s", team.ID, testbed.Operator), nil, nil))
	return name
}

// NewRepo makes a private repository of Owner.
func (s *StateSite) NewRepo(t testbed.T, files testbed.Files) testbed.Repo {
	t.Helper()
	return s.newRepo(t, s.Owner, object{"name": fmt.Sprintf("repo-%d", s.repos.Add(1)), "private": true}, files)
}

// Link links a state's package to a repository, as a person does in the package's settings.
func (s *StateSite) Link(repo, name string) {
	s.t.Helper()
	owner, repo, _ := strings.Cut(repo, "/")
	address := fmt.Sprintf("%s/api/v1/packages/%s/terraform/%s/-/link/%s", s.url, owner, name, repo)
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, address, nil)
	s.must(err)
	request.SetBasicAuth(Admin, s.Token(Admin))
	s.must(send(request, nil))
}

// Transfer gives a repository to another owner, and returns its new path.
func (s *StateSite) Transfer(repo, owner string) string {
	s.t.Helper()
	var moved struct {
		Path string `json:"full_name"`
	}
	s.must(s.call(Admin, http.MethodPost, "/repos/"+repo+"/transfer", object{"new_owner": owner}, &moved))
	// Gitea drops the collaborators who are members of the new owner.
	s.must(s.call(Admin, http.MethodPut, "/repos/"+moved.Path+"/collaborators/"+testbed.Operator, object{}, nil))
	return moved.Path
}

func (s *StateSite) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("gitea: %v", err)
	}
}
