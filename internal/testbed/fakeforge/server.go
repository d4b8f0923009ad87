// Package fakeforge is the code that the fakes of GitLab and GitHub share: accounts, real git repositories, merge
// requests and their comments, webhooks, and faults to inject. Each fake adds its own API, and a Flavor for the
// behaviour that differs. In this package, "request" means a merge request or a pull request.
package fakeforge

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Role is an account's access level, which is the same in every repository.
type Role int

// The roles. Every account may read and comment; a Stranger does so without being a member.
const (
	Stranger Role = iota
	Reader
	Writer
	Maintainer
)

// Admin is the account that makes repositories and plays the CI system.
const Admin = testbed.Admin

// User is an account.
type User struct {
	ID    int64
	Login string
	Role  Role
	token string
}

// InGroup reports whether the account is a member of testbed.Group.
func (u *User) InGroup() bool { return u.Login == testbed.Operator || u.Login == testbed.Bot }

// Grant is the access that a token from NewToken gives.
type Grant struct {
	User *User
	// Reaches tells which repositories the token may use.
	Reaches func(*Repo) bool
	Expires time.Time
}

// Protocol holds the conventions that apply to every call of a forge's API.
type Protocol struct {
	// TokenPrefix starts each token.
	TokenPrefix string
	// Token finds the token of an API call.
	Token func(http.Header) string
	// ErrorBody is the JSON that goes with a refusal.
	ErrorBody func(*Refusal) Object
	// Limited is the answer of a rate limit.
	Limited Refusal
	// Exhausted is the answer when the quota of SetQuota is used up. SetUsageHeaders sets the headers of that quota.
	Exhausted       Refusal
	SetUsageHeaders func(http.Header, Usage)
	// Conditional gives each read an ETag, and answers 304 to a call that names the current one.
	Conditional bool
	// Accounts are the accounts that only this forge has.
	Accounts []User
	// Description is the file with the forge's OpenAPI description, whose paths lack Prefix.
	Description, Prefix string
}

// Server is a forge on loopback. Its Faults apply to all its repositories.
type Server struct {
	Faults

	// SiteHook, once set, gets the deliveries of every repository.
	SiteHook atomic.Pointer[Hook]

	t        testing.TB
	protocol Protocol
	http     *httptest.Server
	mux      *http.ServeMux
	git      string
	dir      string
	users    []*User
	ids      atomic.Int64
	charged  atomic.Int64
	quota    quota

	running    context.Context
	deliveries sync.WaitGroup

	mu       sync.Mutex
	repos    []*Repo
	grants   map[string]Grant
	expiries map[string]time.Time
	clock    time.Time
}

// NewServer starts a server that lasts as long as the test.
func NewServer(t testing.TB, protocol Protocol) *Server {
	t.Helper()
	s := &Server{
		t: t, grants: map[string]Grant{}, protocol: protocol, mux: http.NewServeMux(), git: testbed.Tool(t, "git"),
		dir: t.TempDir(),
	}
	// IDs start above all request numbers, so that a client that confuses the two fails.
	s.ids.Store(1000)
	for _, user := range append([]User{
		{Login: Admin, Role: Maintainer},
		{Login: testbed.Bot, Role: Writer},
		{Login: testbed.Author, Role: Writer},
		{Login: testbed.Reviewer, Role: Writer},
		{Login: testbed.Operator, Role: Writer},
		{Login: testbed.Reader, Role: Reader},
		{Login: testbed.Outsider, Role: Stranger},
	}, protocol.Accounts...) {
		user.ID, user.token = s.NextID(), protocol.TokenPrefix+rand.Text()
		s.users = append(s.users, &user)
	}
	s.mux.HandleFunc("/", s.serveGit)
	s.Handle("/api/", func(*Call) (any, error) { return nil, ErrNotFound })
	s.http = httptest.NewServer(s.mux)

	running, stop := context.WithCancel(context.Background())
	s.running = running
	t.Cleanup(func() {
		s.http.Close()
		stop()
		s.deliveries.Wait()
	})
	return s
}

// Charged returns how many API calls would count against GitHub's hourly limit: all except those answered with 304.
func (s *Server) Charged() int64 { return s.charged.Load() }

// Client returns a client that calls the server without a network, so that both can run on a virtual clock.
func (s *Server) Client() *http.Client { return &http.Client{Transport: direct{s.mux}} }

type direct struct{ http.Handler }

func (d direct) RoundTrip(request *http.Request) (*http.Response, error) {
	received := httptest.NewRequestWithContext(request.Context(), request.Method,
		request.URL.RequestURI(), request.Body)
	received.Header = request.Header
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, received)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

// URL returns the site's address, without a final slash.
func (s *Server) URL() string { return s.http.URL }

// Token returns an account's API token, or "" for an unknown account.
func (s *Server) Token(login string) string {
	if user := s.User(login); user != nil {
		return user.token
	}
	return ""
}

// SetTokenExpiry sets the expiry that the API reports for an account's token. The token goes on working.
func (s *Server) SetTokenExpiry(login string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiries == nil {
		s.expiries = map[string]time.Time{}
	}
	s.expiries[login] = at.UTC()
}

// TokenExpiry returns what SetTokenExpiry set, or the zero time.
func (s *Server) TokenExpiry(user *User) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.expiries[user.Login]
}

// User finds an account by login, or returns nil.
func (s *Server) User(login string) *User {
	return Find(s.users, func(u *User) bool { return u.Login == login })
}

// Users lists the accounts.
func (s *Server) Users() []*User { return slices.Clone(s.users) }

// NewToken returns a new token with a grant. The token is long, like the tokens of GitHub Apps.
func (s *Server) NewToken(prefix string, grant Grant) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := prefix + rand.Text() + "." + rand.Text()
	s.grants[token] = grant
	return token
}

// RevokeTokens revokes every token that NewToken has returned.
func (s *Server) RevokeTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.grants)
}

// authenticate returns a token's account, or nil, and whether the token may use repo. repo may be nil.
func (s *Server) authenticate(token string, repo *Repo) (user *User, reaches bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if grant, ok := s.grants[token]; ok && time.Now().Before(grant.Expires) {
		return grant.User, repo == nil || grant.Reaches(repo)
	}
	return Find(s.users, func(u *User) bool { return u.token == token }), true
}

// NextID returns an id that nothing on the server has.
func (s *Server) NextID() int64 { return s.ids.Add(1) }

// Now returns the time in whole milliseconds, and never the same one twice.
func (s *Server) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	time.Sleep(min(time.Until(s.clock.Add(time.Millisecond)), time.Millisecond))
	s.clock = time.Now().UTC().Truncate(time.Millisecond)
	return s.clock
}

// Repos lists the repositories, oldest first. Without its lock, only a
// repository's ID, Name and Path may be read.
func (s *Server) Repos() []*Repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repos)
}

// Repo finds a repository by its id or by any path that it has had, or returns nil.
func (s *Server) Repo(name string) *Repo {
	return Find(s.Repos(), func(r *Repo) bool {
		return slices.Contains(*r.paths.Load(), name) || strconv.FormatInt(r.ID, 10) == name
	})
}

// AddRepo makes a repository of a new name with files on main.
func (s *Server) AddRepo(t testbed.T, files testbed.Files, flavor func(*Repo) Flavor) *Driver {
	t.Helper()
	r := &Repo{Server: s, ID: s.NextID(), branches: map[string]string{}, merges: map[[2]string]string{}}
	r.paths.Store(&[]string{fmt.Sprint(Owner, "/repo-", r.ID)})
	r.git = repository{program: s.git, dir: filepath.Join(s.dir, fmt.Sprint(r.ID, ".git"))}
	r.Flavor = flavor(r)
	if err := r.git.init(); err != nil {
		t.Fatalf("%v", err)
	}
	if len(files) == 0 {
		files = testbed.Files{"README.md": "# " + r.Name() + "\n"}
	}
	driver := &Driver{Faults: &r.faults, t: t, repo: r}
	driver.Push(Admin, MainBranch, files)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos = append(s.repos, r)
	return driver
}

// Find returns the first item that matches, or nil.
func Find[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}
