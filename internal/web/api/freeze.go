package api

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/freezes"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/web/overview"
)

const (
	maxOrderBytes  = 16 << 10
	maxReasonBytes = 500
)

// freeze sets a freeze. It replaces an existing freeze that has the same glob and forge.
func (c call) freeze() error {
	f, err := c.orderedFreeze()
	if err != nil {
		return err
	}
	if err := c.Warden.SetFreeze(c.ctx, f); err != nil {
		return err
	}
	inForce, err := c.reader.Freezes(c.ctx, overview.Query{Limit: math.MaxInt})
	if err != nil {
		return err
	}
	made := overview.Freeze{Freeze: f}
	same := func(other overview.Freeze) bool {
		return !other.Configured && !other.StoreLost && freezes.Alike(other.Freeze, f)
	}
	if i := slices.IndexFunc(inForce.Items, same); i >= 0 {
		made = inForce.Items[i]
	}
	c.gin.JSON(http.StatusCreated, newFreeze(made))
	return nil
}

func (c call) orderedFreeze() (record.Freeze, error) {
	var order FreezeOrder
	decoder := json.NewDecoder(http.MaxBytesReader(c.gin.Writer, c.gin.Request.Body, maxOrderBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&order); err != nil {
		const example = `{"repo": "infra/**", "reason": "Year end"}`
		return record.Freeze{}, badRequest("the body must be JSON such as %s: %v", example, err)
	}
	f := record.Freeze{
		Match: strings.Trim(order.Repo, "/ "), Forge: order.Forge,
		Reason: strings.TrimSpace(markdown.Line(order.Reason)),
		By:     actor(order.By), Since: time.Now().UTC(), Until: order.Until.UTC(),
	}
	forges := slices.Sorted(maps.Keys(c.Source.Config.Forges))
	switch {
	case f.Match == "":
		return f, badRequest("repo is missing: give a repository's path, or a glob such as infra/** or **")
	case f.Reason == "" || len(f.Reason) > maxReasonBytes:
		return f, badRequest("reason must say why, in %d bytes at most: it is shown when an apply is refused",
			maxReasonBytes)
	case f.Forge != "" && !slices.Contains(forges, f.Forge):
		return f, badRequest("forge must be one of %s", strings.Join(forges, ", "))
	case f.Over(f.Since):
		return f, badRequest("until has passed already: give a later time, or leave it out")
	}
	return f, checkGlob(f.Match)
}

func (c call) lift() error {
	f := record.Freeze{
		Match: strings.Trim(c.gin.Query("repo"), "/ "), Forge: c.gin.Query("forge"), By: actor(c.gin.Query("by")),
	}
	err := c.Warden.LiftFreeze(c.ctx, f)
	if errors.Is(err, freezes.ErrNoSuchFreeze) {
		return refusal{http.StatusNotFound,
			"no active freeze was set through the API with exactly that repo and forge: " +
				"list the freezes with `planwarden freeze`"}
	}
	if err == nil {
		c.gin.Status(http.StatusNoContent)
	}
	return err
}
