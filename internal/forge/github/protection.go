package github

import (
	"context"
	"net/http"
	"net/url"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// rule is a rule of a ruleset. go-github's type fails on the rules that it does not know.
type rule struct {
	Parameters struct {
		Approvals  int  `json:"required_approving_review_count"`
		CodeOwners bool `json:"require_code_owner_review"`
		Checks     []struct {
			Name string `json:"context"`
		} `json:"required_status_checks"`
	} `json:"parameters"`
}

// rules lists the active rules of a branch's rulesets. It returns nil if the GitHub plan or version has no rulesets.
func (a *adapter) rules(ctx context.Context, repo, branch string) ([]rule, error) {
	rules, err := list(a, "list the rules of "+repo, func(page sdk.ListOptions) ([]rule, *sdk.Response, error) {
		var rules []rule
		response, err := a.get(ctx, repo, "rules/branches/"+escapeBranch(branch), pageQuery(page), &rules)
		return rules, response, err
	})
	if rest.Unavailable(err) {
		return nil, nil
	}
	return rules, err
}

// requiredChecks names the checks that a branch's protection and its rulesets require.
func (a *adapter) requiredChecks(ctx context.Context, repo, branch string) (names []string, err error) {
	var found struct {
		Protection struct {
			Checks struct {
				Level string   `json:"enforcement_level"`
				Names []string `json:"contexts"`
			} `json:"required_status_checks"`
		} `json:"protection"`
	}
	response, err := a.get(ctx, repo, "branches/"+escapeBranch(branch), nil, &found)
	if err := a.explain("read the protection of "+branch+" in "+repo, response, err); err != nil {
		return nil, err
	}
	if checks := found.Protection.Checks; checks.Level != "off" {
		names = checks.Names
	}
	rules, err := a.rules(ctx, repo, branch)
	for _, rule := range rules {
		for _, check := range rule.Parameters.Checks {
			names = append(names, check.Name)
		}
	}
	return names, err
}

func (a *adapter) MergeGate(ctx context.Context, repo string) (forge.MergeGate, error) {
	branch, err := a.DefaultBranch(ctx, repo)
	if err != nil {
		return forge.MergeGate{}, err
	}
	required, err := a.requiredChecks(ctx, repo, branch)
	if err != nil {
		return forge.MergeGate{}, err
	}
	gate := rest.StatusGate(branch, containsFold(required, forge.GateStatus))
	gate.HiddenChecks, err = a.hiddenChecks(ctx, repo, branch)
	return gate, err
}

// hiddenChecks returns a remedy if the token cannot read a branch's check runs. Unless it is an App's token, reading
// Actions is enough.
func (a *adapter) hiddenChecks(ctx context.Context, repo, branch string) (remedy string, err error) {
	paths := []string{"commits/" + escapeBranch(branch) + "/check-runs"}
	if a.app == nil {
		paths = append(paths, "actions/runs")
	}
	for _, path := range paths {
		response, err := a.get(ctx, repo, path, url.Values{"per_page": {"1"}}, nil)
		err = a.explain("read the check runs of "+repo, response, err)
		if !rest.Unavailable(err) {
			return "", err
		}
		if rest.Status(err) != http.StatusForbidden {
			return "", nil // This GitHub has no such checks.
		}
	}
	return a.checksRemedy(), nil
}
