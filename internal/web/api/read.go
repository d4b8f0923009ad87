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
	if err := c.requireComplete(err); err != nil {
		return err
	}
	c.gin.JSON(http.StatusOK, newStatus(status))
	return nil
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

func list[From, To any](
	c call, read func(context.Context, overview.Query) (overview.Page[From], error), convert func(From) To,
) error {
	q, err := c.query()
	if err != nil {
		return err
	}
	page, err := read(c.ctx, q)
	if err := c.requireComplete(err); err != nil {
		return err
	}
	c.gin.JSON(http.StatusOK, Page[To]{Items: each(page.Items, convert), Next: page.Next})
	return nil
}

func (c call) query() (q overview.Query, err error) {
	q = overview.Query{Repo: c.gin.Query("repo"), Cursor: c.gin.Query("cursor")}
	q.Limit, err = strconv.Atoi(cmp.Or(c.gin.Query("limit"), defaultLimit))
	if err != nil || q.Limit < 1 || q.Limit > MaxLimit {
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

// requireComplete returns err, or errForge if a repository was left out because the forge did not answer. A script must
// not mistake a partial list for the complete list.
func (c call) requireComplete(err error) error {
	if accessErr := c.reader.AccessError(); err == nil && accessErr != nil {
		c.Log.Warn("could not ask the Git host what a user may read", "error", accessErr)
		return errForge
	}
	return err
}
