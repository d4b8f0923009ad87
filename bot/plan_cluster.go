package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/rules"
)

// surveyLimit is how long a cluster may hold a plan up.
const surveyLimit = 5 * time.Second

// vmidBinding is what a secret VMID is sealed to.
const vmidBinding = "vmid"

// cluster must not be called for a repository that has none.
func (s *scope) cluster() (*proxmox.Client, error) {
	return proxmox.New(proxmox.Login{URL: s.repo.Proxmox.URL, Token: s.repo.Proxmox.Token}, s.opts.Client)
}

func (s *scope) site() rules.Site {
	env := s.repo.Env
	site := rules.Site{Endpoint: cmp.Or(env["PROXMOX_VE_ENDPOINT"], env["PM_VE_ENDPOINT"], env["PM_API_URL"])}
	if pve := s.repo.Proxmox; pve != nil {
		site.URL, site.BackupStorage, site.RequireBackup = pve.URL, pve.BackupStorage, pve.RequireBackup
	}
	return site
}

// inspect notes what a new plan means for the guests, and adds the findings of the live cluster.
func (s *scope) inspect(ctx context.Context, result planner.Result) {
	p := result.Plan
	if p.Review == nil {
		return
	}
	inspection := rules.Inspect(rules.Input{Plan: result.Read, Policy: result.Policy, Root: p.Root, InService: true}, s.site())
	var snapshot *cluster.Snapshot
	if questions, needed := inspection.Questions(); needed {
		snapshot = s.surveyCluster(ctx, questions)
	}
	verdict := inspection.Judge(snapshot)
	for i := range verdict.Losses {
		s.sealVMID(&verdict.Losses[i])
	}
	for i := range verdict.Doubts {
		s.sealVMID(&verdict.Doubts[i].Loss)
	}
	p.Guests = record.Guests{Losses: verdict.Losses, Doubts: verdict.Doubts, Wishes: verdict.Wishes, Claims: verdict.Claims}
	p.Review.Findings = append(p.Review.Findings, verdict.Findings...)
	slices.SortStableFunc(p.Review.Findings, func(a, b rules.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
}

func (s *scope) sealVMID(loss *cluster.Loss) {
	if loss.Guest.VMID == "" && loss.VMID != 0 {
		loss.Sealed = s.opts.Box.Seal(strconv.AppendInt(nil, loss.VMID, 10), vmidBinding)
	}
}

// openVMID gives a stored loss its VMID again.
func (s *scope) openVMID(loss *cluster.Loss) (err error) {
	vmid := []byte(loss.Guest.VMID)
	if loss.Sealed != nil {
		if vmid, err = s.opts.Box.Open(loss.Sealed, vmidBinding); err != nil {
			return retry.Final(fmt.Errorf("reading the VMID of %s, which /plan stores anew: %w", loss.Address, err))
		}
	}
	loss.VMID, _ = strconv.ParseInt(string(vmid), 10, 64) // 0 stands for unknown
	return nil
}

func (s *scope) surveyCluster(ctx context.Context, questions cluster.Questions) *cluster.Snapshot {
	client, err := s.cluster()
	if err != nil {
		return &cluster.Snapshot{Trouble: err}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	snapshot := client.Survey(ctx, questions)
	if snapshot.Trouble != nil {
		s.log.Warn("cannot check a plan against the cluster", "error", snapshot.Trouble)
	}
	return snapshot
}
