package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

	"github.com/planwarden/planwarden/internal/forge"
)

// headLink is among the capabilities on the first line of git's list of refs.
var headLink = regexp.MustCompile(`symref=HEAD:refs/heads/(\S+)\s`)

// DefaultBranch caches the result of ask. If the API does not show the default branch, it reads git's HEAD instead,
// since no request can be planned without it.
func (s *Site) DefaultBranch(
	ctx context.Context, f forge.Forge, repo string, ask func() (string, error),
) (string, error) {
	return s.defaults.Recall(repo, Briefly, func() (string, error) {
		branch, err := ask()
		if branch != "" || err != nil && !Unavailable(err) {
			return branch, err
		}
		if branch, gitErr := s.gitHead(ctx, f, repo); branch != "" || err == nil {
			return branch, gitErr
		}
		return "", err
	})
}

// gitHead returns "" for an empty repository.
func (s *Site) gitHead(ctx context.Context, f forge.Forge, repo string) (string, error) {
	action := "read the default branch of " + repo
	remote, err := f.Remote(ctx, repo, 0)
	if err != nil {
		return "", err
	}
	refs := remote.URL + "/info/refs?service=git-upload-pack"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, refs, nil)
	if err != nil {
		return "", s.Explain(action, nil, err)
	}
	request.Header.Set("Authorization", remote.Authorization)
	response, err := s.Client.Do(request)
	if err != nil {
		return "", s.Explain(action, nil, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", s.Explain(action, response, errors.New("git over HTTP is refused"))
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	if link := headLink.FindSubmatch(start); link != nil {
		return string(link[1]), nil
	}
	return "", s.Explain(action, nil, err)
}

// Hidden wraps ErrNotFound around the error of an endpoint that the token may not use. Other errors pass unchanged.
func Hidden(err error) error {
	if !Unavailable(err) || errors.Is(err, forge.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%w: %w", forge.ErrNotFound, err)
}
