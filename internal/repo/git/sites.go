package git

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
)

// Site is an address on whose host submodules may be.
type Site struct {
	URL string
	// Authorization, unless empty, is the value of that HTTP header for the repositories under URL.
	Authorization string
}

var (
	// scpForm is an SSH address without a scheme, such as git@example.com:infra/modules.git.
	scpForm = regexp.MustCompile(`^(?:[^@/:]+@)?([^@/:]+):(?:/?([^/:].*))$`)
	// plainPath matches a path that no server could read as a different path. That matters because the path chooses the
	// credential.
	plainPath = regexp.MustCompile(`^(/[\pL\pN_.~+@ -]+)+$`)

	errBadAddress = errors.New("its address in .gitmodules names no repository on a web or SSH host")
)

// locate returns how to reach the submodule at an address from .gitmodules, or why that is not allowed.
// A relative address starts from parent. forgeURL is the forge's own address, whose token is never returned.
func locate(address, parent, forgeURL string, sites []Site) (forge.Remote, error) {
	target, err := parseAddress(address, parent)
	if err != nil {
		return forge.Remote{}, err
	}
	isWeb := target.Scheme == "http" || target.Scheme == "https"
	for i, site := range slices.Concat([]Site{{URL: forgeURL}}, sites) {
		base, err := url.Parse(site.URL)
		if err != nil || base.Host == "" || !strings.EqualFold(base.Hostname(), target.Hostname()) ||
			isWeb && explicitPort(base) != explicitPort(target) {
			continue
		}
		found := &url.URL{Scheme: base.Scheme, Host: base.Host, Path: target.Path}
		if i == 0 && !isWeb {
			found.Path = base.Path + target.Path // A forge's SSH addresses lack the folder that it is served under.
		}
		return forge.Remote{URL: found.String(), Authorization: authorizationFor(found, sites)}, nil
	}
	return forge.Remote{}, fmt.Errorf("it is on another host, %s: "+
		"ask the operator to list it in this repository's `submodule_hosts` or `module_tokens`", target.Host)
}

// parseAddress returns an absolute address with a clean path.
func parseAddress(address, parent string) (*url.URL, error) {
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		address = parent + "/" + address
	} else if parts := scpForm.FindStringSubmatch(address); parts != nil {
		address = "ssh://" + parts[1] + "/" + parts[2]
	}
	target, err := url.Parse(address)
	if err != nil || target.Host == "" ||
		!slices.Contains([]string{"http", "https", "ssh", "git", "git+ssh", "ssh+git"}, target.Scheme) {
		return nil, errBadAddress
	}
	if target.Path = path.Clean("/" + target.Path); !plainPath.MatchString(target.Path) {
		return nil, errBadAddress
	}
	return target, nil
}

// explicitPort returns an address's port, or "" if it is its scheme's usual one.
func explicitPort(u *url.URL) string {
	if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
		return ""
	}
	return u.Port()
}

// authorizationFor returns the credential of the longest site that an address lies under, or "".
func authorizationFor(address *url.URL, sites []Site) (authorization string) {
	longest := 0
	for _, site := range sites {
		base, err := url.Parse(site.URL)
		if err != nil || site.Authorization == "" || len(site.URL) <= longest {
			continue
		}
		if isUnder(address, base) || sameOrigin(address, base) && address.Path == base.Path+".git" {
			authorization, longest = site.Authorization, len(site.URL)
		}
	}
	return authorization
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && explicitPort(a) == explicitPort(b)
}

// isUnder reports whether an address is base, or lies below it.
func isUnder(address, base *url.URL) bool {
	return sameOrigin(address, base) && strings.HasPrefix(path.Clean("/"+address.Path)+"/", base.Path+"/")
}
