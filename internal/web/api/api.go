// Package api serves the JSON API under /api/v1, and defines its fields.
package api

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/web/overview"
	"github.com/planwarden/planwarden/internal/web/signin"
)

// Prefix starts every route of the API.
const Prefix = "/api/v1"

//go:embed openapi.yaml
var description []byte

// TokenFile is where a service without an admin_token keeps a token for the commands on its host.
func TokenFile(dataDir string) string { return filepath.Join(dataDir, "admin.token") }

// Warden is the part of the bot that the admin token can set to work.
type Warden interface {
	Release(ctx context.Context, ref record.Ref, actor string) error
	SetFreeze(context.Context, record.Freeze) error
	LiftFreeze(context.Context, record.Freeze) error
	CheckDrift(ctx context.Context, glob string) ([]drift.Checked, error)
}

// Options are what the API is served from. All are required.
type Options struct {
	Source  overview.Source
	Door    *signin.Door
	Warden  Warden
	Secrets *redact.Redactor
	Log     *slog.Logger
}

// Routes adds the API.
func Routes(r gin.IRouter, opts Options) {
	v1 := r.Group(Prefix, headers)
	v1.GET("/openapi.json", describe)

	v1.GET("/status", opts.reading(call.status))
	v1.GET("/runs", opts.reading(call.runs))
	v1.GET("/runs/*id", opts.reading(call.run))
	v1.GET("/locks", opts.reading(call.locks))
	v1.GET("/roots", opts.reading(call.roots))
	v1.GET("/guests", opts.reading(call.guests))
	v1.GET("/freeze", opts.reading(call.freezes))
	v1.GET("/audit", opts.reading(call.audit))

	v1.DELETE("/locks", opts.acting(call.release))
	v1.POST("/freeze", opts.acting(call.freeze))
	v1.DELETE("/freeze", opts.acting(call.lift))
	v1.POST("/drift", opts.acting(call.drift))
	v1.GET("/backup", opts.acting(call.backup))
}

// Unknown answers a request under /api/ that has no route, with the status that
// the router chose. It leaves other requests to the next handler.
func Unknown(c *gin.Context) {
	if !strings.HasPrefix(c.Request.URL.Path, "/api/") {
		return
	}
	headers(c)
	c.AbortWithStatusJSON(c.Writer.Status(), Problem{"the API has no such route or method: see " + Prefix + "/openapi.json"})
}

func headers(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
}

func describe(c *gin.Context) {
	document, err := yaml.YAMLToJSON(description)
	if err != nil {
		c.JSON(http.StatusInternalServerError, Problem{err.Error()})
		return
	}
	c.Data(http.StatusOK, "application/json", document)
}

// call is one request by someone who may make it.
type call struct {
	Options
	gin    *gin.Context
	ctx    context.Context
	reader *overview.Reader
}

// refusal is an error that is the caller's to mend.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

var errForge = refusal{http.StatusBadGateway, "the forge could not be asked what you may read: try again"}

// reading takes the admin token, or a dashboard's session.
func (o Options) reading(handle func(call) error) gin.HandlerFunc {
	return o.serve(handle, o.Door.ScriptOrSession)
}

// acting takes no cookie, so that no page, ours or another's, can make a browser act.
func (o Options) acting(handle func(call) error) gin.HandlerFunc {
	return o.serve(handle, o.Door.Script)
}

func (o Options) serve(handle func(call) error, identify func(*http.Request) (signin.Visitor, error)) gin.HandlerFunc {
	return func(g *gin.Context) {
		visitor, err := identify(g.Request)
		c := call{Options: o, gin: g, ctx: g.Request.Context(), reader: o.Source.For(visitor)}
		switch {
		case errors.Is(err, signin.ErrNobody):
			g.Header("WWW-Authenticate", signin.Challenge)
			err = refusal{http.StatusUnauthorized, "the token is missing or wrong: send the service's admin_token as `Authorization: Bearer TOKEN`"}
		case errors.Is(err, signin.ErrTooManyTries):
			g.Header("Retry-After", signin.RetryAfter)
			err = refusal{http.StatusTooManyRequests, "too many wrong tokens: send the service's admin_token"}
		case errors.Is(err, signin.ErrStore):
			// It is answered as any other failure of the store.
		case err != nil:
			o.Log.Warn("could not check a session", "error", err)
			err = errForge
		default:
			err = handle(c)
		}
		if err != nil {
			c.fail(err, visitor.Admin())
		}
	}
}

func (c call) fail(err error, admin bool) {
	no, refused := errors.AsType[refusal](err)
	switch {
	case refused:
	case errors.Is(err, overview.ErrNotFound):
		no = refusal{http.StatusNotFound, err.Error()}
	case errors.Is(err, overview.ErrCursor):
		no = refusal{http.StatusBadRequest, err.Error()}
	default:
		if c.ctx.Err() == nil {
			c.Log.Error("an API call failed", "route", c.gin.FullPath(), "error", err)
		}
		// An error can name a record, and so a repository.
		if no = (refusal{http.StatusInternalServerError, "the store could not be read: see the service's log"}); admin {
			no.text = c.Secrets.String(err.Error())
		}
	}
	if c.gin.Writer.Written() {
		// A broken connection is the only way left to say that the answer is not whole.
		panic(http.ErrAbortHandler)
	}
	c.gin.Writer.Header().Del("Content-Type")
	c.gin.Writer.Header().Del("Content-Disposition")
	c.gin.JSON(no.status, Problem{no.text})
}
