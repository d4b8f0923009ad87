package executor

import (
	"encoding/base64"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// SubmoduleSites returns the hosts from which a repository may fetch submodules, in addition to its forge.
func SubmoduleSites(tokens []config.ModuleToken, hosts []string) (sites []git.Site) {
	for _, module := range tokens {
		login := base64.StdEncoding.EncodeToString([]byte(module.User + ":" + module.Token))
		sites = append(sites, git.Site{URL: module.URL, Authorization: "Basic " + login})
	}
	for _, host := range hosts {
		sites = append(sites, git.Site{URL: host})
	}
	return sites
}
