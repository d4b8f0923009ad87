package doctor

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// repos returns the entries under repos that the Repo option selects.
func (d doctor) repos() []config.Repo {
	if d.Repo == "" {
		return d.Config.Repos
	}
	var selected []config.Repo
	for _, name := range d.forgeNames() {
		// A path may be served by another entry on each forge. FORGE/PATH says which is meant.
		entry, served := d.Config.Repo(name, d.Repo)
		if path, named := strings.CutPrefix(d.Repo, name+"/"); named && !served {
			entry, served = d.Config.Repo(name, path)
		}
		if served && !slices.ContainsFunc(selected, func(other config.Repo) bool { return sameEntry(other, entry) }) {
			selected = append(selected, entry)
		}
	}
	return selected
}

// forgeNames returns the names of the configured forges. An agent's file has them only in its entries under repos.
func (d doctor) forgeNames() (names []string) {
	if d.Agent == nil {
		return sortedKeys(d.Config.Forges)
	}
	for _, entry := range d.Config.Repos {
		names = append(names, entry.Forge)
	}
	return names
}

func sameEntry(a, b config.Repo) bool { return a.Match == b.Match && a.Forge == b.Forge }

// entries returns the selected entries. Without the Repo option, the first is an extra entry with an empty Match,
// which holds the top-level settings.
func (d doctor) entries() []config.Repo {
	if d.Repo != "" {
		return d.repos()
	}
	top := config.Repo{ITop: d.Config.ITop, Chat: d.Config.Chat, Proxmox: d.Config.Proxmox}
	return append([]config.Repo{top}, d.Config.Repos...)
}

// withRoots returns the entries, each followed by one more entry for each item of its `roots`. Such an entry has the
// settings of those roots, and its Match names them.
func withRoots(entries []config.Repo) (all []config.Repo) {
	for _, entry := range entries {
		all = append(all, entry)
		for _, roots := range entry.Roots {
			settings := entry.With(roots)
			settings.Match = fmt.Sprintf("%s, roots %s", entry.Match, roots)
			// The repository's own cluster is checked once.
			settings.Proxmox = roots.Proxmox
			all = append(all, settings)
		}
	}
	return all
}

// checkScope refuses options that would reach more than one customer.
func (d doctor) checkScope() error {
	if selected := d.repos(); d.Repo != "" && len(selected) == 0 {
		return fmt.Errorf("--repo: no entry under repos serves %s: give a repository's path, such as infra/prod",
			d.Repo)
	} else if d.Repo != "" && len(selected) > 1 {
		return fmt.Errorf("--repo: %s is served on several Git hosts: put the host's name first, as in NAME/%[1]s",
			d.Repo)
	}
	sites := distinct(d.entries(), func(entry config.Repo) *config.ITop { return entry.ITop })
	if d.OpenTicket && sites > 1 {
		return errors.New("--open-ticket would alert several iTop organizations: choose one with --repo PATH")
	}
	logins := distinct(withRoots(d.repos()), func(entry config.Repo) []proxmox.Login {
		return slices.Concat(proxmox.Logins(entry.Env), proxmox.Logins(applyEnv(entry)))
	})
	if d.ProxmoxURL != "" && logins > 1 {
		return errors.New("--proxmox-url could receive the tokens of another cluster: " +
			"choose one repository with --repo PATH")
	}
	return nil
}

// distinct counts the different values, other than nil, that the entries have.
func distinct[T any](entries []config.Repo, valueOf func(config.Repo) T) int {
	var none T
	seen := []T{none}
	for _, entry := range entries {
		value := valueOf(entry)
		if !slices.ContainsFunc(seen, func(other T) bool { return reflect.DeepEqual(other, value) }) {
			seen = append(seen, value)
		}
	}
	return len(seen) - 1
}
