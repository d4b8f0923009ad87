// Package doctor checks everything that a configuration names, and says how to fix what fails. It changes nothing
// unless asked, and never opens the store, so it can run while the service is running.
package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/httpclient"
)

// Options say what to check.
type Options struct {
	Config *config.Server
	// Agent is nil for a server.
	Agent  *Agent
	Client *http.Client
	// NewForge is called for each token that is tried on a forge.
	NewForge func(config.Forge) (forge.Forge, error)
	// Timeout bounds each check.
	Timeout time.Duration

	// AdminToken, if set, is used to list the webhooks on the forge named AdminForge. AdminForge may be empty if there
	// is only one forge.
	AdminToken, AdminForge string
	// Repo, if set, limits the checks of iTop, chat and Proxmox to the entry under repos that serves this path. It
	// limits the other checks of entries to the file that contains that entry.
	Repo string
	// ProxmoxURL is the endpoint for tokens whose environment has no endpoint.
	ProxmoxURL string
	// SendMessage posts to each chat, and OpenTicket opens a ticket in each iTop.
	SendMessage, OpenTicket bool
}

type doctor struct{ Options }

type check func(context.Context) []Result

// Run runs all checks concurrently. The order of its results is always the same.
func Run(ctx context.Context, o Options) ([]Result, error) {
	if o.Timeout <= 0 {
		return nil, errors.New("--timeout must be longer than 0s")
	}
	// An administrator's token is never offered to a forge that it may not be for.
	names := sortedKeys(o.Config.Forges)
	if len(names) == 1 {
		o.AdminForge = cmp.Or(o.AdminForge, names[0])
	}
	if o.AdminToken != "" && !slices.Contains(names, o.AdminForge) {
		return nil, fmt.Errorf("say with --admin-forge which Git host the administrator's token is for: %s",
			strings.Join(names, ", "))
	}
	d := doctor{o}
	if err := d.checkScope(); err != nil {
		return nil, err
	}
	if o.Agent != nil {
		return together(ctx, d.agentChecks()), nil
	}
	host := []check{
		d.checkCustomers, d.timed(checkGit), d.timed(d.checkEngines), d.checkDataDir, d.checkSandbox,
		d.timed(d.checkRedis),
	}
	forges := []check{d.checkForges, d.timed(d.checkPublicURL)}
	return together(ctx, slices.Concat(
		host, d.downloadChecks(), forges, d.repoSettingChecks(), d.policyChecks(), d.itopChecks(), d.chatChecks(),
		d.proxmoxChecks(), d.clusterChecks(), []check{d.checkDelegated},
	)), nil
}

func together(ctx context.Context, checks []check) []Result {
	results := make([][]Result, len(checks))
	var group sync.WaitGroup
	for i, c := range checks {
		group.Go(func() { results[i] = c(ctx) })
	}
	group.Wait()
	return slices.Concat(results...)
}

func (d doctor) timed(c check) check {
	return func(ctx context.Context) []Result {
		ctx, cancel := context.WithTimeout(ctx, d.Timeout)
		defer cancel()
		return c(ctx)
	}
}

// Remedy returns the remedy for err if it is a network or TLS error. For any other error, it returns fallback.
func Remedy(err error, fallback string) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "Give the certificate authority (CA) as ca_file, and use a host name that is in the certificate."
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return "It did not answer in time. " +
			"Check the address, and any firewall or proxy (HTTPS_PROXY, NO_PROXY) on the way."
	}
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return "Check the address and its port, that the server is up, " +
			"and any proxy (HTTPS_PROXY, NO_PROXY) on the way."
	}
	return fallback
}

// status returns the HTTP status that a call without a body gets. It follows no redirect.
func (d doctor) status(ctx context.Context, method, url, authorization string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return 0, err
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := httpclient.WithoutRedirects(d.Client).Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// of returns the subject for a setting of an entry under repos, such as "iTop of infra/**".
func of(thing string, repo config.Repo) Subject {
	if repo.Match == "" {
		return Subject(thing)
	}
	return Subject(fmt.Sprintf("%s of %s", thing, repo.Match))
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
