package gitea

import (
	"context"
	"fmt"
	"net/url"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// actions is the built-in account behind the token of a job. The API cannot look it up.
var actions = forge.User{ID: -2, Login: "gitea-actions", Bot: true}

// convertUser treats Gitea's built-in accounts, whose IDs are negative, as bots.
func convertUser(u *sdk.User) forge.User {
	if u == nil {
		return forge.User{}
	}
	return forge.User{ID: u.ID, Login: u.UserName, Bot: u.ID < 0}
}

func (a *adapter) Self(ctx context.Context) (forge.User, error) {
	return a.site.Self(func() (forge.User, error) {
		self, response, err := a.client(ctx).GetMyUserInfo()
		err = a.explain("read the token's user", response, err)
		switch {
		case a.login == "" || !rest.Refused(err) && !rest.Unavailable(err):
			return convertUser(self), err
		case a.login == actions.Login:
			return actions, nil
		}
		self, response, err = a.client(ctx).GetUserInfo(a.login)
		return convertUser(self), a.explain("read the user "+a.login, response, err)
	})
}

func convertRepo(r *sdk.Repository) forge.Repo { return forge.Repo{ID: r.ID, Path: r.FullName} }

func (a *adapter) Repos(ctx context.Context) ([]forge.Repo, error) {
	action := "list the token's repositories"
	repos, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Repository, *sdk.Response, error) {
		return a.client(ctx).ListMyRepos(sdk.ListReposOptions{ListOptions: page})
	})
	return rest.Map(repos, convertRepo), err
}

func (a *adapter) RepoByID(ctx context.Context, id int64) (forge.Repo, error) {
	found, response, err := a.client(ctx).GetRepoByID(id)
	if err != nil {
		return forge.Repo{}, a.explain(fmt.Sprint("read repository ", id), response, err)
	}
	return convertRepo(found), nil
}

func (a *adapter) repository(ctx context.Context, repo string) (*sdk.Repository, error) {
	found, response, err := a.client(ctx).GetRepo(split(repo))
	return found, a.explain("read "+repo, response, err)
}

func (a *adapter) DefaultBranch(ctx context.Context, repo string) (string, error) {
	return a.site.DefaultBranch(ctx, a, repo, func() (string, error) {
		found, err := a.repository(ctx, repo)
		if err != nil {
			return "", err
		}
		return found.DefaultBranch, nil
	})
}

func (a *adapter) Tip(ctx context.Context, repo, branch string) (string, error) {
	var found struct {
		Commit struct {
			ID string `json:"id"`
		} `json:"commit"`
	}
	response, err := a.get(ctx, repo, "branches/"+(&url.URL{Path: branch}).EscapedPath(), &found)
	return found.Commit.ID, rest.Hidden(a.explain(fmt.Sprintf("read the branch %s of %s", branch, repo), response, err))
}
