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
	ErrDeclined = errors.New("the Git host did not grant access")
)

// Begin starts an OAuth sign-in, and returns the forge's address to redirect to. It returns false for a forge without
// OAuth. Finish later returns next.
func (auth *Authenticator) Begin(w http.ResponseWriter, forgeName, next string) (address string, ok bool) {
	p := auth.providers[forgeName]
	if p == nil {
		return "", false
	}
	a := attempt{
		Forge: forgeName, State: rand.Text(), Verifier: oauth2.GenerateVerifier(), Next: next,
		Ends: auth.now().Add(attemptLife),
	}
	setCookie(auth.jar, w, attemptCookie, a, attemptLife)
	return p.oauth.AuthCodeURL(a.State, oauth2.S256ChallengeOption(a.Verifier)), true
}

// Finish takes the forge's callback, and starts a session.
func (auth *Authenticator) Finish(w http.ResponseWriter, r *http.Request, forgeName string) (next string, err error) {
	p := auth.providers[forgeName]
	query := r.URL.Query()
	a, ok := readCookie[attempt](auth.jar, r, attemptCookie)
	ours := ok && a.Forge == forgeName && matchesSecret(query.Get("state"), a.State)
	if p == nil || !ours || auth.now().After(a.Ends) {
		return "", ErrStale
	}
	auth.jar.drop(w, attemptCookie)
	if query.Get("code") == "" {
		return a.Next, ErrDeclined
	}
	token, err := p.exchange(r.Context(), query.Get("code"), a.Verifier)
	if err != nil {
		return a.Next, err
	}
	s := session{Forge: forgeName, Token: token.AccessToken}
	s.Login, err = p.login(r.Context(), s.Token)
	if err != nil {
		return a.Next, err
	}
	if !token.Expiry.IsZero() {
		// Expire a little early, so that no call uses an expired token. Allow at least a minute, so that a renewed
		// session lasts long enough to load its page.
		life := time.Until(token.Expiry)
		s.TokenEnds = auth.now().Add(max(life-life/60, time.Minute))
	}
	auth.startSession(w, s)
	return a.Next, nil
}

func (p *provider) exchange(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, p.client)
	token, err := p.oauth.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The answer's body is left out, since it may repeat the request.
		return nil, fmt.Errorf("the Git host refused the code (%s, %q): check client_id, client_secret, "+
			"and that the application's redirect address is %s",
			refusal.Response.Status, refusal.ErrorCode, p.oauth.RedirectURL)
	}
	if err != nil {
		return nil, fmt.Errorf("asking the Git host for a token: %w", err)
	}
	return token, nil
}
