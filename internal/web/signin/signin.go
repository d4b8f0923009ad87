// Package signin authenticates users, and asks their forge which repositories they may read. A session is an encrypted
// cookie, so any instance can open it. The store lists the sessions that were signed out.
package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/seal"
)

// ErrNotSignedIn means that a request has no session, or one that has ended.
var ErrNotSignedIn = errors.New("nobody is signed in")

// ErrStore means that the store did not say whether a session was signed out.
var ErrStore = errors.New("the store could not be read")

// storeTimeout detects within seconds that the store does not answer.
const storeTimeout = 5 * time.Second

// Sessions is the list of sign-outs that all replicas share.
type Sessions interface {
	SignOut(context.Context, record.Session) error
	SignedOut(context.Context, record.Session) (bool, error)
}

// ExpiredError wraps ErrNotSignedIn for a session whose forge token has expired. The forge issues a new token without a
// prompt, as long as the user is signed in there.
type ExpiredError struct{ Forge string }

func (ExpiredError) Error() string { return "the Git host's token has expired" }

func (ExpiredError) Unwrap() error { return ErrNotSignedIn }

// Options are what an Authenticator is made from.
type Options struct {
	Config *config.Server
	Box    *seal.Box
	// Client reaches the forges.
	Client *http.Client
	// HostToken is used if there is no admin_token. It is valid only for the API, and only from this host.
	HostToken string
	Sessions  Sessions
	Log       *slog.Logger
}

// Authenticator signs people in and out.
type Authenticator struct {
	adminToken, hostToken string
	jar                   jar
	providers             map[string]*provider
	now                   func() time.Time
	sessions              Sessions
	tries                 tries
	log                   *slog.Logger
}

// New returns an Authenticator. It makes no network call.
func New(opts Options) *Authenticator {
	auth := &Authenticator{
		adminToken: opts.Config.AdminToken, hostToken: opts.HostToken,
		jar: newJar(opts.Box, opts.Config), providers: map[string]*provider{}, now: time.Now,
		sessions: opts.Sessions, log: opts.Log,
	}
	for name, f := range opts.Config.Forges {
		if f.OAuth != nil {
			auth.providers[name] = newProvider(f, opts.Config.PublicURL+"/login/"+name+"/callback", opts.Client)
		}
	}
	return auth
}

// Forges returns the names of the forges through which users can sign in.
func (auth *Authenticator) Forges() []string { return slices.Sorted(maps.Keys(auth.providers)) }

// TakesToken reports whether there is an admin_token to sign in with.
func (auth *Authenticator) TakesToken() bool { return auth.adminToken != "" }

// Visitor is someone who is signed in. The zero value may read nothing.
type Visitor struct {
	// Forge and Login are empty for the admin token.
	Forge, Login string

	admin bool
	token string
	auth  *Authenticator
}

// Admin reports whether the visitor has the admin token, and so reads everything.
func (v Visitor) Admin() bool { return v.admin }

// Reads asks the visitor's forge whether they may read the merge requests of
// the repository with an ID. After an error, the answer is no.
func (v Visitor) Reads(ctx context.Context, forgeName string, id int64) (bool, error) {
	if v.admin || v.token == "" || forgeName != v.Forge || id == 0 {
		return v.admin, nil
	}
	return v.auth.providers[v.Forge].reads(ctx, v.token, id, v.auth.now())
}

// FromToken authenticates an API call by the admin token or, from this host, by the host token. If the call has
// neither, it returns ErrNotSignedIn or ErrTooManyTries.
func (auth *Authenticator) FromToken(r *http.Request) (Visitor, error) {
	if auth.hasAPIToken(r) {
		return Visitor{admin: true}, nil
	}
	return Visitor{}, auth.refuse(r, bearer(r))
}

// FromTokenOrSession is like FromToken, but also accepts a session cookie.
func (auth *Authenticator) FromTokenOrSession(r *http.Request) (Visitor, error) {
	if auth.hasAPIToken(r) {
		return Visitor{admin: true}, nil
	}
	return auth.withoutToken(r)
}

// FromBrowser authenticates a request for a page, by the admin token or by a session cookie.
func (auth *Authenticator) FromBrowser(r *http.Request) (Visitor, error) {
	if matchesSecret(bearer(r), auth.adminToken) {
		return Visitor{admin: true}, nil
	}
	return auth.withoutToken(r)
}

func (auth *Authenticator) hasAPIToken(r *http.Request) bool {
	token := bearer(r)
	return matchesSecret(token, auth.adminToken) || matchesSecret(token, auth.hostToken) && fromThisHost(r)
}

// withoutToken is Session for a request whose bearer token is absent or wrong.
func (auth *Authenticator) withoutToken(r *http.Request) (Visitor, error) {
	visitor, err := auth.Session(r)
	if err != nil {
		if refusal := auth.refuse(r, bearer(r)); errors.Is(refusal, ErrTooManyTries) {
			return Visitor{}, refusal
		}
		return Visitor{}, err
	}
	if err := auth.countBesideSession(r, bearer(r), visitor); err != nil {
		return Visitor{}, err
	}
	return visitor, nil
}

// Challenge is the WWW-Authenticate header of an answer to ErrNotSignedIn.
const Challenge = `Bearer realm="planwarden"`

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// fromThisHost reports whether a request comes from this host. It is false if a proxy's forwarding header is set.
func fromThisHost(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-IP") != "" {
		return false
	}
	own, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return peer.Addr().IsLoopback() || own != nil && own.AddrPort().Addr().Unmap() == peer.Addr()
}

// Session returns the visitor of a request's cookie. An error other than ErrNotSignedIn
// and ErrStore means that the forge could not be asked whether the session is still valid.
func (auth *Authenticator) Session(r *http.Request) (Visitor, error) {
	s, ok := auth.validCookie(r)
	if !ok {
		return Visitor{}, ErrNotSignedIn
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	signedOut, err := auth.sessions.SignedOut(ctx, s.Session)
	if err != nil {
		return Visitor{}, fmt.Errorf("%w: %w", ErrStore, err)
	}
	if signedOut {
		return Visitor{}, ErrNotSignedIn
	}
	if s.Forge == "" {
		return Visitor{admin: true}, nil
	}
	if !s.TokenEnds.IsZero() && auth.now().After(s.TokenEnds) {
		return Visitor{}, ExpiredError{s.Forge}
	}
	// Check the token for every page, so that a revoked token cannot reveal which repositories exist.
	if err := auth.providers[s.Forge].checkToken(r.Context(), s.Token, auth.now()); err != nil {
		return Visitor{}, err
	}
	return Visitor{Forge: s.Forge, Login: s.Login, token: s.Token, auth: auth}, nil
}

// validCookie returns a request's session, unless it has expired. It refuses a session without an ID, which could not
// be signed out.
func (auth *Authenticator) validCookie(r *http.Request) (session, bool) {
	s, ok := readCookie[session](auth.jar, r, sessionCookie)
	return s, ok && s.ID != "" && !auth.now().After(s.Ends) && s.Basis != "" && s.Basis == auth.basis(s.Forge)
}

// SignInWithToken starts a session if token is the admin_token. Otherwise it returns ErrNotSignedIn or ErrTooManyTries.
func (auth *Authenticator) SignInWithToken(w http.ResponseWriter, r *http.Request, token string) error {
	token = strings.TrimSpace(token)
	if !matchesSecret(token, auth.adminToken) {
		return auth.refuse(r, token)
	}
	auth.startSession(w, session{})
	return nil
}

// SignOut ends a request's session on every replica. After an error the browser keeps its cookie, to try again.
func (auth *Authenticator) SignOut(w http.ResponseWriter, r *http.Request) error {
	if s, ok := auth.validCookie(r); ok {
		ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
		defer cancel()
		if err := auth.sessions.SignOut(ctx, s.Session); err != nil {
			return err
		}
	}
	auth.jar.drop(w, sessionCookie)
	return nil
}

func (auth *Authenticator) startSession(w http.ResponseWriter, s session) {
	s.Session = record.Session{ID: rand.Text(), Ends: auth.now().Add(sessionLife)}
	s.Basis = auth.basis(s.Forge)
	setCookie(auth.jar, w, sessionCookie, s, sessionLife)
}

// basis returns a hash of the settings that a session depends on, or "" if they were removed. A change of those
// settings ends the session.
func (auth *Authenticator) basis(forgeName string) string {
	switch p := auth.providers[forgeName]; {
	case p != nil:
		return digest(p.api + " " + p.oauth.ClientID + " " + p.oauth.ClientSecret)
	case forgeName == "" && auth.adminToken != "":
		return digest(auth.adminToken)
	}
	return ""
}

// matchesSecret compares a text with a secret in constant time. It is always false for an empty secret.
func matchesSecret(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}
