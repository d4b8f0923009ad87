package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	sdk "github.com/google/go-github/v60/github"
	"github.com/hmarr/codeowners"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// reviewObstacles says which of the reviews that GitHub requires are missing.
func (a *adapter) reviewObstacles(ctx context.Context, r forge.Request) ([]string, error) {
	const query = `query($owner: String!, $name: String!, $number: Int!) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewDecision } }
	}`
	var data struct {
		Repository struct {
			PullRequest struct{ ReviewDecision string }
		}
	}
	vars := repoVariables(r.Repo, variables{"number": r.Number})
	err := a.graphQL(ctx, "read the review decision of "+subject(r), r.Repo, query, vars, &data)
	if err != nil && !errors.Is(err, errQueryRefused) {
		return nil, err
	}
	switch data.Repository.PullRequest.ReviewDecision {
	case "APPROVED":
		return nil, nil
	case "REVIEW_REQUIRED":
		return []string{"it lacks a review that GitHub requires, such as a code owner's"}, nil
	case "CHANGES_REQUESTED":
		return []string{"a reviewer has requested changes"}, nil
	}
	// GitHub can leave the decision empty though a ruleset requires reviews.
	return a.unmetRules(ctx, r)
}

func (a *adapter) unmetRules(ctx context.Context, r forge.Request) ([]string, error) {
	rules, err := a.rules(ctx, r.Repo, r.Target)
	needed := 0
	byOwners := false
	for _, rule := range rules {
		needed = max(needed, rule.Parameters.Approvals)
		byOwners = byOwners || rule.Parameters.CodeOwners
	}
	if err != nil || needed == 0 && !byOwners {
		return nil, err
	}
	approvers, err := a.approvingWriters(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case len(approvers) < needed:
		obstacle := fmt.Sprintf("it has %d of the %d approvals that a ruleset requires", len(approvers), needed)
		return []string{obstacle}, nil
	case !byOwners:
		return nil, nil
	}
	return a.missingOwners(ctx, r, approvers)
}

func (a *adapter) approvingWriters(ctx context.Context, r forge.Request) (writers []forge.User, err error) {
	approvals, err := a.Approvals(ctx, r)
	for _, approval := range approvals {
		writes, err := a.CanWrite(ctx, r.Repo, approval.User)
		if err != nil {
			return nil, err
		}
		if writes {
			writers = append(writers, approval.User)
		}
	}
	return writers, err
}

// missingOwners returns an obstacle for each set of code owners in which nobody has approved.
func (a *adapter) missingOwners(ctx context.Context, r forge.Request, approvers []forge.User) ([]string, error) {
	ruleset, err := a.codeOwners(ctx, r.Repo, r.Target)
	if err != nil || len(ruleset) == 0 {
		return nil, err
	}
	owner, name := split(r.Repo)
	action := "list the files of " + subject(r)
	files, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.CommitFile, *sdk.Response, error) {
		return a.client(r.Repo).PullRequests.ListFiles(ctx, owner, name, int(r.Number), &page)
	})
	if err != nil {
		return nil, err
	}
	var obstacles []string
	asked := map[string]bool{}
	for _, file := range files {
		for _, path := range []string{file.GetFilename(), file.GetPreviousFilename()} {
			rule, _ := ruleset.Match(path) // A pattern that cannot be matched owns nothing.
			if path == "" || rule == nil || len(rule.Owners) == 0 {
				continue
			}
			names := strings.Join(rest.Map(rule.Owners, func(o codeowners.Owner) string { return o.Value }), " or ")
			if asked[names] {
				continue
			}
			asked[names] = true
			approved, err := a.anyIsOwner(ctx, r.Repo, approvers, rule.Owners)
			obstacle := "it lacks the approval of the code owner " + names
			switch {
			case errors.Is(err, errUnknownEmail):
				obstacles = append(obstacles, obstacle+" ("+err.Error()+")")
			case err != nil:
				return nil, err
			case !approved:
				obstacles = append(obstacles, obstacle)
			}
		}
	}
	return obstacles, nil
}

// anyIsOwner reports whether any of the users is an owner. It returns an error only if no user is, and an owner could
// not be looked up.
func (a *adapter) anyIsOwner(
	ctx context.Context, repo string, users []forge.User, owners []codeowners.Owner,
) (bool, error) {
	var hidden error
	for _, owner := range owners {
		for _, user := range users {
			is, err := a.isOwner(ctx, repo, user, owner)
			if is {
				return true, nil
			}
			hidden = cmp.Or(hidden, err)
		}
	}
	return false, hidden
}

func (a *adapter) isOwner(ctx context.Context, repo string, user forge.User, owner codeowners.Owner) (bool, error) {
	switch owner.Type {
	case codeowners.TeamOwner:
		return a.InGroup(ctx, owner.Value, user)
	case codeowners.EmailOwner:
		id, err := a.accountOf(ctx, repo, owner.Value)
		return err == nil && id == user.ID, err
	}
	return strings.EqualFold(owner.Value, user.Login), nil
}

// accountOf returns the ID of the account that has an email address. The API reveals that only for a commit's author.
func (a *adapter) accountOf(ctx context.Context, repo, email string) (int64, error) {
	var commits []struct {
		Author *sdk.User `json:"author"`
	}
	response, err := a.get(ctx, repo, "commits", url.Values{"author": {email}, "per_page": {"1"}}, &commits)
	if err := a.explain("look for a commit by "+email, response, err); err != nil {
		return 0, err
	}
	if len(commits) == 0 || commits[0].Author == nil {
		return 0, errUnknownEmail
	}
	return commits[0].Author.GetID(), nil
}

var errUnknownEmail = errors.New("no commit shows which account has that email address: use @LOGIN in CODEOWNERS")

// codeOwners reads a branch's CODEOWNERS file. Like GitHub, it skips the lines that are invalid.
func (a *adapter) codeOwners(ctx context.Context, repo, branch string) (codeowners.Ruleset, error) {
	owner, name := split(repo)
	for _, path := range []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} {
		options := &sdk.RepositoryContentGetOptions{Ref: branch}
		file, _, response, err := a.client(repo).Repositories.GetContents(ctx, owner, name, path, options)
		err = a.explain("read "+path+" of "+repo, response, err)
		if errors.Is(err, forge.ErrNotFound) || err == nil && file == nil {
			continue
		} else if err != nil {
			return nil, err
		}
		content, err := file.GetContent()
		var ruleset codeowners.Ruleset
		for line := range strings.Lines(content) {
			if rules, err := codeowners.ParseFile(strings.NewReader(line)); err == nil {
				ruleset = append(ruleset, rules...)
			}
		}
		return ruleset, a.explain("read "+path+" of "+repo, nil, err)
	}
	return nil, nil
}
