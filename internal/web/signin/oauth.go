package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

var (
	// ErrStale means that a callback belongs to no sign-in that this browser began lately.
	ErrStale = errors.New("this sign-in took too long, or began in another browser or tab")
	// ErrDeclined means that the user, or the forge, said no.
	ErrDeclined = errors.New("the forge did not grant access")
)

// Begin returns the forge's address at which to sign in, or false for a forge
// without OAuth. Finish gives next back.
func (d *Door) Begin(w http.ResponseWriter, forgeName, next string) (address string, ok bool) {
	p := d.providers[forgeName]
	if p == nil {
		return "", false
	}
	a := attempt{Forge: forgeName, State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: next, Ends: d.now().Add(attemptLife)}
	keep(d.jar, w, attemptCookie, a, attemptLife)
	return p.oauth.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier)), true
}

// Finish takes the forge's callback, and starts a session.
func (d *Door) Finish(w http.ResponseWriter, r *http.Request, forgeName string) (next string, err error) {
	p, query := d.providers[forgeName], r.URL.Query()
	a, ok := take[attempt](d.jar, r, attemptCookie)
	if p == nil || !ok || a.Forge != forgeName || !same(query.Get("state"), a.State) || d.now().After(a.Ends) {
		return "", ErrStale
	}
	d.jar.drop(w, attemptCookie)
	if query.Get("code") == "" {
		return a.Next, ErrDeclined
	}
	token, err := p.exchange(r.Context(), query.Get("code"), a.Verifier)
	if err != nil {
		return a.Next, err
	}
	s := session{Forge: forgeName, Token: token.AccessToken}
	if s.Login, err = p.login(r.Context(), s.Token); err != nil {
		return a.Next, err
	}
	if !token.Expiry.IsZero() {
		// A little early, so that no call meets the end, and never so early that a renewal is over before its page.
		life := time.Until(token.Expiry)
		s.TokenEnds = d.now().Add(max(life-life/60, time.Minute))
	}
	d.enter(w, s)
	return a.Next, nil
}

func (p *provider) exchange(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	token, err := p.oauth.Exchange(context.WithValue(ctx, oauth2.HTTPClient, p.client), code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The answer's body is left out, since it may repeat the request.
		return nil, fmt.Errorf("the forge refused the code (%s, %q): check client_id, client_secret, and that the application's redirect address is %s",
			refusal.Response.Status, refusal.ErrorCode, p.oauth.RedirectURL)
	}
	if err != nil {
		return nil, fmt.Errorf("asking the forge for a token: %w", err)
	}
	return token, nil
}
