package config

import (
	"maps"
	"slices"
	"testing"
)

func TestARootsSettingsFollowItsState(t *testing.T) {
	site, recovery := &Proxmox{URL: "site"}, &Proxmox{URL: "recovery"}
	repo := Repo{
		Approvals: 1, Proxmox: site, Appliers: &People{Users: []string{"all"}},
		Env: map[string]string{"URL": "site", "BUCKET": "b"}, ApplyEnv: map[string]string{"SITE_KEY": "k"},
		Roots: []RootSettings{
			{Name: "dev*", Approvals: new(0), ApplyEnv: map[string]string{}},
			{
				Path: "dr/**", Approvals: new(2), Proxmox: recovery, Appliers: &People{Users: []string{"dr"}},
				Env: map[string]string{"URL": "recovery"}, ApplyEnv: map[string]string{"DR_KEY": "k"},
			},
		},
	}
	dev, dr, other := RootID{"dr/lab", "dev-1"}, RootID{"dr/web", "dr/web"}, RootID{"web", "web"}
	for name, c := range map[string]struct {
		Ownership
		approvals    int
		cluster      *Proxmox
		keys, people []string
		changesEntry bool
	}{
		"no entry":             {OwnedByItself("web"), 1, site, []string{"SITE_KEY"}, []string{"all"}, false},
		"by folder":            {OwnedByItself("dr/web"), 2, recovery, []string{"DR_KEY"}, []string{"dr"}, false},
		"the first entry wins": {Ownership{Root: dev, Owners: []RootID{dev}}, 0, site, nil, []string{"all"}, false},
		"renamed to a weak one": {Ownership{Root: dev, Owners: []RootID{dr}}, 2, recovery, []string{"DR_KEY"},
			[]string{"dr"}, true},
		"moved for another key": {Ownership{Root: other, Owners: []RootID{dev}}, 0, site, nil, []string{"all"}, true},
		"new":                   {Ownership{Root: dev, New: true}, 2, site, nil, []string{"all"}, false},
		"a shared state": {Ownership{Root: dev, Owners: []RootID{dev, dr}}, 2, site, nil,
			[]string{"all", "dr"}, false},
		"renamed, and then merged": {
			Ownership{Root: dev, Owners: []RootID{dev}}.After(Ownership{Root: dev, Owners: []RootID{dr}}),
			2, site, nil, []string{"all", "dr"}, false,
		},
	} {
		got := repo.ForRoot(c.Ownership)
		var people []string
		for _, list := range repo.AppliersOf(c.Ownership) {
			people = append(people, list.Users...)
		}
		if got.Approvals != c.approvals || got.Proxmox != c.cluster || !slices.Equal(people, c.people) {
			t.Errorf("%s: %d approvals, the cluster %s, the appliers %v", name, got.Approvals, got.Proxmox.URL, people)
		}
		if keys := slices.Sorted(maps.Keys(got.ApplyEnv)); !slices.Equal(keys, c.keys) {
			t.Errorf("%s: apply_env has %v", name, keys)
		}
		if got.Env["URL"] != c.cluster.URL || got.Env["BUCKET"] != "b" {
			t.Errorf("%s: env is %v", name, got.Env)
		}
		if repo.ChangesEntry(c.Ownership) != c.changesEntry {
			t.Errorf("%s: the merge changes its entry: %t", name, !c.changesEntry)
		}
	}
}

func TestARootsCredentialsAreSecrets(t *testing.T) {
	entry := RootSettings{
		Env: map[string]string{"A_TOKEN": "plans"}, ApplyEnv: map[string]string{"A_TOKEN": "applies"},
		Proxmox: &Proxmox{Token: "a@pve!b=backups"},
	}
	secrets := (&Server{Repos: []Repo{{Roots: []RootSettings{entry}}}}).Secrets()
	for _, want := range []string{"plans", "applies", "backups"} {
		if !slices.Contains(secrets, want) {
			t.Errorf("%q is not among %q", want, secrets)
		}
	}
}
