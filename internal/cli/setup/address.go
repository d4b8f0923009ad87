package setup

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/httpclient"
)

const probeTimeout = 5 * time.Second

var (
	kinds = []string{config.GitLab, config.GitHub, config.Gitea}
	// hosted gives the kind of each well-known public Git host.
	hosted = map[string]string{
		"gitlab.com":   config.GitLab,
		"github.com":   config.GitHub,
		"gitea.com":    config.Gitea,
		"codeberg.org": config.Gitea,
	}

	scpForm     = regexp.MustCompile(`^(?:[\w.-]+@)?([\w.-]+):([^/].*)$`)
	hostFirst   = regexp.MustCompile(`^[\w.-]+:\d+/|^(www\.)?(gitlab\.com|github\.com|gitea\.com|codeberg\.org)/`)
	segmentForm = regexp.MustCompile(`^[\pL\pN_.+-]+$`)

	// errAddress does not quote the address, which may contain a password.
	errAddress = errors.New("expected the address of one repository, such as https://git.example.com/infra/prod")
)

// address is what someone pasted for a repository.
type address struct {
	// origin is "SCHEME://HOST", or empty for a bare path.
	origin string
	// ssh is true when origin is only a guess from a host's name.
	ssh      bool
	segments []string
}

// parseAddress takes any page of a repository, a clone URL or a bare path. It drops a login.
func parseAddress(text string) (address, error) {
	if text = strings.TrimSpace(text); hostFirst.MatchString(text) {
		text = "https://" + text
	} else if scp := scpForm.FindStringSubmatch(text); scp != nil {
		text = "ssh://" + scp[1] + "/" + scp[2]
	}
	u, err := url.Parse(text)
	if err != nil {
		return address{}, errAddress
	}
	a := address{segments: strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })}
	switch host := strings.ToLower(u.Host); {
	case hosted[strings.TrimPrefix(host, "www.")] != "" && u.Scheme != "ssh":
		a.origin = "https://" + strings.TrimPrefix(host, "www.")
	case (u.Scheme == "http" || u.Scheme == "https") && host != "":
		a.origin = u.Scheme + "://" + host
	case u.Scheme == "ssh" && host != "":
		a.origin = "https://" + strings.TrimSuffix(host, ":"+u.Port())
		a.ssh = true
	case u.Scheme != "" || host != "":
		return address{}, errAddress
	}
	if len(a.segments) < 2 {
		return address{}, errAddress
	}
	return a, nil
}

// under returns the path segments that follow the site's own path. ok is false if the address is not on that site.
func (a address) under(site string) (rest []string, ok bool) {
	u, err := url.Parse(site)
	if err != nil {
		return nil, false
	}
	if a.origin == "" || a.ssh { // Neither has the site's sub-path.
		return a.segments, a.origin == "" || strings.EqualFold(a.origin, "https://"+u.Hostname())
	}
	path, ok := strings.CutPrefix("/"+strings.Join(a.segments, "/"), strings.TrimRight(u.Path, "/")+"/")
	return strings.Split(path, "/"), ok && strings.EqualFold(a.origin, u.Scheme+"://"+u.Host)
}

// repoPath returns the repository's path, without the segments that name a page within the repository.
func repoPath(kind string, segments []string) (string, error) {
	if page := slices.Index(segments, "-"); kind == config.GitLab && page >= 0 {
		segments = segments[:page]
	} else if kind != config.GitLab {
		segments = segments[:min(len(segments), 2)]
	}
	if len(segments) < 2 || slices.ContainsFunc(segments, func(s string) bool { return !segmentForm.MatchString(s) }) {
		return "", errAddress
	}
	return strings.TrimSuffix(strings.Join(segments, "/"), ".git"), nil
}

// site is a forge's address and kind. Either may be empty while it is not known.
type site struct{ kind, url string }

// sites lists where the forge of an address may be: at its origin, or under a sub-path.
func (a address) sites() []string {
	sites := []string{a.origin}
	for i := 0; !a.ssh && i < min(len(a.segments)-2, 2); i++ {
		sites = append(sites, sites[i]+"/"+a.segments[i])
	}
	return sites
}

// identify finds the first of urls at which a forge's API asks for a login. It sends no token. It returns an error
// only for a network failure, and the zero site if it finds no forge.
func identify(ctx context.Context, client *http.Client, urls []string) (site, error) {
	direct := httpclient.WithoutRedirects(client)
	direct.Timeout = probeTimeout
	for _, base := range urls {
		if kind := hosted[strings.TrimPrefix(base, "https://")]; kind != "" {
			return site{kind, base}, nil
		}
		for _, p := range probes {
			if found, err := p.try(ctx, direct, base); err != nil {
				return site{}, err
			} else if found {
				return site{p.kind, base}, nil
			}
		}
	}
	return site{}, nil
}

// probe recognizes a kind of forge by the text of its refusal. The status is not enough, since a proxy may refuse any
// path.
type probe struct{ kind, path, words string }

var probes = []probe{
	{config.GitLab, "/api/v4/user", `"401 Unauthorized"`},
	{config.GitHub, "/api/v3/user", `"documentation_url"`},
	{config.Gitea, "/api/v1/user", `"message"`},
}

func (p probe) try(ctx context.Context, client *http.Client, base string) (found bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base+p.path, nil)
	if err != nil {
		return false, err
	}
	response, err := client.Do(request)
	if err != nil {
		return false, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4096))
	refused := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
	return refused && strings.Contains(string(body), p.words), err
}
