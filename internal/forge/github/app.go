package github

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	sdk "github.com/google/go-github/v60/github"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// renewal is how long before its expiry a token is replaced, so that it outlasts a slow fetch.
const renewal = 15 * time.Minute

// app is a GitHub App. It acts through short-lived tokens of its installations.
type app struct {
	adapter *adapter
	id      int64
	key     *rsa.PrivateKey
	// client signs in as the App itself, which can do little but get those tokens.
	client *client

	mu     sync.Mutex
	grants map[string]*grant
	// installedOn holds the installation of each repository, as they were last listed.
	installedOn map[string]int64
}

func newApp(a *adapter, id int64, pemKey string) (*app, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(strings.TrimSpace(pemKey)))
	if err != nil {
		return nil, errors.New("the App's private key is not an RSA key in PEM form: " +
			"give the whole .pem file from the App's settings")
	}
	p := &app{adapter: a, id: id, key: key, grants: map[string]*grant{}}
	p.client = a.newClient(p)
	return p, nil
}

// token returns the App's JWT. To allow for clock skew, it is backdated and expires before GitHub's limit of ten
// minutes.
func (p *app) token(context.Context) (string, error) {
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:   strconv.FormatInt(p.id, 10),
		IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(p.key)
}

func (*app) refused() {}

// explain is adapter.explain for calls that authenticate as the App itself.
func (p *app) explain(action string, response *sdk.Response, err error) error {
	err = p.adapter.explain(action, response, err)
	if rest.Status(err) == http.StatusUnauthorized {
		return fmt.Errorf("%s: GitHub does not accept the key of App %d: "+
			"check the App's id, its private key and this machine's clock", action, p.id)
	}
	return err
}

// grant is an installation's token, kept fresh, and the client that uses it.
type grant struct {
	client *client
	mint   func(context.Context) (*sdk.InstallationToken, error)
	// minting is a lock that a cancelled caller can stop waiting for.
	minting chan struct{}
	current atomic.Pointer[sdk.InstallationToken]
}

func (g *grant) token(ctx context.Context) (string, error) {
	select {
	case g.minting <- struct{}{}:
		defer func() { <-g.minting }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if current := g.current.Load(); time.Until(current.GetExpiresAt().Time) > renewal {
		return current.GetToken(), nil
	}
	minted, err := g.mint(ctx)
	if err != nil {
		return "", err
	}
	g.current.Store(minted)
	return minted.GetToken(), nil
}

func (g *grant) refused() { g.current.Store(nil) }

func (p *app) grant(key string, mint func(context.Context) (*sdk.InstallationToken, error)) *grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.grants[key] == nil {
		g := &grant{mint: mint, minting: make(chan struct{}, 1)}
		g.client = p.adapter.newClient(g)
		p.grants[key] = g
	}
	return p.grants[key]
}

func (p *app) mint(
	ctx context.Context, installation int64, options sdk.InstallationTokenOptions,
) (*sdk.InstallationToken, error) {
	token, response, err := p.client.Apps.CreateInstallationToken(ctx, installation, &options)
	return token, p.explain(fmt.Sprint("get a token of installation ", installation), response, err)
}

func (p *app) installation(ctx context.Context, repo string) (*sdk.Installation, error) {
	owner, name := split(repo)
	found, response, err := p.client.Apps.FindRepositoryInstallation(ctx, owner, name)
	err = p.explain("find the App's installation on "+repo, response, err)
	if errors.Is(err, forge.ErrNotFound) {
		return nil, fmt.Errorf("%w; install the App on the repository", err)
	}
	return found, err
}

// onRepo returns a grant that reaches one repository and no other.
func (p *app) onRepo(repo string) *grant {
	return p.grant("repository "+repo, func(ctx context.Context) (*sdk.InstallationToken, error) {
		installation, err := p.installation(ctx, repo)
		if err != nil {
			return nil, err
		}
		owner, name := split(repo)
		token, err := p.mint(ctx, installation.GetID(), sdk.InstallationTokenOptions{Repositories: []string{name}})
		if rest.Status(err) != http.StatusUnprocessableEntity {
			return token, err
		}
		// After a rename the old path still redirects to the repository, but a token cannot be issued for it.
		renamed, response, err := p.onInstallation(installation.GetID()).client.Repositories.Get(ctx, owner, name)
		if err != nil {
			return nil, p.adapter.explain("read "+repo, response, err)
		}
		return p.mint(ctx, installation.GetID(), sdk.InstallationTokenOptions{RepositoryIDs: []int64{renamed.GetID()}})
	})
}

// onInstallation returns a grant that can only list and describe an installation's repositories.
func (p *app) onInstallation(id int64) *grant {
	return p.grant(fmt.Sprint("installation ", id), func(ctx context.Context) (*sdk.InstallationToken, error) {
		permissions := &sdk.InstallationPermissions{Metadata: new("read")}
		return p.mint(ctx, id, sdk.InstallationTokenOptions{Permissions: permissions})
	})
}

// forPolling returns a read-only grant, which is never given to git. One grant serves all of an installation's
// repositories, since a token for each repository would cost two calls an hour.
func (p *app) forPolling(repo string) *grant {
	p.mu.Lock()
	id, listed := p.installedOn[repo]
	p.mu.Unlock()
	if !listed {
		return p.onRepo(repo)
	}
	return p.grant(fmt.Sprint("polling ", id), func(ctx context.Context) (*sdk.InstallationToken, error) {
		permissions := &sdk.InstallationPermissions{Contents: new("read"), PullRequests: new("read")}
		return p.mint(ctx, id, sdk.InstallationTokenOptions{Permissions: permissions})
	})
}

// onTeams returns a grant that can only read an organization's members.
func (p *app) onTeams(org string) *grant {
	return p.grant("organization "+org, func(ctx context.Context) (*sdk.InstallationToken, error) {
		installation, response, err := p.client.Apps.FindOrganizationInstallation(ctx, org)
		if err != nil {
			return nil, p.explain("find the App's installation on "+org, response, err)
		}
		if installation.GetPermissions().GetMembers() == "" {
			return nil, fmt.Errorf("the App's permission to read Members: %w", forge.ErrNotFound)
		}
		permissions := &sdk.InstallationPermissions{Members: new("read")}
		return p.mint(ctx, installation.GetID(), sdk.InstallationTokenOptions{Permissions: permissions})
	})
}

// installations lists the App's installations, except the suspended ones, which get no token.
func (p *app) installations(ctx context.Context) ([]*sdk.Installation, error) {
	all, err := rest.Pages(func(page int) ([]*sdk.Installation, int, error) {
		found, response, err := p.client.Apps.ListInstallations(ctx, &sdk.ListOptions{Page: page, PerPage: fullPage})
		if err != nil {
			return nil, 0, p.explain("list the App's installations", response, err)
		}
		return found, nextPage(response, page, len(found)), nil
	})
	return slices.DeleteFunc(all, func(i *sdk.Installation) bool { return i.SuspendedAt != nil }), err
}

func (p *app) repos(ctx context.Context) ([]*sdk.Repository, error) {
	installations, err := p.installations(ctx)
	if err != nil {
		return nil, err
	}
	var all []*sdk.Repository
	var failure error
	installedOn := map[string]int64{}
	for _, installation := range installations {
		action := "list the App's repositories"
		repos, err := list(p.adapter, action, func(page sdk.ListOptions) ([]*sdk.Repository, *sdk.Response, error) {
			found, response, err := p.onInstallation(installation.GetID()).client.Apps.ListRepos(ctx, &page)
			if err != nil || found == nil {
				return nil, response, err
			}
			return found.Repositories, response, nil
		})
		failure = cmp.Or(failure, err)
		all = append(all, repos...)
		for _, repo := range repos {
			installedOn[repo.GetFullName()] = installation.GetID()
		}
	}
	if failure != nil {
		return all, failure // The other installations' repositories can still be found by their IDs.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.installedOn = installedOn
	return all, nil
}

func (p *app) describe(ctx context.Context) (*sdk.App, error) {
	described, response, err := p.client.Apps.Get(ctx, "")
	return described, p.explain("read the App", response, err)
}

// self returns the bot account that the App writes as. Its ID differs from the App's ID.
func (p *app) self(ctx context.Context) (forge.User, error) {
	described, err := p.describe(ctx)
	if err != nil {
		return forge.User{}, err
	}
	installations, err := p.installations(ctx)
	if err != nil {
		return forge.User{}, err
	}
	if len(installations) == 0 {
		return forge.User{}, fmt.Errorf("the App %s is not installed anywhere: "+
			"install it on the repositories that it should serve", described.GetSlug())
	}
	return p.adapter.account(ctx, p.onInstallation(installations[0].GetID()).client, described.GetSlug()+"[bot]")
}
