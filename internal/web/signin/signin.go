// Package signin tells who is asking, and what their forge lets them read.
// A session is a sealed cookie, so any replica can open it. The store lists those that were signed out.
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

// ErrNobody means that a request has no session, or one that has ended.
var ErrNobody = errors.New("nobody is signed in")

// ErrStore means that the store did not say whether a session was signed out.
var ErrStore = errors.New("the store could not be read")

// storeTimeout finds a silent store in seconds.
const storeTimeout = 5 * time.Second

// Sessions is the list of sign-outs that all replicas share.
type Sessions interface {
	SignOut(context.Context, record.Session) error
	SignedOut(context.Context, record.Session) (bool, error)
}

// Lapsed is ErrNobody for a session whose forge token has run out. The forge
// renews it without a question for as long as the user is signed in there.
type Lapsed struct{ Forge string }

func (Lapsed) Error() string { return "the forge's token has run out" }

func (Lapsed) Unwrap() error { return ErrNobody }

// Options are what a Door is made from.
type Options struct {
	Config *config.Server
	Box    *seal.Box
	// Client reaches the forges.
	Client *http.Client
	// HostToken stands in for a missing admin_token, on the API and from this host only.
	HostToken string
	Sessions  Sessions
	Log       *slog.Logger
}

// Door signs people in and out.
type Door struct {
	adminToken, hostToken string
	jar                   jar
	providers             map[string]*provider
	now                   func() time.Time
	sessions              Sessions
	tries                 tries
	log                   *slog.Logger
}

// New makes a Door. It touches no network.
func New(opts Options) *Door {
	d := &Door{
		adminToken: opts.Config.AdminToken, hostToken: opts.HostToken,
		jar: newJar(opts.Box, opts.Config), providers: map[string]*provider{}, now: time.Now,
		sessions: opts.Sessions, log: opts.Log,
	}
	for name, f := range opts.Config.Forges {
		if f.OAuth != nil {
			d.providers[name] = newProvider(f, opts.Config.PublicURL+"/login/"+name+"/callback", opts.Client)
		}
	}
	return d
}

// Forges names those through which people can sign in.
func (d *Door) Forges() []string { return slices.Sorted(maps.Keys(d.providers)) }

// TakesToken reports whether there is an admin_token to sign in with.
func (d *Door) TakesToken() bool { return d.adminToken != "" }

// Visitor is someone who is signed in. The zero value may read nothing.
type Visitor struct {
	// Forge and Login are empty for the admin token.
	Forge, Login string

	admin bool
	token string
	door  *Door
}

// Admin reports whether the visitor has the admin token, and so reads everything.
func (v Visitor) Admin() bool { return v.admin }

// Reads asks the visitor's forge whether they may read the merge requests of
// the repository with an ID. After an error, the answer is no.
func (v Visitor) Reads(ctx context.Context, forgeName string, id int64) (bool, error) {
	if v.admin || v.token == "" || forgeName != v.Forge || id == 0 {
		return v.admin, nil
	}
	return v.door.providers[v.Forge].reads(ctx, v.token, id, v.door.now())
}

// Script returns the visitor of an API call with the admin token or, from this host,
// with the token that stands in for it. Otherwise it returns ErrNobody or ErrTooManyTries.
func (d *Door) Script(r *http.Request) (Visitor, error) {
	if d.opensAPI(r) {
		return Visitor{admin: true}, nil
	}
	return Visitor{}, d.refuse(r, bearer(r))
}

// ScriptOrSession is Script, and takes a session too.
func (d *Door) ScriptOrSession(r *http.Request) (Visitor, error) {
	if d.opensAPI(r) {
		return Visitor{admin: true}, nil
	}
	return d.withoutToken(r)
}

// Browser returns the visitor of a page: by the admin token, or else by Session.
func (d *Door) Browser(r *http.Request) (Visitor, error) {
	if same(bearer(r), d.adminToken) {
		return Visitor{admin: true}, nil
	}
	return d.withoutToken(r)
}

func (d *Door) opensAPI(r *http.Request) bool {
	token := bearer(r)
	return same(token, d.adminToken) || same(token, d.hostToken) && fromThisHost(r)
}

// withoutToken is Session for a request whose bearer token is absent or wrong.
func (d *Door) withoutToken(r *http.Request) (Visitor, error) {
	visitor, err := d.Session(r)
	if err != nil {
		if refusal := d.refuse(r, bearer(r)); errors.Is(refusal, ErrTooManyTries) {
			return Visitor{}, refusal
		}
		return Visitor{}, err
	}
	if err := d.tolerate(r, bearer(r), visitor); err != nil {
		return Visitor{}, err
	}
	return visitor, nil
}

// Challenge is the WWW-Authenticate header of an answer to ErrNobody.
const Challenge = `Bearer realm="planwarden"`

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// fromThisHost is false for a request that a proxy on this host says it has passed on.
func fromThisHost(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Real-IP") != "" {
		return false
	}
	own, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return peer.Addr().IsLoopback() || own != nil && own.AddrPort().Addr().Unmap() == peer.Addr()
}

// Session returns the visitor of a request's cookie. An error other than ErrNobody
// and ErrStore means that the forge could not be asked whether the session stands.
func (d *Door) Session(r *http.Request) (Visitor, error) {
	s, ok := d.validCookie(r)
	if !ok {
		return Visitor{}, ErrNobody
	}
	ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
	defer cancel()
	signedOut, err := d.sessions.SignedOut(ctx, s.Session)
	if err != nil {
		return Visitor{}, fmt.Errorf("%w: %w", ErrStore, err)
	}
	if signedOut {
		return Visitor{}, ErrNobody
	}
	if s.Forge == "" {
		return Visitor{admin: true}, nil
	}
	if !s.TokenEnds.IsZero() && d.now().After(s.TokenEnds) {
		return Visitor{}, Lapsed{s.Forge}
	}
	// Asked whatever the page, so that a revoked token fails alike for repositories that exist and those that don't.
	if err := d.providers[s.Forge].honours(r.Context(), s.Token, d.now()); err != nil {
		return Visitor{}, err
	}
	return Visitor{Forge: s.Forge, Login: s.Login, token: s.Token, door: d}, nil
}

// validCookie returns a request's session, unless it has expired. One without an ID could not be signed out.
func (d *Door) validCookie(r *http.Request) (session, bool) {
	s, ok := take[session](d.jar, r, sessionCookie)
	return s, ok && s.ID != "" && !d.now().After(s.Ends) && s.Basis != "" && s.Basis == d.basis(s.Forge)
}

// EnterWithToken starts a session if token is the admin_token. Otherwise it returns ErrNobody or ErrTooManyTries.
func (d *Door) EnterWithToken(w http.ResponseWriter, r *http.Request, token string) error {
	token = strings.TrimSpace(token)
	if !same(token, d.adminToken) {
		return d.refuse(r, token)
	}
	d.enter(w, session{})
	return nil
}

// Leave ends a request's session on every replica. After an error the browser keeps its cookie, to try again.
func (d *Door) Leave(w http.ResponseWriter, r *http.Request) error {
	if s, ok := d.validCookie(r); ok {
		ctx, cancel := context.WithTimeout(r.Context(), storeTimeout)
		defer cancel()
		if err := d.sessions.SignOut(ctx, s.Session); err != nil {
			return err
		}
	}
	d.jar.drop(w, sessionCookie)
	return nil
}

func (d *Door) enter(w http.ResponseWriter, s session) {
	s.Session = record.Session{ID: rand.Text(), Ends: d.now().Add(sessionLife)}
	s.Basis = d.basis(s.Forge)
	keep(d.jar, w, sessionCookie, s, sessionLife)
}

// basis changes with the setting that a session rests on, and is empty when that is gone.
func (d *Door) basis(forgeName string) string {
	switch p := d.providers[forgeName]; {
	case p != nil:
		return digest(p.api + " " + p.oauth.ClientID + " " + p.oauth.ClientSecret)
	case forgeName == "" && d.adminToken != "":
		return digest(d.adminToken)
	}
	return ""
}

// same takes equal time wherever the texts differ. Nothing is the same as an empty secret.
func same(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}
