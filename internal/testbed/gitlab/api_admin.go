package gitlab

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

func getToken(c *call) (any, error) {
	token := object{
		"id": c.User.ID, "user_id": c.User.ID, "name": "planwarden", "active": true, "revoked": false,
		"scopes": []string{"api"}, "expires_at": nil,
	}
	if at := c.Server.TokenExpiry(c.User); !at.IsZero() {
		// GitLab's description has a time here, and its documentation a date.
		token["expires_at"] = apiTime(at.Truncate(24 * time.Hour))
	}
	return token, nil
}

func getGroup(c *call) (any, error) {
	if c.Path("group") != testbed.Group {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Group Not Found")
	}
	return object{"full_path": testbed.Group}, nil
}

func getGroupMember(c *call) (any, error) {
	user := pathUser(c)
	if _, err := getGroup(c); err != nil || user == nil || !user.InGroup() {
		return nil, cmp.Or(err, fakeforge.ErrNotFound)
	}
	member := userJSON(c.Server, user)
	member["access_level"] = accessLevels[fakeforge.Reader]
	return member, nil
}

func (p *project) hookJSON(h *fakeforge.Hook) object {
	reply := object{"id": h.ID, "project_id": p.ID, "url": h.URL, "alert_status": "executable", "disabled_until": nil}
	for _, setting := range subscriptions {
		reply[setting] = h.Sends(setting)
	}
	if !p.old {
		reply["token_present"], reply["signing_token_present"] = h.Secret != "", h.SigningToken != ""
	}
	return reply
}

func (p *project) listHooks(c *call) (any, error) {
	if c.User.Role < fakeforge.Maintainer {
		return nil, fakeforge.ErrForbidden
	}
	return paged(c, p.Hooks, p.hookJSON)
}

// saveHook creates or updates a hook. Like GitLab, it allows two hooks with the same URL.
func (p *project) saveHook(c *call) (any, error) {
	hook := p.Hook(c.PathID("hook"))
	_, validKey := signingKey(c.Param("signing_token"))
	switch {
	case c.User.Role < fakeforge.Maintainer:
		return nil, fakeforge.ErrForbidden
	case hook == nil && c.Path("hook") != "":
		return nil, fakeforge.ErrNotFound
	case !strings.HasPrefix(c.Param("url"), "http"):
		return nil, fakeforge.Refuse(http.StatusUnprocessableEntity, "Invalid url given")
	case c.Has("signing_token") && !validKey && !p.old:
		return nil, fakeforge.Refuse(http.StatusUnprocessableEntity, "signing_token is invalid")
	case hook == nil:
		hook = &fakeforge.Hook{ID: p.Server.NextID(), Events: []string{"push_events"}}
		p.Hooks = append(p.Hooks, hook)
	}
	// A new url drops the old token.
	if c.Has("token") || hook.URL != c.Param("url") {
		hook.URL, hook.Secret = c.Param("url"), c.Param("token")
	}
	if c.Has("signing_token") && !p.old {
		hook.SigningToken = c.Param("signing_token")
	}
	events := []string{}
	for _, setting := range subscriptions {
		if c.Param(setting) == "true" || !c.Has(setting) && hook.Sends(setting) {
			events = append(events, setting)
		}
	}
	hook.Events = events
	return p.hookJSON(hook), nil
}
