package signin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/testbed/oauth"
)

const (
	publicURL  = "https://planwarden.example.com/pw"
	adminToken = "CANARY-admin-token"
	// The repositories that the user reads, only sees, and does not see.
	readable, guestOf, hidden = 1, 2, 3
)

// stage is an Authenticator whose forge is called "forge", and whose clock the test moves.
type stage struct {
	*Authenticator
	t     *testing.T
	cfg   *config.Server
	forge *oauth.Server
	later time.Duration
}

// noSignOuts is a store in which nobody has signed out.
type noSignOuts struct{ Sessions }

func (noSignOuts) SignedOut(context.Context, record.Session) (bool, error) { return false, nil }

var noLog = slog.New(slog.DiscardHandler)

func newStage(t *testing.T, kind string) *stage {
	s := &stage{t: t, forge: oauth.New(t, kind, publicURL+"/login/forge/callback")}
	s.forge.SignIn(oauth.User{Login: "author", Reads: []int64{readable}, Guest: []int64{guestOf}})
	s.cfg = &config.Server{PublicURL: publicURL, AdminToken: adminToken, Forges: map[string]config.Forge{
		"forge": {
			Kind: kind, URL: s.forge.URL,
			OAuth: &config.OAuth{ClientID: oauth.ClientID, ClientSecret: oauth.ClientSecret},
		},
	}}
	s.restart("k")
	return s
}

// restart stands for another replica too.
func (s *stage) restart(key string) {
	box, err := seal.New(strings.Repeat(key, seal.MinSecretLength))
	if err != nil {
		s.t.Fatal(err)
	}
	s.Authenticator = New(Options{
		Config: s.cfg, Box: box, Client: http.DefaultClient, Sessions: noSignOuts{}, Log: noLog,
	})
	s.now = func() time.Time { return time.Now().Add(s.later) }
}

func withCookies(address string, from *httptest.ResponseRecorder) *http.Request {
	r := httptest.NewRequest(http.MethodGet, address, nil)
	for _, line := range from.Header().Values("Set-Cookie") {
		if cookie, err := http.ParseSetCookie(line); err == nil {
			r.AddCookie(cookie)
		}
	}
	return r
}

// callback goes to the forge, and returns the request with which the browser comes back.
func (s *stage) callback() *http.Request {
	begun := httptest.NewRecorder()
	address, _ := s.Begin(begun, "forge", "/runs")
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
	answer, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusFound {
		s.t.Fatalf("the forge refused %s: %v", address, err)
	}
	return withCookies(answer.Header.Get("Location"), begun)
}

func (s *stage) signIn() *httptest.ResponseRecorder {
	finished := httptest.NewRecorder()
	if next, err := s.Finish(finished, s.callback(), "forge"); err != nil || next != "/runs" {
		s.t.Fatalf("signing in gives %q, %v", next, err)
	}
	return finished
}

func (s *stage) wantReads(v Visitor, id int64, want bool) {
	s.t.Helper()
	if got, err := v.Reads(s.t.Context(), "forge", id); got != want || err != nil {
		s.t.Errorf("repository %d: got %v, %v, want %v", id, got, err, want)
	}
}

func TestAUserReadsWhatTheirForgeSaysNow(t *testing.T) {
	for _, kind := range []string{config.GitLab, config.GitHub, config.Gitea} {
		t.Run(kind, func(t *testing.T) {
			s := newStage(t, kind)
			finished := s.signIn()
			cookie := finished.Header().Values("Set-Cookie")[1]
			if !strings.HasSuffix(cookie, "; Path=/pw; Max-Age=43200; HttpOnly; Secure; SameSite=Lax") ||
				strings.Contains(cookie, "CANARY") {
				t.Errorf("the cookie is %s", cookie)
			}
			s.restart("k")
			v, err := s.Session(withCookies("/", finished))
			if err != nil || v.Login != "author" || v.Admin() {
				t.Fatalf("got %+v, %v", v, err)
			}
			for id, want := range map[int64]bool{readable: true, guestOf: false, hidden: false, 0: false} {
				s.wantReads(v, id, want)
			}
			if yes, _ := v.Reads(t.Context(), "another", readable); yes {
				t.Error("the same ID on another forge is readable")
			}

			calls := s.forge.Calls()
			s.forge.Withdraw()
			if s.wantReads(v, readable, true); s.forge.Calls() != calls {
				t.Error("the forge is asked again at once")
			}
			s.later += answerLife
			s.wantReads(v, readable, false)

			s.forge.Revoke()
			s.later += answerLife
			if _, err := s.Session(withCookies("/", finished)); !errors.Is(err, ErrNotSignedIn) {
				t.Errorf("with a revoked token: %v", err)
			}
		})
	}
}

func TestAnythingButAClearAnswerIsAnErrorAndIsNotRemembered(t *testing.T) {
	s := newStage(t, config.GitHub)
	v, _ := s.Session(withCookies("/", s.signIn()))
	for name, fault := range map[string]http.HandlerFunc{
		"an outage":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"a login page": func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") },
		"an object":    func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"message":"no"}`) },
		"a redirect":   func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) },
		"a rate limit": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.WriteHeader(http.StatusForbidden)
		},
	} {
		s.forge.Fail(fault)
		if yes, err := v.Reads(t.Context(), "forge", readable); yes || err == nil {
			t.Errorf("%s gives %v, %v", name, yes, err)
		}
	}
	s.forge.Fail(nil)
	s.wantReads(v, readable, true)
}

func TestWhatEndsASession(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*stage)
		user, admin error
	}{
		"the forge's token runs out": {func(s *stage) { s.later = time.Hour }, ExpiredError{"forge"}, nil},
		"half a day passes": {func(s *stage) { s.later = sessionLife + time.Second }, ErrNotSignedIn,
			ErrNotSignedIn},
		"a new secret_key": {func(s *stage) { s.restart("n") }, ErrNotSignedIn, ErrNotSignedIn},
		"a new admin_token": {func(s *stage) {
			s.cfg.AdminToken += "2"
			s.restart("k")
		}, nil, ErrNotSignedIn},
		"no admin_token": {func(s *stage) {
			s.cfg.AdminToken = ""
			s.restart("k")
		}, nil, ErrNotSignedIn},
		"no oauth": {func(s *stage) {
			clear(s.cfg.Forges)
			s.restart("k")
		}, ErrNotSignedIn, nil},
	} {
		s, admin := newStage(t, config.GitLab), httptest.NewRecorder()
		if err := s.SignInWithToken(admin, httptest.NewRequest(http.MethodPost, "/login", nil),
			adminToken); err != nil {
			t.Fatal(err)
		}
		user := s.signIn()
		c.change(s)
		for who, want := range map[*httptest.ResponseRecorder]error{user: c.user, admin: c.admin} {
			if _, err := s.Session(withCookies("/", who)); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
	}
}

func TestACallbackCountsOnlyForTheBrowserThatBeganIt(t *testing.T) {
	s := newStage(t, config.GitHub)
	finish := func(r *http.Request) error {
		w := httptest.NewRecorder()
		_, err := s.Finish(w, r, "forge")
		if _, nobody := s.Session(withCookies("/", w)); err != nil && nobody == nil {
			t.Errorf("a session began in spite of: %v", err)
		}
		return err
	}
	mine, theirs := s.callback(), s.callback()
	ownState := mine.URL.Query().Get("state")
	if mine.URL = theirs.URL; !errors.Is(finish(mine), ErrStale) {
		t.Error("another browser's state is taken")
	}
	mine.URL.RawQuery = "code=" + theirs.URL.Query().Get("code") + "&state=" + ownState
	if err := finish(mine); err == nil || !strings.Contains(err.Error(), "bad_verification_code") ||
		strings.Contains(err.Error(), "CANARY") {
		t.Errorf("another browser's code gives: %v", err)
	}
	late := s.callback()
	if s.later = attemptLife + time.Second; !errors.Is(finish(late), ErrStale) {
		t.Error("a late callback is taken")
	}

	// It has no forge's token and no basis, but is sealed with the same key.
	swapped := httptest.NewRequest(http.MethodGet, "/", nil)
	swapped.AddCookie(&http.Cookie{Name: sessionCookie, Value: s.callback().Cookies()[0].Value})
	if _, err := s.Session(swapped); !errors.Is(err, ErrNotSignedIn) {
		t.Errorf("an attempt's cookie passes for a session: %v", err)
	}
}

func TestGitHubsAPIAddress(t *testing.T) {
	for site, want := range map[string]string{
		"https://github.com": "https://api.github.com", "https://acme.ghe.com": "https://api.acme.ghe.com",
		"https://git.example.com": "https://git.example.com/api/v3",
	} {
		if got := githubAPI(site); got != want {
			t.Errorf("%s: got %s, want %s", site, got, want)
		}
	}
}

func TestTheHostsTokenIsTakenFromThisHostOnly(t *testing.T) {
	t.Parallel()
	auth := New(Options{Config: &config.Server{}, HostToken: "host", Log: noLog})
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey,
		&net.TCPAddr{IP: net.ParseIP("192.0.2.1"), Port: 4141})
	for peer, want := range map[string]bool{
		"127.0.0.1:9": true, "[::1]:9": true, "192.0.2.1:9": true, "192.0.2.2:9": false, "": false,
	} {
		r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		r.RemoteAddr = peer
		r.Header.Set("Authorization", "Bearer host")
		if v, _ := auth.FromToken(r); v.Admin() != want {
			t.Errorf("from %q it is taken: %v", peer, v.Admin())
		}
		if v, _ := auth.FromBrowser(r); v.Admin() {
			t.Errorf("from %q it opens a page", peer)
		}
	}
}

func TestWrongTokensCountByAddressAndForAMinute(t *testing.T) {
	s := newStage(t, config.GitLab)
	try := func(peer string) error {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr = peer
		r.Header.Set("Authorization", "Bearer wrong")
		_, err := s.FromToken(r)
		return err
	}
	for port := range MaxTries {
		if err := try(fmt.Sprint("192.0.2.1:", 1000+port)); !errors.Is(err, ErrNotSignedIn) {
			t.Fatalf("try %d gives %v", port, err)
		}
	}
	if own, other := try("192.0.2.1:9"), try("192.0.2.2:9"); !errors.Is(own, ErrTooManyTries) ||
		!errors.Is(other, ErrNotSignedIn) {
		t.Errorf("the next try gives %v, and another address's %v", own, other)
	}
	s.later = tryWindow
	if err := try("192.0.2.1:9"); !errors.Is(err, ErrNotSignedIn) {
		t.Errorf("a minute later it gives %v", err)
	}
}
