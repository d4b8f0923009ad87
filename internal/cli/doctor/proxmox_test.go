package doctor

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestTheTokensOfTheManualPass(t *testing.T) {
	pve, d := fake.New(t, "9.0.3"), trustingDoctor()
	pve.AddStorage(fake.Storage{Name: "snippets", Content: "snippets"},
		fake.Storage{Name: "pbs-local", Content: "backup"})
	check := func(provider proxmox.Provider, token string, use proxmox.Use) []Result {
		return d.checkProxmox(t.Context(), "Proxmox", proxmox.Login{Provider: provider, URL: pve.URL(), Token: token},
			use)
	}
	const fine = "ok has the privileges"
	plans, applies := proxmox.Use{Plans: true}, proxmox.Use{Applies: true}

	tokens := pve.DocumentedTokens(t, fake.EngineRoles, fake.BPGRoles, fake.SnippetRoles)
	wantResults(t, check(proxmox.BPG, tokens["plan"], plans), fine, "ok can detach a disk",
		"ok can delete the snippets")
	wantResults(t, check(proxmox.BPG, tokens["apply"], applies), fine)

	tokens = pve.DocumentedTokens(t, fake.EngineRoles, fake.TelmateRoles, fake.OwnRoles)
	wantResults(t, check(proxmox.Telmate, tokens["plan"], plans), fine)
	wantResults(t, check(proxmox.Telmate, tokens["apply"], applies), fine)

	own := &config.Proxmox{URLs: config.Addresses{pve.URL()}, Token: tokens["backup"], BackupStorage: "pbs-local"}
	wantResults(t, d.checkCluster(t.Context(), "Proxmox", own), fine, noRestore, "ok answers on pve01, pve02")

	own.Token = pve.DocumentedTokens(t, fake.OwnRoles, fake.RestoreRoles)["backup"]
	wantResults(t, d.checkCluster(t.Context(), "Proxmox", own),
		fine, "ok can restore guests", "ok back into HA (Sys.Console on /), backup jobs", "ok answers")
}

func TestWhatARestoreLacksIsNamed(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.AddStorage(fake.Storage{Name: "pbs", Content: "backup"})
	const restoring = fake.Reading + " VM.Allocate VM.Config.Disk VM.PowerMgmt"
	check := func(more fake.Grants, want ...string) {
		t.Helper()
		grants := fake.Grants{"/": fake.Reading, "/vms": fake.BackingUp, "/storage/pbs": fake.BackingUp}
		maps.Copy(grants, more)
		own := &config.Proxmox{URLs: config.Addresses{pve.URL()}, BackupStorage: "pbs"}
		own.Token = pve.AddToken("pw@pve!b", grants)
		wantResults(t, trustingDoctor().checkCluster(t.Context(), "Proxmox", own), append(want, "ok answers")...)
	}
	check(fake.Grants{"/pool/tf": restoring}, "warn lacks Datastore.AllocateSpace on the disks' storages, SDN.Use")
	check(fake.Grants{"/pool/tf": restoring, "/storage/ceph": fake.BackingUp, "/sdn": "SDN.Use"},
		"warn lacks Sys.Audit on /", "ok can restore")
}

func TestATokenInATerraformVariableIsChecked(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	tokens := pve.DocumentedTokens(t, fake.EngineRoles, fake.BPGRoles)
	check := func(token string) []Result {
		env := map[string]string{"PROXMOX_VE_ENDPOINT": pve.URL(), "TF_VAR_pve_token": token, "TF_VAR_owner": "a@b"}
		logins := loginsIn(env)
		if len(logins) != 1 {
			t.Fatalf("found %d logins", len(logins))
		}
		return trustingDoctor().checkProxmox(t.Context(), "Proxmox", logins[0], proxmox.Use{Applies: true})
	}
	wantResults(t, check(tokens["apply"]), "ok has the privileges")
	if got := check(tokens["apply"] + "x"); len(got) != 1 || !strings.Contains(got[0].Remedy, "TF_VAR_pve_token") {
		t.Errorf("a wrong token gives %+v", got)
	}
}

func TestATokenWithoutAnEndpointGoesOnlyToItsOwnCluster(t *testing.T) {
	type env = map[string]string
	pve := fake.New(t, "9.0.3")
	tokens := pve.DocumentedTokens(t, fake.EngineRoles, fake.BPGRoles)
	section := func() *config.Proxmox { return &config.Proxmox{URLs: config.Addresses{pve.URL()}} }
	for name, c := range map[string]struct {
		change  func(s *config.Server, entry *config.Repo)
		checked bool
	}{
		"the only entry": {func(*config.Server, *config.Repo) {}, true},
		"its own section": {func(s *config.Server, entry *config.Repo) {
			entry.Proxmox, entry.File = section(), "acme.yaml"
			s.Repos = append(s.Repos, config.Repo{Match: "beta/*"})
		}, true},
		"no section": {func(s *config.Server, _ *config.Repo) { s.Proxmox = nil }, false},
		"a shared section": {func(s *config.Server, _ *config.Repo) {
			s.Repos = append(s.Repos, config.Repo{Match: "beta/*"})
		}, false},
		"a customer": {func(_ *config.Server, entry *config.Repo) { entry.File = "acme.yaml" }, false},
		"a root in another cluster": {func(_ *config.Server, entry *config.Repo) {
			entry.Roots = []config.RootSettings{{Path: "dr", Proxmox: section()}}
		}, false},
		"a token for each of two sites": {func(_ *config.Server, entry *config.Repo) {
			entry.Env["TF_VAR_dr_token"] = "dr@pve!plan=secret"
		}, false},
	} {
		for _, only := range []string{"", "acme/prod"} {
			d := trustingDoctor()
			d.Repo, d.Timeout = only, time.Minute
			d.Config = &config.Server{
				Forges: map[string]config.Forge{"gitea": {}}, Proxmox: section(),
				Repos: []config.Repo{{
					Match: "acme/prod",
					Env:   env{"TF_VAR_token": tokens["plan"]}, ApplyEnv: env{"TF_VAR_token": tokens["apply"]},
				}},
			}
			c.change(d.Config, &d.Config.Repos[0])
			for _, result := range together(t.Context(), d.proxmoxChecks()) {
				if strings.Contains(result.Text, "has no endpoint") == c.checked || c.checked && result.Remedy != "" {
					t.Errorf("%s, with --repo %q: got %+v", name, only, result)
				}
			}
		}
	}
}
