// Package rest is what the adapters share in talking to a forge's REST API.
package rest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/planwarden/planwarden/internal/forge"
)

const (
	callTimeout  = time.Minute
	maxRedirects = 5
)

// Site is a forge's validated address, and the client that calls it.
type Site struct {
	// URL and API have no final slash. API is empty unless the options name it.
	URL, API string
	// Token is empty for a GitHub App.
	Token string
	// Client has a timeout, and never takes the token to another site.
	Client *http.Client

	// defaults holds the default branch of each repository.
	defaults Memo[string]

	rights string
	self   atomic.Pointer[forge.User]
}

// NewSite validates options. rights describes the permissions that the token needs, for the error after a refusal.
func NewSite(options forge.Options, rights string) (*Site, error) {
	// A token from a file often ends in a newline.
	site := &Site{Token: strings.TrimSpace(options.Token), rights: rights}
	var ok bool
	// The values are left out of errors, since they may hold a password.
	if site.URL, ok = address(options.URL); !ok {
		return nil, errors.New("the forge's url must be its site's address, " +
			"such as https://git.example.com, without a user or a query")
	}
	if site.API, ok = address(options.APIURL); !ok && options.APIURL != "" {
		return nil, errors.New("the forge's API url must be an address " +
			"such as https://git.example.com/api/v3, without a user or a query")
	}
	if site.Token == "" && options.AppID == 0 || strings.ContainsFunc(site.Token, unicode.IsControl) {
		return nil, errors.New("the forge's token is empty or has several lines: " +
			"set it to an access token of the bot's account")
	}
	var client http.Client
	if options.Client != nil {
		client = *options.Client
	}
	client.Timeout = cmp.Or(client.Timeout, callTimeout)
	client.CheckRedirect = checkRedirect
	site.Client = &client
	return site, nil
}

func address(text string) (string, bool) {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") ||
		u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", false
	}
	return strings.TrimRight(u.String(), "/"), true
}

// checkRedirect allows the redirect of a renamed repository. It refuses a redirect to another site, which would leak
// the token, and one that turns a write into a read, which would look like a success.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host:
		return fmt.Errorf("the Git host redirects to %s://%s: if that is its address, make it the forge's url",
			next.URL.Scheme, next.URL.Host)
	case next.Method != first.Method:
		return fmt.Errorf("the Git host redirects a %s to a %s: check the forge's url and the repository's name",
			first.Method, next.Method)
	case len(via) > maxRedirects:
		return errors.New("the Git host redirects in a loop: check the forge's url")
	}
	return nil
}

// Self returns the token's user. It calls ask, and caches the first successful result.
func (s *Site) Self(ask func() (forge.User, error)) (forge.User, error) {
	if known := s.self.Load(); known != nil {
		return *known, nil
	}
	user, err := ask()
	if err != nil {
		return forge.User{}, err
	}
	if user.ID == 0 {
		const text = "%s does not say who the token belongs to: check the forge's url and kind"
		return forge.User{}, fmt.Errorf(text, s.URL)
	}
	s.self.Store(&user)
	return user, nil
}

// Remote returns how git reaches repo, with token as user's password.
func (s *Site) Remote(repo, user, token, headRef string) forge.Remote {
	return forge.Remote{
		URL:           s.URL + (&url.URL{Path: "/" + repo + ".git"}).EscapedPath(),
		Authorization: "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+token)),
		HeadRef:       headRef,
	}
}
