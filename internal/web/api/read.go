package api

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/web/overview"
)

const (
	defaultLimit = "50"
	// MaxLimit is the most items that a page can have.
	MaxLimit = 500
)

func (c call) status() error {
	status, err := c.reader.Status(c.ctx)
	if err = c.whole(err); err == nil {
		c.gin.JSON(http.StatusOK, newStatus(status))
	}
	return err
}

func (c call) runs() error {
	root := c.gin.Query("root")
	if root == "" {
		return list(c, c.reader.Runs, newRun)
	}
	if _, _, ok := record.ParseRootKey(root); !ok {
		return badRequest("root must be the id of a root, such as gitlab:infra/prod:web: see %s/roots", Prefix)
	}
	return list(c, func(ctx context.Context, q overview.Query) (overview.Page[overview.Run], error) {
		return c.reader.RunsOn(ctx, root, q)
	}, newRun)
}

func (c call) run() error {
	run, err := c.reader.Run(c.ctx, strings.TrimPrefix(c.gin.Param("id"), "/"))
	if err == nil {
		c.gin.JSON(http.StatusOK, RunDetail{Run: newRun(run.Run), Steps: each(run.Details, newStep)})
	}
	return err
}

func (c call) locks() error { return list(c, c.reader.Locks, newLock) }

func (c call) roots() error { return list(c, c.reader.Roots, newRoot) }

func (c call) freezes() error { return list(c, c.reader.Freezes, newFreeze) }

func list[From, To any](c call, read func(context.Context, overview.Query) (overview.Page[From], error), convert func(From) To) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	page, err := read(c.ctx, q)
	if err = c.whole(err); err == nil {
		c.gin.JSON(http.StatusOK, Page[To]{Items: each(page.Items, convert), Next: page.Next})
	}
	return err
}

func (c call) query() (q overview.Query, err error) {
	q.Repo, q.Cursor = c.gin.Query("repo"), c.gin.Query("cursor")
	if q.Limit, err = strconv.Atoi(cmp.Or(c.gin.Query("limit"), defaultLimit)); err != nil || q.Limit < 1 || q.Limit > MaxLimit {
		return q, badRequest("limit must be a number from 1 to %d", MaxLimit)
	}
	return q, checkGlob(q.Repo)
}

func checkGlob(glob string) error {
	if strings.Contains(glob, ":") || !doublestar.ValidatePattern(glob) {
		return badRequest("repo must be a repository's path or a glob, such as infra/prod or infra/**")
	}
	return nil
}

// whole keeps a list that lacks a repository, since the forge did not answer, from passing for the whole.
func (c call) whole(err error) error {
	if doubt := c.reader.Doubt(); err == nil && doubt != nil {
		c.Log.Warn("could not ask the forge what a user may read", "error", doubt)
		return errForge
	}
	return err
}
