package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// get reads a path below a repository, where go-github has no method or a faulty one.
func (a *adapter) get(ctx context.Context, repo, path string, query url.Values, answer any) (*sdk.Response, error) {
	return a.client(repo).get(ctx, repo, path, query, answer)
}

func (c *client) get(ctx context.Context, repo, path string, query url.Values, answer any) (*sdk.Response, error) {
	owner, name := split(repo)
	address := fmt.Sprintf("repos/%s/%s/%s?%s", owner, name, path, query.Encode())
	request, err := c.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	return c.Do(ctx, request, answer)
}

func pageQuery(page sdk.ListOptions) url.Values {
	return url.Values{"page": {strconv.Itoa(page.Page)}, "per_page": {strconv.Itoa(page.PerPage)}}
}

func escapeBranch(branch string) string { return (&url.URL{Path: branch}).EscapedPath() }

// errQueryRefused means that GraphQL does not answer a query for this token or version of GitHub.
var errQueryRefused = errors.New("GitHub refuses the query")

type variables map[string]any

// graphQL runs a query or a mutation with a repository's client, and decodes its data.
func (a *adapter) graphQL(ctx context.Context, action, repo, query string, vars variables, data any) error {
	// Enterprise Server has it at /api/graphql, beside /api/v3.
	body := variables{"query": query, "variables": vars}
	request, err := a.client(repo).NewRequest(http.MethodPost, "../graphql", body)
	if err != nil {
		return a.explain(action, nil, err)
	}
	var answer struct {
		Data   json.RawMessage `json:"data"`
		Errors []struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		} `json:"errors"`
	}
	response, err := a.client(repo).Do(ctx, request, &answer)
	err = a.explain(action, response, err)
	switch {
	case rest.Unavailable(err):
		return fmt.Errorf("%w: %w", errQueryRefused, err)
	case err != nil:
		return err
	case len(answer.Errors) == 0:
		return a.explain(action, nil, json.Unmarshal(answer.Data, data))
	}
	// GraphQL reports its errors with the status 200. Errors without a type may be temporary.
	first := answer.Errors[0]
	if first.Type == "" || first.Type == "RATE_LIMITED" {
		return a.explain(action, nil, errors.New(first.Message))
	}
	return a.explain(action, nil, fmt.Errorf("%w: %s", errQueryRefused, first.Message))
}

// repoVariables adds $owner and $name to a query's variables.
func repoVariables(repo string, vars variables) variables {
	vars["owner"], vars["name"], _ = strings.Cut(repo, "/")
	return vars
}
