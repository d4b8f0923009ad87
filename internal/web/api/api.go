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

// Warden is the part of the bot that the API calls for a caller with the admin token.
type Warden interface {
	Release(ctx context.Context, ref record.Ref, actor string) error
	SetFreeze(context.Context, record.Freeze) error
	LiftFreeze(context.Context, record.Freeze) error
	CheckDrift(ctx context.Context, glob string) ([]drift.Checked, error)
}

// Options are the API's dependencies. All are required.
type Options struct {
	Source  overview.Source
	Auth    *signin.Authenticator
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
	problem := Problem{"the API has no such route or method: see " + Prefix + "/openapi.json"}
	c.AbortWithStatusJSON(c.Writer.Status(), problem)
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

// call is one authenticated HTTP request.
type call struct {
	Options
	gin    *gin.Context
	ctx    context.Context
	reader *overview.Reader
}

// refusal is an error that is sent to the caller as it is, with an HTTP status.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

var errForge = refusal{http.StatusBadGateway, "could not check your access with the Git host: try again"}

// reading wraps a handler that only reads. It accepts the admin token or a dashboard session.
func (o Options) reading(handle func(call) error) gin.HandlerFunc {
	return o.serve(handle, o.Auth.FromTokenOrSession)
}

// acting wraps a handler that needs the admin token. It accepts no cookie, so that no web page can make a browser call
// the handler.
func (o Options) acting(handle func(call) error) gin.HandlerFunc {
	return o.serve(handle, o.Auth.FromToken)
}

func (o Options) serve(handle func(call) error, identify func(*http.Request) (signin.Visitor, error)) gin.HandlerFunc {
	return func(g *gin.Context) {
		visitor, err := identify(g.Request)
		c := call{Options: o, gin: g, ctx: g.Request.Context(), reader: o.Source.For(visitor)}
		switch {
		case errors.Is(err, signin.ErrNotSignedIn):
			g.Header("WWW-Authenticate", signin.Challenge)
			err = refusal{http.StatusUnauthorized,
				"the token is missing or wrong: send the service's admin_token as `Authorization: Bearer TOKEN`"}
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
	answer, isRefusal := errors.AsType[refusal](err)
	switch {
	case isRefusal:
	case errors.Is(err, overview.ErrNotFound):
		answer = refusal{http.StatusNotFound, err.Error()}
	case errors.Is(err, overview.ErrCursor):
		answer = refusal{http.StatusBadRequest, err.Error()}
	default:
		if c.ctx.Err() == nil {
			c.Log.Error("an API call failed", "route", c.gin.FullPath(), "error", err)
		}
		// Only an admin sees the error, because it can contain a record's key, and so the name of a repository.
		answer = refusal{http.StatusInternalServerError, "the store could not be read: see the service's log"}
		if admin {
			answer.text = c.Secrets.String(err.Error())
		}
	}
	if c.gin.Writer.Written() {
		// Breaking the connection is the only way left to show that the response is incomplete.
		panic(http.ErrAbortHandler)
	}
	c.gin.Writer.Header().Del("Content-Type")
	c.gin.Writer.Header().Del("Content-Disposition")
	c.gin.JSON(answer.status, Problem{answer.text})
}
