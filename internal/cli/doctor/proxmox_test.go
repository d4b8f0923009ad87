package doctor

import (
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestTheTokensOfTheManualPass(t *testing.T) {
	pve, d := fake.New(t, "9.0.3"), trustingDoctor()
	pve.AddStorage(fake.Storage{Name: "snippets", Content: "snippets"}, fake.Storage{Name: "pbs-local", Content: "backup"})
	check := func(provider proxmox.Provider, token string, use proxmox.Use) []Result {
		return d.checkProxmox(t.Context(), "Proxmox", proxmox.Login{Provider: provider, URL: pve.URL(), Token: token}, use)
	}
	const fine = "ok has the privileges"
	plans, applies := proxmox.Use{Plans: true}, proxmox.Use{Applies: true}

	tokens := pve.DocumentedTokens(t, fake.EngineRoles, fake.BPGRoles, fake.SnippetRoles)
	wantResults(t, check(proxmox.BPG, tokens["plan"], plans), fine, "ok can detach a disk", "ok can delete the snippets")
	wantResults(t, check(proxmox.BPG, tokens["apply"], applies), fine)

	tokens = pve.DocumentedTokens(t, fake.EngineRoles, fake.TelmateRoles, fake.OwnRoles)
	wantResults(t, check(proxmox.Telmate, tokens["plan"], plans), fine)
	wantResults(t, check(proxmox.Telmate, tokens["apply"], applies), fine)

	own := &config.Proxmox{URLs: config.Addresses{pve.URL()}, Token: tokens["backup"], BackupStorage: "pbs-local"}
	wantResults(t, d.checkCluster(t.Context(), "Proxmox", own), fine, "ok answers on pve01, pve02")
}
