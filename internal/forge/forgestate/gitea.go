package forgestate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Gitea keeps a state as a package of the repository's owner, so all the owner's repositories share one set of names.
// Before a repository first writes a state, it stores a claim: a second, empty state whose lineage contains the
// repository's ID. Gitea accepts each serial only once, so only one claim can win.
//
// The link from a package to a repository cannot do this, since it cannot be read before the first write.

// claimSuffix contains a character that is not allowed in a state_name.
const claimSuffix = "+claim"

var errNoRegistry = errors.New("this Gitea has no state registry: " +
	"it needs version 1.26 or later, with ENABLED = true under [packages] in app.ini")

func (s State) owner() string {
	owner, _, _ := strings.Cut(s.Path, "/")
	return owner
}

// giteaRepo is a repository as Gitea's API shows it.
type giteaRepo struct {
	ID    int64 `json:"id"`
	Owner struct {
		Visibility string `json:"visibility"`
	} `json:"owner"`
}

// version identifies one version of a state.
type version struct {
	Serial  uint64 `json:"serial"`
	Lineage string `json:"lineage"`
}

func (r giteaRepo) claim() version {
	return version{Serial: 1, Lineage: fmt.Sprint("claimed-by-repository-", r.ID)}
}

// CheckGiteaToken fails unless the token can read the repository's states or, with write, lock and write them.
// It changes nothing, and needs no Name.
func (s State) CheckGiteaToken(ctx context.Context, write bool) error {
	s.Name = "planwarden" + claimSuffix
	if _, err := s.checkRegistry(ctx); err != nil {
		return err
	}
	method := http.MethodGet
	address := s.Address()
	action := "read states"
	if write {
		// Gitea checks the permissions first, and then refuses a lock that has no ID.
		method = http.MethodPost
		address += "/lock"
		action = "write states"
	}
	got, err := s.call(ctx, method, address, nil)
	if err == nil && (got.refused() || got.status >= http.StatusInternalServerError) {
		return s.unexpected(action, got)
	}
	return err
}

// checkRegistry fails unless Gitea has a state registry, and the repository's owner is private.
func (s State) checkRegistry(ctx context.Context) (repo giteaRepo, err error) {
	got, err := s.call(ctx, http.MethodGet, s.URL+"/api/v1/repos/"+s.Path, nil)
	switch {
	case err != nil:
		return repo, err
	case got.status == http.StatusNotFound:
		return repo, fmt.Errorf("the %s cannot see the repository %s: give its account read access",
			s.Token.Setting(), s.Path)
	case !got.ok() || json.Unmarshal(got.body, &repo) != nil:
		return repo, s.unexpected("read the repository "+s.Path, got)
	}
	// A registry has this route, though not for GET.
	got, err = s.call(ctx, http.MethodGet, s.Address()+"/lock", nil)
	switch {
	case err != nil:
		return repo, err
	case got.status == http.StatusNotFound:
		return repo, errNoRegistry
	case got.status != http.StatusMethodNotAllowed:
		return repo, s.unexpected("look for the state registry", got)
	case repo.Owner.Visibility != "private":
		return repo, fmt.Errorf("%[1]s is not private, so Gitea would show the state and its secrets to all who can "+
			"see %[1]s, whether or not the repository is private: set the visibility of %[1]s to Private", s.owner())
	}
	return repo, nil
}

// checkOnGitea is Check for Gitea. It returns the claim that the repository must still store, or nil.
func (s State) checkOnGitea(ctx context.Context) (*version, error) {
	repo, err := s.checkRegistry(ctx)
	if err != nil {
		return nil, err
	}
	ours := repo.claim()
	switch stored, err := s.claimState().readVersion(ctx); {
	case err != nil:
		return nil, err
	case stored == ours:
		return nil, nil
	case stored != version{}:
		return nil, s.takenError()
	}
	return &ours, s.checkUnclaimed(ctx, repo)
}

// checkUnclaimed allows a state without a claim only if it is new, or a user has linked it to the repository.
func (s State) checkUnclaimed(ctx context.Context, repo giteaRepo) error {
	var found struct{ Repository giteaRepo }
	address := s.URL + "/api/v1/packages/" + s.owner() + "/terraform/" + url.PathEscape(s.Name) + "/-/latest"
	got, err := s.call(ctx, http.MethodGet, address, nil)
	switch {
	case err != nil:
		return err
	case got.status == http.StatusNotFound:
		return s.checkFormerOwner(ctx, repo)
	case !got.ok() || json.Unmarshal(got.body, &found) != nil:
		return s.unexpected("look for the state "+s.Name, got)
	case found.Repository.ID != repo.ID:
		return fmt.Errorf("%s has a state called %s already, which may be another repository's: choose another "+
			"state_name or, if the state belongs to this root module, link that package to %s in its settings",
			s.owner(), s.Name, s.Path)
	}
	return nil
}

// checkFormerOwner notices a state that stayed behind when the repository was transferred.
func (s State) checkFormerOwner(ctx context.Context, repo giteaRepo) error {
	former := s.claimState()
	former.Path = s.FirstPath
	if s.FirstPath == "" || strings.EqualFold(former.owner(), s.owner()) {
		return nil
	}
	switch stored, err := former.readVersion(ctx); {
	case err != nil:
		return fmt.Errorf("the repository has moved from %s, where its state may still be: %w", former.owner(), err)
	case stored == repo.claim():
		return fmt.Errorf("the state %s stayed with %s when the repository moved: copy it to %s with "+
			"`planwarden setup --state-file FILE`", s.Name, former.owner(), s.owner())
	}
	return nil
}

func (s State) claimOnGitea(ctx context.Context) error {
	claim, err := s.checkOnGitea(ctx)
	if err != nil || claim == nil {
		return err
	}
	text, err := json.Marshal(claim)
	if err != nil {
		return err
	}
	got, err := s.call(ctx, http.MethodPost, s.claimState().Address(), text)
	switch {
	case err != nil, got.ok():
		return err
	case got.status == http.StatusConflict:
		return s.takenError()
	}
	return s.unexpected("write the state "+s.Name, got)
}

func (s State) claimState() State {
	s.Name += claimSuffix
	return s
}

func (s State) takenError() error {
	return fmt.Errorf("another repository of %s uses the state %s, and each would destroy the other's resources: "+
		"choose another state_name", s.owner(), s.Name)
}

// readVersion returns zero for a state that was never written.
func (s State) readVersion(ctx context.Context) (v version, err error) {
	text, err := s.read(ctx)
	if err != nil || len(text) == 0 {
		return v, err
	}
	return parseVersion(text)
}
