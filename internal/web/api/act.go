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

// actor names the admin token in the audit log, beside whoever says that they used it.
func actor(by string) string {
	if by = markdown.Cut(strings.TrimSpace(markdown.Line(by)), 100); by == "" {
		return "admin token"
	}
	return "admin token (" + by + ")"
}

func (c call) release() error {
	ref, rest, err := record.ParseKey(c.gin.Query("request"))
	if err != nil || rest != "" {
		return badRequest("request must be the id of a merge request, such as gitlab:infra/prod:12: see %s/locks", Prefix)
	}
	// The bot would take a mistyped ID for a request that it has not met yet.
	known, err := record.View(c.ctx, c.Source.Store, func(tx *record.Tx) bool { return tx.Request(ref).Reads > 0 })
	if err != nil {
		return err
	}
	if !known {
		return refusal{http.StatusNotFound, "no merge request has that id: see " + Prefix + "/locks"}
	}
	err = c.Warden.Release(c.ctx, ref, actor(c.gin.Query("by")))
	if _, refused := errors.AsType[command.ReleaseError](err); refused {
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
