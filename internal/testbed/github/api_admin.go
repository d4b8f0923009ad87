package github

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

func getSelf(c *call) (any, error) {
	if isBot(c.User) {
		return nil, errNotForApps
	}
	if at := c.Server.TokenExpiry(c.User); !at.IsZero() {
		c.Header.Set("GitHub-Authentication-Token-Expiration", at.Format("2006-01-02 15:04:05 MST"))
	}
	return userJSON(c.Server, c.User), nil
}

func getUser(c *call) (any, error) {
	if user := c.Server.User(c.Path("user")); user != nil {
		return userJSON(c.Server, user), nil
	}
	return nil, fakeforge.ErrNotFound
}

func getTeam(c *call) (any, error) {
	if c.Path("org")+"/"+c.Path("team") != testbed.Group {
		return nil, fakeforge.ErrNotFound
	}
	return object{"slug": c.Path("team")}, nil
}

// getMembership reports the outsider as invited but not yet a member.
func getMembership(c *call) (any, error) {
	user := c.Server.User(c.Path("user"))
	if _, err := getTeam(c); err != nil || user == nil || !user.InGroup() && user.Login != testbed.Outsider {
		return nil, fakeforge.ErrNotFound
	}
	return object{"role": "member", "state": map[bool]string{true: "active", false: pending}[user.InGroup()]}, nil
}

func hookConfigJSON(h *fakeforge.Hook) object {
	config := object{"url": h.URL, "content_type": "json", "insecure_ssl": "0"}
	if h.Secret != "" {
		config["secret"] = "********"
	}
	return config
}

func hookJSON(h *fakeforge.Hook) object {
	events := h.Events
	if events == nil {
		events = []string{"*"}
	}
	return object{
		"id": h.ID, "name": "web", "type": "Repository", "active": !h.Paused, "events": events,
		"config": hookConfigJSON(h), "last_response": object{"code": nil, "status": "unused", "message": nil},
	}
}

func (r *repository) listHooks(c *call) (any, error) {
	if c.User.Role < fakeforge.Maintainer {
		return nil, fakeforge.ErrNotFound
	}
	return page(c, r.Hooks, hookJSON), nil
}

func (r *repository) saveHook(c *call) (any, error) {
	hook, url := r.Hook(c.PathID("hook")), c.Field("config", "url")
	switch {
	case c.User.Role < fakeforge.Maintainer, hook == nil && c.Path("hook") != "":
		return nil, fakeforge.ErrNotFound
	case !strings.HasPrefix(url, "http"):
		return nil, invalid("url is not a valid URL")
	case slices.ContainsFunc(r.Hooks, func(h *fakeforge.Hook) bool { return h != hook && h.URL == url }):
		return nil, invalid("Hook already exists on this repository")
	case hook == nil:
		hook = &fakeforge.Hook{ID: r.Server.NextID(), Events: []string{"push"}}
		r.Hooks = append(r.Hooks, hook)
	}
	hook.URL, hook.Secret, hook.Paused = url, c.Field("config", "secret"), c.Param("active") == "false"
	if c.Has("events") {
		hook.Events = c.List("events")
	}
	return hookJSON(hook), nil
}
