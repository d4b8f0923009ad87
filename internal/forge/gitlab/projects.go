package gitlab

import (
	"context"
	"fmt"
	"net/url"
	"regexp"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// botName matches the names that GitLab gives to the users of access tokens
// and to service accounts. Most answers have no other sign of a bot.
var botName = regexp.MustCompile(`^((project|group)_\d+_bot(\d*|_[0-9a-f]+)|service_account_(\w+_)?[0-9a-f]{16,})$`)

type user struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
	Bot      bool   `json:"bot"`
	// Admin is sent only to an administrator's token.
	Admin bool `json:"is_admin"`
}

func (u user) convert() forge.User {
	return forge.User{ID: u.ID, Login: u.Username, Bot: u.Bot || botName.MatchString(u.Username)}
}

type project struct {
	ID            int64  `json:"id"`
	Path          string `json:"path_with_namespace"`
	DefaultBranch string `json:"default_branch"`
	settings
}

func (p project) convert() forge.Repo { return forge.Repo{ID: p.ID, Path: p.Path} }

func (a *adapter) Self(ctx context.Context) (forge.User, error) {
	return a.site.Self(func() (forge.User, error) {
		self, err := one[user](ctx, a, call{action: "read the token's user", path: "user"})
		return self.convert(), err
	})
}

// isBot reports whether a user is a bot, even one whose name does not match botName.
func (a *adapter) isBot(ctx context.Context, u forge.User) (bool, error) {
	if u.Bot {
		return true, nil
	}
	if known, ok := a.bots.Load(u.ID); ok {
		return known.(bool), nil
	}
	full, err := one[user](ctx, a, call{action: "read the user " + u.Login, path: fmt.Sprintf("users/%d", u.ID)})
	if rest.Unavailable(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	a.bots.Store(u.ID, full.Bot)
	return full.Bot, nil
}

func (a *adapter) Repos(ctx context.Context) ([]forge.Repo, error) {
	projects, err := list[project](ctx, a, call{
		action: "list the token's projects", path: "projects",
		query: url.Values{"membership": {"true"}, "simple": {"true"}, "order_by": {"id"}, "sort": {"asc"}},
	})
	return rest.Map(projects, project.convert), err
}

func (a *adapter) RepoByID(ctx context.Context, id int64) (forge.Repo, error) {
	p, err := one[project](ctx, a, call{action: fmt.Sprint("read project ", id), path: fmt.Sprint("projects/", id)})
	return p.convert(), err
}

func (a *adapter) project(ctx context.Context, repo string) (project, error) {
	return one[project](ctx, a, call{action: "read " + repo, path: projectPath(repo)})
}

func (a *adapter) DefaultBranch(ctx context.Context, repo string) (string, error) {
	return a.site.DefaultBranch(ctx, a, repo, func() (string, error) {
		p, err := a.project(ctx, repo)
		return p.DefaultBranch, err
	})
}

func (a *adapter) Tip(ctx context.Context, repo, branch string) (string, error) {
	type answer struct {
		Commit struct {
			ID string `json:"id"`
		} `json:"commit"`
	}
	found, err := one[answer](ctx, a, call{
		action: fmt.Sprintf("read the branch %s of %s", branch, repo),
		path:   projectPath(repo) + "/repository/branches/" + sdk.PathEscape(branch),
	})
	return found.Commit.ID, rest.Hidden(err)
}
