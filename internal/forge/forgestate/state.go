// Package forgestate reads and writes the Terraform states that GitLab and Gitea store for the http backend.
package forgestate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
)

// Username is sent with a token in basic authentication. The forge identifies the caller by the token alone.
const Username = "planwarden"

// Site is a forge.
type Site struct{ Kind, URL string }

// Token is a credential for states.
type Token struct {
	Value string
	// ForReading is true for a token that need not lock or write.
	ForReading bool
}

// Setting returns the token's key in the server's configuration.
func (t Token) Setting() string {
	if t.ForReading {
		return "state_read_token"
	}
	return "state_token"
}

// State is one state of a repository. It need not exist.
type State struct {
	Site
	// Path is the repository's path. FirstPath, unless empty, is its path when planwarden first saw it.
	Path, FirstPath string
	Name            string
	Token           Token
	// Client is http.DefaultClient if nil.
	Client *http.Client
}

// Brand returns the name of a kind of forge that keeps states, or "" for any other.
func Brand(kind string) string {
	return map[string]string{config.GitLab: "GitLab", config.Gitea: "Gitea"}[kind]
}

// Advice describes the scopes and the role that this token needs on a kind of forge.
func (t Token) Advice(kind string) string {
	switch {
	case kind == config.Gitea && t.ForReading:
		return "a token with the scopes read:package and read:repository, of a member who may read the repository"
	case kind == config.Gitea:
		return "a token with the scopes write:package and read:repository, " +
			"of an account that may read the repository and write its owner's packages"
	case t.ForReading:
		return "a token with the scope api and the role Developer"
	}
	return "a token with the scope api and the role Maintainer, which is needed for locking"
}

// Address returns the address for the http backend. With "/lock" added, POST locks the state and DELETE unlocks it.
func (s State) Address() string {
	if s.Kind == config.Gitea {
		// Gitea ignores case, and one state must have one address.
		return s.URL + strings.ToLower("/api/packages/"+s.owner()+"/terraform/state/"+url.PathEscape(s.Name))
	}
	return s.gitLabProject() + "/terraform/state/" + url.PathEscape(s.Name)
}

// Check fails unless the state is safe to plan with. Both forges answer 404 for a new state and for a state that the
// token cannot read, and the engine would then plan every resource as new.
func (s State) Check(ctx context.Context) error {
	if s.Kind == config.Gitea {
		_, err := s.checkOnGitea(ctx)
		return err
	}
	return s.checkOnGitLab(ctx)
}

// Claim makes sure that no other repository uses the state. Call it before each write.
func (s State) Claim(ctx context.Context) error {
	if s.Kind == config.Gitea {
		return s.claimOnGitea(ctx)
	}
	return nil // On GitLab, a state belongs to its project.
}

// read returns the state's text, or nothing if it was never written.
func (s State) read(ctx context.Context) ([]byte, error) {
	got, err := s.call(ctx, http.MethodGet, s.Address(), nil)
	switch {
	case err != nil:
		return nil, err
	case got.status == http.StatusOK:
		return got.body, nil
	case got.status == http.StatusNotFound, got.status == http.StatusNoContent:
		return nil, nil
	}
	return nil, s.unexpected("read the state "+s.Name, got)
}

type answer struct {
	status int
	body   []byte
}

func (a answer) ok() bool { return a.status/100 == 2 }

func (a answer) refused() bool {
	return a.status == http.StatusUnauthorized || a.status == http.StatusForbidden
}

// call makes an HTTP request with basic authentication, as the engine does.
func (s State) call(ctx context.Context, method, address string, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.SetBasicAuth(Username, s.Token.Value)
	request.Header.Set("Content-Type", "application/json")
	return s.send(request)
}

func (s State) send(request *http.Request) (answer, error) {
	response, err := cmp.Or(s.Client, http.DefaultClient).Do(request)
	if err != nil {
		return answer{}, fmt.Errorf("cannot reach the states in %s: %w", Brand(s.Kind), err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, body}, err
}

// unexpected returns the error for an unexpected response. It leaves out the body, which may be a state.
func (s State) unexpected(action string, got answer) error {
	if got.refused() {
		return fmt.Errorf("%s does not let the %s %s (HTTP %d): use %s",
			Brand(s.Kind), s.Token.Setting(), action, got.status, s.Token.Advice(s.Kind))
	}
	return fmt.Errorf("%s answered HTTP %d when asked to %s: try again later", Brand(s.Kind), got.status, action)
}
