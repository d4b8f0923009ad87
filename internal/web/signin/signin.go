// Package signin tells who is asking, and what their forge lets them read.
// A session is a sealed cookie, so any replica can open it.
package signin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/store/seal"
)

// ErrNobody means that a request has no session, or one that has ended.
var ErrNobody = errors.New("nobody is signed in")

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
}

// Door signs people in and out.
type Door struct {
	adminToken, hostToken string
	jar                   jar
	providers             map[string]*provider
	now                   func() time.Time
}

// New makes a Door. It touches no network.
func New(opts Options) *Door {
	d := &Door{
		adminToken: opts.Config.AdminToken, hostToken: opts.HostToken,
		jar: newJar(opts.Box, opts.Config), providers: map[string]*provider{}, now: time.Now,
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

// Script returns the visitor of an API call with the admin token or, from this
// host, with the token that stands in for it. Otherwise it returns ErrNobody.
func (d *Door) Script(r *http.Request) (Visitor, error) {
	if token := bearer(r); same(token, d.adminToken) || same(token, d.hostToken) && fromThisHost(r) {
		return Visitor{admin: true}, nil
	}
	return Visitor{}, ErrNobody
}

// Browser returns the visitor of a page: by the admin token, or else by Session.
// Any other Authorization header may be a proxy's, and is ignored.
func (d *Door) Browser(r *http.Request) (Visitor, error) {
	if same(bearer(r), d.adminToken) {
		return Visitor{admin: true}, nil
	}
	return d.Session(r)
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

// Session returns the visitor of a request's cookie. An error other than
// ErrNobody means that the forge could not be asked whether the session stands.
func (d *Door) Session(r *http.Request) (Visitor, error) {
	s, ok := take[session](d.jar, r, sessionCookie)
	if !ok || d.now().After(s.Ends) || s.Basis != d.basis(s.Forge) || s.Basis == "" {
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

// EnterWithToken starts a session if token is the admin_token, and reports whether it was.
func (d *Door) EnterWithToken(w http.ResponseWriter, token string) bool {
	if !same(strings.TrimSpace(token), d.adminToken) {
		return false
	}
	d.enter(w, session{})
	return true
}

// Leave ends the browser's session.
func (d *Door) Leave(w http.ResponseWriter) { d.jar.drop(w, sessionCookie) }

func (d *Door) enter(w http.ResponseWriter, s session) {
	s.Basis, s.Ends = d.basis(s.Forge), d.now().Add(sessionLife)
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
