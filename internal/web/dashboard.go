package web

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/web/api"
	"github.com/planwarden/planwarden/internal/web/overview"
	"github.com/planwarden/planwarden/internal/web/signin"
)

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// dashboard serves the HTML pages. The pages are read-only.
type dashboard struct {
	api.Options
	// base is the path of public_url, which starts every link.
	base      string
	templates templates
	origins   *http.CrossOriginProtection
}

// Mount adds the dashboard and the API to a router, and returns the handler that serves it.
func Mount(router *gin.Engine, opts api.Options) http.Handler {
	d := &dashboard{Options: opts, base: opts.Source.Config.BasePath(), origins: http.NewCrossOriginProtection()}
	d.templates = newTemplates(links{d.base})
	if public, err := url.Parse(opts.Source.Config.PublicURL); err == nil && public.Host != "" {
		// For a proxy that changes the Host header. The address was checked when it was read.
		_ = d.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	}
	api.Routes(router, opts)
	d.routes(router)
	// The router's own redirects know nothing of a path in public_url.
	router.RedirectTrailingSlash = false
	router.HandleMethodNotAllowed = true
	router.NoMethod(api.Unknown)
	router.NoRoute(api.Unknown, d.unknown)
	return d.under(router)
}

func (d *dashboard) routes(r gin.IRouter) {
	r.GET("/static/:name", asset)

	pages := r.Group("", d.guard)
	pages.Match([]string{http.MethodGet, http.MethodHead}, "/", d.signedIn(visit.overview))
	pages.GET("/runs", d.signedIn(visit.runs))
	pages.GET("/runs/*key", d.signedIn(visit.run))
	pages.GET("/requests/*key", d.signedIn(visit.request))
	pages.GET("/roots", d.signedIn(visit.roots))
	pages.GET("/roots/*key", d.signedIn(visit.root))
	pages.GET("/guests", d.signedIn(visit.guests))
	pages.GET("/audit", d.signedIn(visit.audit))

	pages.GET("/login", d.offerSignIn)
	pages.POST("/login", d.signInWithToken)
	pages.GET("/login/:forge", d.beginSignIn)
	pages.GET("/login/:forge/callback", d.finishSignIn)
	pages.POST("/logout", d.signOut)
}

func (d *dashboard) unknown(c *gin.Context) {
	setHeaders(c)
	d.render(c, http.StatusNotFound, notFound)
}

// under serves next both with and without the path of public_url as a prefix, since some proxies remove that prefix and
// others keep it.
func (d *dashboard) under(next http.Handler) http.Handler {
	base, _ := url.PathUnescape(d.base) // It comes from a parsed address.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.Path+"/", base+"/"); ok && base != "" {
			r = r.Clone(r.Context())
			r.URL.Path = "/" + strings.TrimSuffix(rest, "/")
			r.URL.RawPath = ""
		}
		next.ServeHTTP(w, r)
	})
}

func setHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", policy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "same-origin")
	c.Header("Cache-Control", "no-store")
}

func (d *dashboard) guard(c *gin.Context) {
	setHeaders(c)
	switch {
	case !d.Auth.TakesToken() && len(d.Auth.Forges()) == 0:
		d.render(c, http.StatusOK, page{Template: "setup", Title: "Set up access"})
	case d.origins.Check(c.Request) != nil:
		d.render(c, http.StatusForbidden, crossSite)
	default:
		return
	}
	c.Abort()
}

// page is what the layout is given.
type page struct {
	Template, Title string
	// Section is the link of the navigation bar to mark.
	Section string
	// Refresh is the number of seconds between updates, or 0 for a page that stays as it is.
	Refresh int
	Body    any

	// Visitor is nil when nobody is signed in.
	Visitor *signin.Visitor
	// Partial is true when the forge could not be asked about some repositories.
	Partial bool
}

func errorPage(title, remedy string) page {
	return page{Template: "trouble", Title: title, Body: remedy}
}

var (
	notFound = errorPage("There is no such page",
		"It may have expired, or belong to a repository that your account cannot read.")
	crossSite = errorPage("This form came from another site", "Open the dashboard directly, and try again there.")
)

// visit is one request by someone who is signed in.
type visit struct {
	gin    *gin.Context
	ctx    context.Context
	reader *overview.Reader
}

func (d *dashboard) signedIn(show func(visit) (page, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		visitor, err := d.Auth.FromBrowser(c.Request)
		if err != nil {
			d.refuseVisitor(c, err)
			return
		}
		reader := d.Source.For(visitor)
		status := http.StatusOK
		p, err := show(visit{gin: c, ctx: c.Request.Context(), reader: reader})
		p.Partial = reader.AccessError() != nil
		if p.Partial {
			d.warn(c, "could not ask the Git host what a user may read", reader.AccessError())
		}
		if err != nil {
			status, p = d.explain(c, err)
		}
		p.Visitor = &visitor
		d.render(c, status, p)
	}
}

func (d *dashboard) explain(c *gin.Context, err error) (status int, p page) {
	switch {
	case errors.Is(err, overview.ErrNotFound):
		return http.StatusNotFound, notFound
	case errors.Is(err, overview.ErrCursor):
		return http.StatusBadRequest, errorPage("This link is broken", "Start again from the list's first page.")
	}
	// The page does not show the error, which can contain a record's key, and so the name of a repository.
	d.warn(c, "could not read the store for a page", err)
	p = errorPage("The store could not be read",
		"This page reloads by itself when the store is back. The service's log has the cause.")
	p.Refresh = slowRefresh
	return http.StatusServiceUnavailable, p
}

// warn logs an error, unless the browser has already closed the connection.
func (d *dashboard) warn(c *gin.Context, message string, err error) {
	if c.Request.Context().Err() == nil {
		d.Log.Warn(message, "route", c.FullPath(), "error", err)
	}
}

func (d *dashboard) render(c *gin.Context, status int, p page) {
	var out bytes.Buffer
	if err := d.templates.execute(&out, p); err != nil {
		d.Log.Error("could not render a page", "route", c.FullPath(), "error", err)
		c.String(http.StatusInternalServerError, "This page could not be shown. The service's log has the cause.\n")
		return
	}
	c.Data(status, "text/html; charset=utf-8", bytes.Map(visible, out.Bytes()))
}

// visible drops the characters with which a name could reorder or hide the text around it.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}
