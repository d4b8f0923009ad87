package local

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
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

func TestARootsOwnClusterGetsAllItsCalls(t *testing.T) {
	h, own, expired := protectedBackups(t, 90*day)
	usual, other, _ := protectedBackups(t)
	repo := config.Repo{
		Proxmox: usual.opts.Config.Proxmox, Roots: []config.RootSettings{{Path: "dr", Proxmox: h.opts.Config.Proxmox}},
	}
	ctx := t.Context()
	r := h.For(executor.Target{Repo: repo, Log: h.opts.Log}).Run(1).(*run)

	replace := &record.Plan{Root: "dr", Guests: record.Guests{Needs: []cluster.Need{{FreeVMID: 100}}}}
	if reasons, err := r.Unmet(ctx, replace); len(reasons) != 1 || err != nil {
		t.Errorf("the check before the apply gave %q, %v", reasons, err)
	}
	loss := cluster.Loss{Action: plan.Delete, Guest: plan.Guest{Kind: plan.VM, Name: "web", VMID: "100"}}
	backup := &record.Backup{Root: "dr", Loss: loss, State: record.BackupWaiting}
	refusals, err := r.BackUp(ctx, executor.Backups{
		List: []*record.Backup{backup}, Needed: needing(), Save: func(context.Context) error { return nil },
	})
	if len(own.Archives(100)) != 2 || refusals != nil || err != nil {
		t.Fatalf("the backup gave %+v, %v", refusals, err)
	}
	// A restore needs a checkout to go further. It chooses its cluster first.
	restore := &recovery{run: r}
	restore.wanted.Lost.Root = "dr"
	_ = restore.open(ctx)
	if _, err := restore.client.Describe(ctx, 100); err != nil || len(other.Calls()) > 0 {
		t.Errorf("the other cluster got %q: %v", other.Calls(), err)
	}

	h.opts.Config.Repos = []config.Repo{repo}
	if err := h.LiftProtection(ctx, needing()); err != nil || slices.Contains(own.Protected(100), expired[0]) {
		t.Errorf("%q are protected: %v", own.Protected(100), err)
	}
}
