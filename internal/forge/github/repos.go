package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

func convertUser(u *sdk.User) forge.User {
	return forge.User{ID: u.GetID(), Login: u.GetLogin(), Bot: u.GetType() == "Bot"}
}

func convertRepo(r *sdk.Repository) forge.Repo {
	return forge.Repo{ID: r.GetID(), Path: r.GetFullName()}
}

func (a *adapter) Self(ctx context.Context) (forge.User, error) {
	return a.site.Self(func() (forge.User, error) {
		if a.app != nil {
			return a.app.self(ctx)
		}
		self, response, err := a.user.Users.Get(ctx, "")
		err = a.explain("read the token's user", response, err)
		if rest.Refused(err) && a.login != "" {
			return a.account(ctx, a.user, a.login)
		}
		return convertUser(self), err
	})
}

func (a *adapter) account(ctx context.Context, client *client, login string) (forge.User, error) {
	user, response, err := client.Users.Get(ctx, url.PathEscape(login))
	return convertUser(user), a.explain("read the user "+login, response, err)
}

func (a *adapter) Repos(ctx context.Context) ([]forge.Repo, error) {
	if a.app != nil {
		repos, err := a.app.repos(ctx)
		return rest.Map(repos, convertRepo), err
	}
	action := "list the token's repositories"
	repos, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Repository, *sdk.Response, error) {
		options := &sdk.RepositoryListByAuthenticatedUserOptions{ListOptions: page}
		return a.user.Repositories.ListByAuthenticatedUser(ctx, options)
	})
	return rest.Map(repos, convertRepo), err
}

func (a *adapter) RepoByID(ctx context.Context, id int64) (forge.Repo, error) {
	action := fmt.Sprint("read repository ", id)
	if a.app == nil {
		found, response, err := a.user.Repositories.GetByID(ctx, id)
		return convertRepo(found), a.explain(action, response, err)
	}
	// An id does not tell which installation has the repository.
	repos, err := a.Repos(ctx)
	if i := slices.IndexFunc(repos, func(r forge.Repo) bool { return r.ID == id }); i >= 0 {
		return repos[i], nil
	}
	return forge.Repo{}, cmp.Or(err, fmt.Errorf("%s: %w among the App's repositories", action, forge.ErrNotFound))
}

func (a *adapter) repository(ctx context.Context, repo string) (*sdk.Repository, *sdk.Response, error) {
	owner, name := split(repo)
	found, response, err := a.client(repo).Repositories.Get(ctx, owner, name)
	return found, response, a.explain("read "+repo, response, err)
}

func (a *adapter) DefaultBranch(ctx context.Context, repo string) (string, error) {
	return a.site.DefaultBranch(ctx, a, repo, func() (string, error) {
		found, _, err := a.repository(ctx, repo)
		return found.GetDefaultBranch(), err
	})
}

func (a *adapter) Tip(ctx context.Context, repo, branch string) (string, error) {
	owner, name := split(repo)
	ref, response, err := a.poller(repo).Git.GetRef(ctx, owner, name, "heads/"+branch)
	action := fmt.Sprintf("read the branch %s of %s", branch, repo)
	return ref.GetObject().GetSHA(), rest.Hidden(a.explain(action, response, err))
}

func (a *adapter) InGroup(ctx context.Context, group string, user forge.User) (bool, error) {
	org, team := split(group)
	if team == "" {
		return false, rest.HiddenGroup(group, "write it as ORG/TEAM")
	} else if user.Login == "" {
		return false, nil
	}
	action := fmt.Sprintf("look for %s in %s", user.Login, group)
	client := a.user
	if a.app != nil {
		client = a.app.onTeams(org).client
	}
	membership, response, err := client.Teams.GetTeamMembershipBySlug(ctx, org, team, url.PathEscape(user.Login))
	err = a.explain(action, response, err)
	if errors.Is(err, forge.ErrNotFound) {
		// GitHub also answers 404 for an unknown team.
		_, response, err = client.Teams.GetTeamBySlug(ctx, org, team)
		err = a.explain(action, response, err)
	}
	if rest.Unavailable(err) || errors.Is(err, forge.ErrNotFound) {
		return false, rest.HiddenGroup(group, "give the token the scope read:org, or the right to read Members")
	}
	return membership.GetState() == "active", err
}

func (a *adapter) CanWrite(ctx context.Context, repo string, user forge.User) (bool, error) {
	if user.Login == "" {
		return false, nil
	}
	if a.app != nil && user.Bot {
		// An App is never a collaborator, but our App pushes the reverts that it opens.
		if self, err := a.Self(ctx); err != nil || self.ID == user.ID {
			return err == nil, err
		}
	}
	owner, name := split(repo)
	login := url.PathEscape(user.Login)
	level, response, err := a.client(repo).Repositories.GetPermissionLevel(ctx, owner, name, login)
	err = a.explain(fmt.Sprintf("read the rights of %s in %s", user.Login, repo), response, err)
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if id := level.GetUser().GetID(); id != 0 && id != user.ID {
		return false, nil // The login has passed to someone else.
	}
	// Maintainers, and custom roles that may push, show as "write".
	return level.GetPermission() == "write" || level.GetPermission() == "admin", nil
}
