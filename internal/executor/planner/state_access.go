package planner

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// checkStateAccess fails when the token of a state in GitLab cannot see the project. GitLab
// then answers as it does for a new state, and the engine would plan every resource as new.
func (co *Checkout) checkStateAccess(ctx context.Context) error {
	repo := co.job.Repo
	managed, err := repo.managedState(co.root)
	if managed == nil {
		return err
	}
	project, _, _ := strings.Cut(managed.Address, "/terraform/state/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, project, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+managed.PlanToken)
	response, err := co.planner.opts.Client.Do(request)
	if err != nil {
		return fmt.Errorf("cannot ask GitLab whether the state's token sees %s: %w", repo.Path, err)
	}
	_ = response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK, http.StatusUnauthorized, http.StatusForbidden:
		// A token that is refused for the state too gets the engine's own error.
		return nil
	case http.StatusNotFound:
		token := "state_token"
		if repo.Config.StateReadToken != "" {
			token = "state_read_token"
		}
		return fmt.Errorf("the %s cannot see the project %s, so the state would look empty: "+
			"use an access token of that project, or add the token's user to it", token, repo.Path)
	}
	return fmt.Errorf("GitLab answered HTTP %d when asked whether the state's token sees %s: plan again later",
		response.StatusCode, repo.Path)
}
