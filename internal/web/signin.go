package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"regexp"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/web/signin"
)

const (
	maxFormBytes = 16 << 10
	// maxNext bounds the address to return to after a sign-in, so that its cookie stays within a browser's limit.
	maxNext = 1500
)

// ownPage matches the addresses, below public_url, to which a sign-in may lead.
var ownPage = regexp.MustCompile(`^/(runs|requests|roots|guests|audit)([/?][!-\[\]-~]*)?$`)

var dotSegment = regexp.MustCompile(`(?i)/(\.|%2e){2}`)

// destination returns next if it is one of our pages, and else the first page.
func destination(next string) string {
	// A browser would turn "/runs/../.." into an address outside public_url.
	if len(next) > maxNext || !ownPage.MatchString(next) || dotSegment.MatchString(next) {
		return "/"
	}
	return next
}

func redirect(c *gin.Context, address string) { c.Redirect(http.StatusSeeOther, address) }

type signInForm struct {
	Forges     []signInLink
	TakesToken bool
	Next       string
	// Problem is why the last try failed.
	Problem string
}

var brands = map[string]string{config.GitLab: "GitLab", config.GitHub: "GitHub", config.Gitea: "Gitea"}

type signInLink struct{ Forge, Address string }

// signInAt returns the address that starts a sign-in through a forge. It is under public_url, because the forge
// redirects the user back there, and the cookie must be set for that host.
func (d *dashboard) signInAt(forgeName, next string) string {
	return d.Source.Config.PublicURL + "/login/" + forgeName + "?" + url.Values{"next": {destination(next)}}.Encode()
}

func (d *dashboard) signInPage(c *gin.Context, status int, next, problem string) {
	form := signInForm{TakesToken: d.Auth.TakesToken(), Next: destination(next), Problem: problem}
	for _, name := range d.Auth.Forges() {
		link := signInLink{Forge: cmp.Or(brands[name], name), Address: d.signInAt(name, next)}
		form.Forges = append(form.Forges, link)
	}
	d.render(c, status, page{Template: "signin", Title: "Sign in", Body: form})
}

func (d *dashboard) refuseVisitor(c *gin.Context, err error) {
	next := c.Request.URL.RequestURI()
	if expired, ok := errors.AsType[signin.ExpiredError](err); ok {
		redirect(c, d.signInAt(expired.Forge, next))
		return
	}
	if errors.Is(err, signin.ErrTooManyTries) {
		d.tooManyTries(c, next)
		return
	}
	if errors.Is(err, signin.ErrStore) {
		status, p := d.explain(c, err)
		d.render(c, status, p)
		return
	}
	if errors.Is(err, signin.ErrNotSignedIn) {
		// Not a redirect, which a script would follow to a 200.
		c.Header("WWW-Authenticate", signin.Challenge)
		d.signInPage(c, http.StatusUnauthorized, next, "")
		return
	}
	d.warn(c, "could not check a session", err)
	d.signInPage(c, http.StatusBadGateway, next,
		"The Git host does not answer, so your access cannot be checked. Load this page again in a moment.")
}

const wrongToken = "That is not the admin token. It is admin_token in the service's configuration."

func (d *dashboard) tooManyTries(c *gin.Context, next string) {
	c.Header("Retry-After", signin.RetryAfter)
	d.signInPage(c, http.StatusTooManyRequests, next, wrongToken+" There were too many wrong tries.")
}

func (d *dashboard) offerSignIn(c *gin.Context) { d.signInPage(c, http.StatusOK, c.Query("next"), "") }

func (d *dashboard) signInWithToken(c *gin.Context) {
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, maxFormBytes)
	next := c.PostForm("next")
	switch err := d.Auth.SignInWithToken(c.Writer, c.Request, c.PostForm("token")); {
	case err == nil:
		redirect(c, d.base+destination(next))
	case errors.Is(err, signin.ErrTooManyTries):
		d.tooManyTries(c, next)
	default:
		d.signInPage(c, http.StatusForbidden, next, wrongToken)
	}
}

func (d *dashboard) beginSignIn(c *gin.Context) {
	address, ok := d.Auth.Begin(c.Writer, c.Param("forge"), destination(c.Query("next")))
	if !ok {
		d.unknown(c)
		return
	}
	redirect(c, address)
}

func (d *dashboard) finishSignIn(c *gin.Context) {
	switch next, err := d.Auth.Finish(c.Writer, c.Request, c.Param("forge")); {
	case err == nil:
		redirect(c, d.base+destination(next))
	case errors.Is(err, signin.ErrStale):
		d.signInPage(c, http.StatusBadRequest, next,
			"That sign-in took too long, or began in another browser or tab. Try again.")
	case errors.Is(err, signin.ErrDeclined):
		d.signInPage(c, http.StatusForbidden, next,
			"The Git host did not grant access. Try again, and authorize planwarden when it asks.")
	default:
		d.warn(c, "a sign-in failed", err)
		d.signInPage(c, http.StatusBadGateway, next,
			"The Git host did not complete the sign-in. Try again; if that fails too, the service's log has the cause.")
	}
}

func (d *dashboard) signOut(c *gin.Context) {
	if err := d.Auth.SignOut(c.Writer, c.Request); err != nil {
		d.warn(c, "could not store a sign-out", err)
		const remedy = "The sign-out could not be saved in the store. Try again in a moment. " +
			"If you must leave this browser now, delete its cookies."
		d.render(c, http.StatusServiceUnavailable, errorPage("You are still signed in", remedy))
		return
	}
	redirect(c, d.base+"/login")
}
