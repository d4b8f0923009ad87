package api

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/web/overview"
)

const (
	maxOrderBytes  = 16 << 10
	maxReasonBytes = 500
)

// freeze takes the place of one with the same glob and forge.
func (c call) freeze() error {
	f, err := c.orderedFreeze()
	if err != nil {
		return err
	}
	detail := scopeOf(f) + ": " + f.Reason
	if !f.Until.IsZero() {
		detail += " (until " + f.Until.Format(time.RFC3339) + ")"
	}
	_, err = record.Update(c.ctx, c.Source.Store, func(tx *record.Tx) error {
		thaw(tx, f)
		*tx.Freezes() = append(*tx.Freezes(), f)
		tx.Audit(record.Audit{Actor: f.By, Event: record.EventFreeze, Detail: detail})
		return nil
	})
	if err != nil {
		return err
	}
	inForce, err := c.reader.Freezes(c.ctx, overview.Query{Limit: math.MaxInt})
	if err != nil {
		return err
	}
	made := overview.Freeze{Freeze: f}
	if i := slices.IndexFunc(inForce.Items, func(other overview.Freeze) bool { return !other.Configured && alike(other.Freeze, f) }); i >= 0 {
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
		return record.Freeze{}, badRequest(`the body must be JSON such as {"repo": "infra/**", "reason": "Year end"}: %v`, err)
	}
	f := record.Freeze{
		Match: strings.Trim(order.Repo, "/ "), Forge: order.Forge, Reason: strings.TrimSpace(markdown.Line(order.Reason)),
		By: actor(order.By), Since: time.Now().UTC(), Until: order.Until.UTC(),
	}
	forges := slices.Sorted(maps.Keys(c.Source.Config.Forges))
	switch {
	case f.Match == "":
		return f, badRequest("repo is missing: give a repository's path, or a glob such as infra/** or **")
	case f.Reason == "" || len(f.Reason) > maxReasonBytes:
		return f, badRequest("reason must say why, in %d bytes at most: it is shown to whoever is refused", maxReasonBytes)
	case f.Forge != "" && !slices.Contains(forges, f.Forge):
		return f, badRequest("forge must be one of %s", strings.Join(forges, ", "))
	case f.Over(f.Since):
		return f, badRequest("until has passed already: give a later time, or none")
	}
	return f, checkGlob(f.Match)
}

func (c call) lift() error {
	f := record.Freeze{Match: strings.Trim(c.gin.Query("repo"), "/ "), Forge: c.gin.Query("forge")}
	_, err := record.Update(c.ctx, c.Source.Store, func(tx *record.Tx) error {
		if !thaw(tx, f) {
			return refusal{http.StatusNotFound, "no freeze in force was set through the API with exactly that repo and forge: list them with `planwarden freeze`"}
		}
		tx.Audit(record.Audit{Actor: actor(c.gin.Query("by")), Event: record.EventUnfreeze, Detail: scopeOf(f)})
		return nil
	})
	if err == nil {
		c.gin.Status(http.StatusNoContent)
	}
	return err
}

// thaw drops the freezes that are over and the one like f, and reports whether that was in force.
func thaw(tx *record.Tx, f record.Freeze) bool {
	inForce := slices.DeleteFunc(*tx.Freezes(), func(other record.Freeze) bool { return other.Over(time.Now()) })
	before := len(inForce)
	*tx.Freezes() = slices.DeleteFunc(inForce, func(other record.Freeze) bool { return alike(other, f) })
	return len(*tx.Freezes()) < before
}

func alike(a, b record.Freeze) bool { return strings.EqualFold(a.Match, b.Match) && a.Forge == b.Forge }

func scopeOf(f record.Freeze) string {
	if f.Forge == "" {
		return f.Match
	}
	return f.Match + " on " + f.Forge
}
