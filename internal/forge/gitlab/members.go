package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// role returns a user's highest role in the project or group at path, however it was granted. It returns ErrNotFound
// if the user is not a member.
func (a *adapter) role(ctx context.Context, path, name string, u forge.User) (sdk.AccessLevelValue, error) {
	type member struct {
		Level sdk.AccessLevelValue `json:"access_level"`
		// State is the account's state. Membership is "awaiting" until a seat is granted.
		State      string `json:"state"`
		Membership string `json:"membership_state"`
	}
	m, err := one[member](ctx, a, call{
		action: fmt.Sprintf("read the role of %s in %s", u.Login, name),
		path:   fmt.Sprintf("%s/members/all/%d", path, u.ID),
	})
	active := func(state string) bool { return state == "active" || state == "" }
	if err != nil || !active(m.State) || !active(m.Membership) {
		return sdk.NoPermissions, err
	}
	return m.Level, nil
}

func (a *adapter) CanWrite(ctx context.Context, repo string, u forge.User) (bool, error) {
	role, err := a.role(ctx, projectPath(repo), repo, u)
	if err != nil && !errors.Is(err, forge.ErrNotFound) {
		return false, err
	}
	if role >= sdk.DeveloperPermissions {
		return true, nil
	}
	return a.isAdministrator(ctx, u)
}

// isAdministrator reports whether a user may push to every project without being
// a member. GitLab tells that only to another administrator.
func (a *adapter) isAdministrator(ctx context.Context, u forge.User) (bool, error) {
	type account struct {
		Admin bool   `json:"is_admin"`
		State string `json:"state"`
	}
	found, err := one[account](ctx, a, call{action: "read the user " + u.Login, path: fmt.Sprintf("users/%d", u.ID)})
	if rest.Unavailable(err) {
		return false, nil
	}
	return found.Admin && found.State == "active", err
}

func (a *adapter) InGroup(ctx context.Context, group string, u forge.User) (bool, error) {
	path := "groups/" + sdk.PathEscape(group)
	role, err := a.role(ctx, path, group, u)
	if errors.Is(err, forge.ErrNotFound) {
		// GitLab also answers 404 for an unknown group.
		query := url.Values{"with_projects": {"false"}}
		_, err = a.do(ctx, call{action: "read the group " + group, path: path, query: query}, nil)
	}
	if rest.Unavailable(err) {
		return false, rest.HiddenGroup(group, "make the token's user a member of it")
	}
	return role >= sdk.GuestPermissions, err
}
