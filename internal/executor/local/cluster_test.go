package local

import (
	"bytes"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
	"github.com/planwarden/planwarden/rules"
)

func TestThePlansOwnTokenShowsWhetherASnippetIsHidden(t *testing.T) {
	h, pve, _ := protectedBackups(t)
	pve.AddStorage(proxmox.Storage{Name: "local-lvm", FreeGB: 90}, proxmox.Storage{Name: "local"})
	read, err := plan.Read(bytes.NewReader(corpus.File(t, "updates", "hidden-snippet", "plan.json")), plan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for privileges, blocked := range map[string]bool{proxmox.Reading: true, "Datastore.Allocate": false} {
		token := pve.AddToken("tf@pve!plan", proxmox.Grants{"/": privileges})
		env := map[string]string{"PROXMOX_VE_ENDPOINT": pve.URL(), "PROXMOX_VE_API_TOKEN": token}
		target := executor.Target{Repo: config.Repo{Proxmox: h.opts.Config.Proxmox, Env: env}, Log: h.opts.Log}
		planned := &record.Plan{Review: &rules.Review{}}
		h.For(target).Run(1).(*run).inspect(t.Context(), planner.Result{Plan: planned, Read: read})
		if findings := planned.Review.Findings; (rules.Worst(findings) == rules.Block) != blocked {
			t.Errorf("with %s, got %+v", privileges, findings)
		}
	}
}
