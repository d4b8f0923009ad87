// Package web serves the dashboard, the JSON API and the health checks.
package web

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/gin-gonic/gin"
)

// Pinger is the part of the store that readiness depends on.
type Pinger interface {
	Ping(ctx context.Context) error
}

// Health adds two routes. /healthz succeeds while the process runs. /readyz succeeds while webhooks can be stored and
// the disk has room to act on them. Neither depends on a forge.
func Health(r gin.IRouter, store Pinger, checkDisk func() error) {
	r.GET("/healthz", func(c *gin.Context) { c.String(http.StatusOK, "ok\n") })
	r.GET("/readyz", func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c.Request.Context(), 2*time.Second)
		defer cancel()
		err := store.Ping(ctx)
		full := checkDisk()
		switch {
		case err == nil && full != nil:
			c.String(http.StatusServiceUnavailable, "nothing can be planned or applied: %v\n", full)
		case err == nil:
			c.String(http.StatusOK, "ok\n")
		case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
			c.String(http.StatusServiceUnavailable, "the store does not answer in time: %v\n", err)
		default:
			c.String(http.StatusServiceUnavailable, "the store cannot be written: %v\n", err)
		}
	})
}
