package github

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

const (
	// AppID is the App that is installed on every repository, and AppBot the account that it writes as.
	AppID  = 4711
	AppBot = appSlug + "[bot]"
	// Actions is the account behind a job's token, which Server.Token gives for it.
	Actions = "github-actions[bot]"

	appSlug        = "planwarden-app"
	installationID = 815
	// appItself is the account for calls that are signed with the App's private key.
	appItself = "the App"
)

var (
	appEvents      = []string{"issue_comment", "pull_request", "pull_request_review", "push"}
	appPermissions = object{
		"contents": "write", "issues": "write", "members": "read", "metadata": "read", "pull_requests": "write",
		"statuses": "write",
	}

	errNotForApps = fakeforge.Refuse(http.StatusForbidden, "Resource not accessible by integration")

	appKey = sync.OnceValue(func() *rsa.PrivateKey {
		key, _ := rsa.GenerateKey(rand.Reader, 2048) // It fails only for a bad size.
		return key
	})
)

// AppKey returns the App's private key in PEM form.
func AppKey() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())}))
}

// SetTokenLife sets how long new installation tokens last, in place of an hour.
func (s *Server) SetTokenLife(life time.Duration) { s.tokenLife.Store(int64(life)) }

func isBot(user *fakeforge.User) bool { return strings.HasSuffix(user.Login, "[bot]") }

func signedByApp(token string) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return &appKey().PublicKey, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(fmt.Sprint(AppID)), jwt.WithIssuedAt(),
		jwt.WithExpirationRequired())
	return err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

// handle adds a route that needs a token. A JWT signed with the App's key is refused.
func (s *Server) handle(route string, handler fakeforge.Handler) {
	s.Handle(strings.Replace(route, " ", " /api/v3", 1), func(c *call) (any, error) {
		if c.User.Login == appItself {
			return nil, fakeforge.ErrUnauthorized
		}
		return handler(c)
	})
}

func (s *Server) routeApp() {
	installation := object{
		"id": installationID, "app_id": AppID, "app_slug": appSlug, "permissions": appPermissions, "events": appEvents,
		"suspended_at": nil,
	}
	app := object{"id": AppID, "slug": appSlug, "permissions": appPermissions, "events": appEvents}
	always := func(reply any) fakeforge.Handler { return func(*call) (any, error) { return reply, nil } }
	for route, handler := range map[string]fakeforge.Handler{
		"GET /app":                                       always(app),
		"GET /app/installations":                         always([]object{installation}),
		"GET /repos/{owner}/{name}/installation":         always(installation),
		"GET /orgs/" + fakeforge.Owner + "/installation": always(installation),
		"GET /app/hook/config":                           s.getAppHook,
		"PATCH /app/hook/config":                         s.setAppHook,
		fmt.Sprintf("POST /app/installations/%d/access_tokens", installationID): s.createToken,
	} {
		s.Handle(strings.Replace(route, " ", " /api/v3", 1), func(c *call) (any, error) {
			if c.User.Login != appItself {
				return nil, fakeforge.ErrUnauthorized
			}
			return handler(c)
		})
	}
	s.handle("GET /installation/repositories", func(c *call) (any, error) {
		if !isBot(c.User) {
			return nil, fakeforge.ErrForbidden
		}
		repos := s.Repos()
		listed := page(c, repos, func(r *fakeforge.Repo) object { return repoJSON(r, nil) })
		return object{"total_count": len(repos), "repositories": listed}, nil
	})
}

// createToken narrows a token by repository, but not by permission.
func (s *Server) createToken(c *call) (any, error) {
	named := append(c.List("repositories"), c.List("repository_ids")...)
	reached := sets.Filter(s.Repos(), func(r *fakeforge.Repo) bool {
		return slices.Contains(named, r.Name()) || slices.Contains(named, fmt.Sprint(r.ID))
	})
	if len(reached) < len(named) {
		return nil, invalid(
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	grant := fakeforge.Grant{
		User: s.User(AppBot), Expires: time.Now().UTC().Add(time.Duration(s.tokenLife.Load())),
		Reaches: func(r *fakeforge.Repo) bool { return len(named) == 0 || slices.Contains(reached, r) },
	}
	return object{"token": s.NewToken(fmt.Sprint("ghs_", AppID, "_"), grant), "expires_at": apiTime(grant.Expires)}, nil
}

func (s *Server) getAppHook(*call) (any, error) {
	return hookConfigJSON(cmp.Or(s.SiteHook.Load(), &fakeforge.Hook{})), nil
}

func (s *Server) setAppHook(c *call) (any, error) {
	s.SiteHook.Store(&fakeforge.Hook{URL: c.Param("url"), Secret: c.Param("secret"), Events: appEvents})
	return s.getAppHook(c)
}
