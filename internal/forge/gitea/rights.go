package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// notAnOrganization is Gitea's status for listing the teams of a repository that a user owns.
const notAnOrganization = http.StatusMethodNotAllowed

// CanWrite starts from the repository's assignees, since only admins may read another user's permission. Every user
// with write access is an assignee, but so is each member of a team that may read pull requests or write to any other
// unit. If such a team exists, CanWrite needs further proof of write access.
func (a *adapter) CanWrite(ctx context.Context, repo string, user forge.User) (bool, error) {
	action := fmt.Sprintf("read the rights of %s in %s", user.Login, repo)
	assignees, response, err := a.client(ctx).GetAssignees(split(repo))
	if err != nil || !includes(assignees, user) {
		return false, a.explain(action, response, err)
	}
	// A team that was added since can only add users who are not in the cache.
	if writers, _ := a.writers.Get(repo); includes(writers, user) {
		return true, nil
	}
	teams, response, err := a.client(ctx).GetRepoTeams(split(repo))
	err = a.explain(action, response, err)
	if err != nil && rest.Status(err) != notAnOrganization {
		return false, err
	}
	if !slices.ContainsFunc(teams, onlyAssignable) {
		a.writers.Put(repo, assignees)
		return true, nil
	}
	// Only a positive answer is reliable, since it leaves out a team's per-unit permissions.
	owner, name := split(repo)
	granted, response, err := a.client(ctx).CollaboratorPermission(owner, name, user.Login)
	err = a.explain(action, response, err)
	if err == nil && granted != nil && writes(granted.Permission) {
		return true, nil
	} else if err != nil && !rest.Unavailable(err) {
		return false, err
	}
	return a.writesByTeam(ctx, action, owner, teams, user)
}

// writesByTeam reports whether an assignee is in a team that may push, is in no team that only makes assignees, or
// owns the organization. Gitea shows a team's members only to other members, so the user is assumed to be in each
// hidden team that may not push.
func (a *adapter) writesByTeam(
	ctx context.Context, action, org string, teams []*sdk.Team, user forge.User,
) (bool, error) {
	mayBeReadOnly := false
	for _, team := range teams {
		members, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
			return a.client(ctx).ListTeamMembers(team.ID, sdk.ListTeamMembersOptions{ListOptions: page})
		})
		hidden := rest.Unavailable(err)
		switch {
		case rest.Status(err) == http.StatusForbidden && strings.Contains(err.Error(), "read:organization"):
			return false, fmt.Errorf("%s: some of the repository's teams have no write access, "+
				"and the token cannot see who is in them: "+
				"give it the scope read:organization, and put its user in the teams that push", action)
		case err != nil && !hidden:
			return false, err
		case pushes(team) && includes(members, user):
			return true, nil
		case onlyAssignable(team) && (hidden || includes(members, user)):
			mayBeReadOnly = true
		}
	}
	if !mayBeReadOnly {
		return true, nil
	}
	role, response, err := a.client(ctx).GetOrgPermissions(org, user.Login)
	err = a.explain(action, response, err)
	if rest.Unavailable(err) {
		return false, nil
	}
	return err == nil && role.IsOwner, err
}

func (a *adapter) InGroup(ctx context.Context, group string, user forge.User) (bool, error) {
	action := fmt.Sprintf("look for %s in %s", user.Login, group)
	hidden := rest.HiddenGroup(group, "put the token's user in the team and give the token the scope read:organization")
	org, name := split(group)
	if org == "" || name == "" {
		return false, rest.HiddenGroup(group, "write it as ORG/TEAM")
	}
	teams, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.Team, *sdk.Response, error) {
		return a.client(ctx).ListOrgTeams(org, sdk.ListTeamsOptions{ListOptions: page})
	})
	i := slices.IndexFunc(teams, func(team *sdk.Team) bool { return strings.EqualFold(team.Name, name) })
	if err != nil && !rest.Unavailable(err) {
		return false, err
	} else if i < 0 {
		return false, hidden
	}
	members, err := list(a, action, func(page sdk.ListOptions) ([]*sdk.User, *sdk.Response, error) {
		return a.client(ctx).ListTeamMembers(teams[i].ID, sdk.ListTeamMembersOptions{ListOptions: page})
	})
	if rest.Unavailable(err) {
		return false, hidden
	}
	return includes(members, user), err
}

func includes(users []*sdk.User, user forge.User) bool {
	return slices.ContainsFunc(users, func(u *sdk.User) bool { return u.ID == user.ID })
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func pushes(team *sdk.Team) bool {
	return team.Permission == sdk.AccessModeOwner || team.Permission == sdk.AccessModeAdmin ||
		writes(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)]))
}

// onlyAssignable reports whether a team makes its members assignees without letting them push.
func onlyAssignable(team *sdk.Team) bool {
	assignable := writes(team.Permission)
	for unit, mode := range team.UnitsMap {
		assignable = assignable || writes(sdk.AccessMode(mode)) ||
			unit == string(sdk.RepoUnitPulls) && sdk.AccessMode(mode) == sdk.AccessModeRead
	}
	return assignable && !pushes(team)
}
