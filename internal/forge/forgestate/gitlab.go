package forgestate

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

func (s State) gitLabProject() string { return s.URL + "/api/v4/projects/" + url.PathEscape(s.Path) }

func (s State) checkOnGitLab(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.gitLabProject(), nil)
	if err != nil {
		return err
	}
	// Only the state API accepts basic authentication.
	request.Header.Set("Authorization", "Bearer "+s.Token.Value)
	got, err := s.send(request)
	switch {
	case err != nil:
		return err
	case got.ok(), got.refused():
		// If the token is refused for the state too, reading the state reports that.
		return nil
	case got.status == http.StatusNotFound:
		return fmt.Errorf("the %s cannot see the project %s, so the state would look empty: "+
			"use an access token of that project, or add the token's user to it", s.Token.Setting(), s.Path)
	}
	return s.unexpected("show the project "+s.Path, got)
}
