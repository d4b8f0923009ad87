package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// actor returns the audit log's name for a caller with the admin token. by is the name that the caller gave, or "".
func actor(by string) string {
	by = markdown.Cut(strings.TrimSpace(markdown.Line(by)), 100)
	if by == "" {
		return "admin token"
	}
	return "admin token (" + by + ")"
}

func (c call) release() error {
	ref, rest, err := record.ParseKey(c.gin.Query("request"))
	if err != nil || rest != "" {
		return badRequest("request must be the id of a merge request, such as gitlab:infra/prod:12: see %s/locks",
			Prefix)
	}
	// Without this check, the bot would treat a mistyped ID as a merge request that it has not read yet.
	known, err := record.View(c.ctx, c.Source.Store, func(tx *record.Tx) bool { return tx.Request(ref).Reads > 0 })
	if err != nil {
		return err
	}
	if !known {
		return refusal{http.StatusNotFound, "no merge request has that id: see " + Prefix + "/locks"}
	}
	err = c.Warden.Release(c.ctx, ref, actor(c.gin.Query("by")))
	if _, isRefusal := errors.AsType[command.ReleaseError](err); isRefusal {
		return refusal{http.StatusConflict, err.Error()}
	}
	if err != nil {
		return err
	}
	c.gin.Status(http.StatusNoContent)
	return nil
}

func (c call) backup() error {
	c.attach("application/octet-stream", "planwarden.backup")
	return store.Backup(c.ctx, c.Source.Store, c.gin.Writer)
}
