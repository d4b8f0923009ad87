package sample

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/freezes"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/sessions"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed/oauth"
	"github.com/planwarden/planwarden/internal/web"
	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/internal/web/overview"
	"github.com/planwarden/planwarden/internal/web/signin"
)

// The tokens that a site takes.
const (
	AdminToken = "CANARY-admin-token"
	HostToken  = "CANARY-host-token"
)

// Setup is how a site differs from the usual one.
type Setup struct {
	// Path is the path in public_url.
	Path string
	// Empty leaves the store empty. Closed configures no way to sign in, so only HostToken works.
	Empty, Closed bool
	Warden        Warden
	Repos         []config.Repo
	Faults        []config.Fault
	// Serves is the match of the last entry under repos, "**" by default.
	Serves string
	// Log, unless nil, gets the site's log.
	Log io.Writer
	// ReplicaOf, unless nil, is the site whose store this one shares.
	ReplicaOf *Site
}

// Warden is the part of api.Warden that a test stands in for.
type Warden interface {
	Release(ctx context.Context, ref record.Ref, actor string) error
	CheckDrift(ctx context.Context, glob string) ([]drift.Checked, error)
}

// warden adds the real freezes.
type warden struct {
	Warden
	service *lifecycle.Service
}

func (w warden) SetFreeze(ctx context.Context, f record.Freeze) error {
	return freezes.Set(ctx, w.service, f)
}

func (w warden) LiftFreeze(ctx context.Context, f record.Freeze) error {
	return freezes.Lift(ctx, w.service, f)
}

// Site is a dashboard and its API, whose forge "gitlab" is a fake.
type Site struct {
	URL    string
	Store  store.Store
	Forge  *oauth.Server
	Router *gin.Engine
	t      testing.TB
}

var quietGin = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// New starts a site.
func New(t testing.TB, setup Setup) *Site {
	t.Helper()
	quietGin()
	server := httptest.NewUnstartedServer(nil)
	s := &Site{t: t, URL: "http://" + server.Listener.Addr().String() + setup.Path, Router: gin.New()}
	s.Forge = oauth.New(t, "gitlab", s.URL+"/login/gitlab/callback")
	if setup.ReplicaOf != nil {
		s.Store = setup.ReplicaOf.Store
	} else {
		opened, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "store"))
		s.must(err)
		s.Store = opened
		t.Cleanup(func() { _ = opened.Close() })
	}
	t.Cleanup(server.Close)
	if !setup.Empty {
		s.Update(func(tx *record.Tx) { day{t, tx, time.Now()}.write() })
	}
	box, err := seal.New(strings.Repeat("k", seal.MinSecretLength))
	s.must(err)
	gitlab := config.Forge{Kind: config.GitLab, URL: s.Forge.URL}
	repos := append(setup.Repos, config.Repo{Match: cmp.Or(setup.Serves, "**"), Approvals: 1})
	cfg := &config.Server{PublicURL: s.URL, Repos: repos, Faults: setup.Faults}
	cfg.Agents = map[string]config.AgentAccess{}
	for _, repo := range setup.Repos {
		if repo.Agent != "" {
			cfg.Agents[repo.Agent] = config.AgentAccess{}
		}
	}
	service := lifecycle.Offline(s.Store, cfg, time.Now)
	log := slog.New(slog.NewTextHandler(cmp.Or(setup.Log, t.Output()), nil))
	door := signin.Options{
		Config: cfg, Box: box, Client: http.DefaultClient, HostToken: HostToken,
		Sessions: sessions.Register{Service: service}, Log: log,
	}
	if !setup.Closed {
		cfg.AdminToken = AdminToken
		door.HostToken = ""
		gitlab.OAuth = &config.OAuth{ClientID: oauth.ClientID, ClientSecret: oauth.ClientSecret}
	}
	cfg.Forges = map[string]config.Forge{"gitlab": gitlab}
	server.Config.Handler = web.Mount(s.Router, api.Options{
		Source: overview.Source{Store: s.Store, Config: cfg, Dialects: map[string]forge.Dialect{"gitlab": dialect}},
		Auth:   signin.New(door), Warden: warden{setup.Warden, service},
		Secrets: redact.New(cfg.Secrets()...), Log: log,
	})
	server.Start()
	return s
}

func (s *Site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Update changes the store.
func (s *Site) Update(change func(*record.Tx)) {
	s.t.Helper()
	_, err := record.Update(s.t.Context(), s.Store, func(tx *record.Tx) error {
		change(tx)
		return nil
	})
	s.must(err)
}

// Visitor is a client that keeps cookies and follows redirects.
type Visitor struct {
	// Header is sent with each request.
	Header http.Header
	Client *http.Client
	site   *Site
}

// Answer is the final response, after any redirects.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	// Request is the one that was answered.
	Request *http.Request
}

// Stranger returns a visitor who has not signed in.
func (s *Site) Stranger() *Visitor {
	jar, err := cookiejar.New(nil)
	s.must(err)
	return &Visitor{Header: http.Header{}, Client: &http.Client{Jar: jar}, site: s}
}

// Script returns a visitor who sends a bearer token.
func (s *Site) Script(token string) *Visitor {
	v := s.Stranger()
	v.Header.Set("Authorization", "Bearer "+token)
	return v
}

// Admin returns a visitor who has signed in with the admin token.
func (s *Site) Admin() *Visitor {
	v := s.Stranger()
	v.Do(http.MethodPost, "/login", "token="+AdminToken)
	return v
}

// User returns a visitor who has signed in through the forge, and may read some repositories there.
func (s *Site) User(reads ...forge.Repo) *Visitor {
	user := oauth.User{Login: "oncall"}
	for _, repo := range reads {
		user.Reads = append(user.Reads, repo.ID)
	}
	s.Forge.SignIn(user)
	v := s.Stranger()
	v.Get("/login/gitlab")
	return v
}

// Get asks for a path below the site's.
func (v *Visitor) Get(path string) Answer {
	v.site.t.Helper()
	return v.Do(http.MethodGet, path, "")
}

// Do sends a body that is JSON or a form.
func (v *Visitor) Do(method, path, body string) Answer {
	v.site.t.Helper()
	request, err := http.NewRequestWithContext(v.site.t.Context(), method, v.site.URL+path, strings.NewReader(body))
	v.site.must(err)
	request.Header = v.Header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := v.Client.Do(request)
	v.site.must(err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	v.site.must(err)
	return Answer{Status: response.StatusCode, Header: response.Header, Body: string(text), Request: response.Request}
}
