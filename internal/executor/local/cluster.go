package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/rules"
)

// surveyLimit is the timeout for checking a plan against the cluster.
const surveyLimit = 5 * time.Second

// vmidBinding is what a secret VMID is sealed to.
const vmidBinding = "vmid"

// settingsOf returns the settings of a plan's root, which may have its own cluster and environment.
func (w *worksite) settingsOf(p *record.Plan) config.Repo {
	return w.Repo.ForRoot(p.Ownership.Or(p.Root))
}

// cluster returns a client for a `proxmox` section, which must not be nil.
func (w *worksite) cluster(section *config.Proxmox) (*proxmox.Client, error) {
	return proxmox.ForConfig(section, w.opts.Client)
}

func siteOf(settings config.Repo) rules.Site {
	site := rules.Site{Endpoint: proxmox.Endpoint(settings.Env)}
	if pve := settings.Proxmox; pve != nil {
		site.URL = pve.URL
		site.BackupStorage = pve.BackupStorage
		site.RequireBackup = pve.RequireBackup
	}
	return site
}

// inspect notes what a new plan means for the guests, and adds the findings of the live cluster.
func (w *worksite) inspect(ctx context.Context, result planner.Result) {
	p := result.Plan
	if p.Review == nil {
		return
	}
	settings := w.settingsOf(p)
	inspection := rules.Inspect(rules.Input{
		Plan: result.Read, Policy: result.Policy, ReviewedAs: result.ReviewedAs, InService: true,
	}, siteOf(settings))
	var snapshot *cluster.Snapshot
	if questions, needed := inspection.Questions(); needed {
		snapshot = w.surveyCluster(ctx, settings, questions)
	}
	verdict := inspection.Judge(snapshot)
	for i := range verdict.Losses {
		w.sealVMID(&verdict.Losses[i])
	}
	for i := range verdict.PossibleLosses {
		w.sealVMID(&verdict.PossibleLosses[i].Loss)
	}
	p.Guests = record.Guests{
		Losses: verdict.Losses, PossibleLosses: verdict.PossibleLosses, DesiredGuests: verdict.DesiredGuests,
		Claims: verdict.Claims,
		Needs:  verdict.Needs,
	}
	p.Review.Findings = append(p.Review.Findings, verdict.Findings...)
	rules.SortFindings(p.Review.Findings)
	p.Digest = planner.Digest(p.Digest, result.Policy.DigestTerms(result.Read, verdict.Findings))
}

func (w *worksite) sealVMID(loss *cluster.Loss) {
	if loss.Guest.VMID == "" && loss.VMID != 0 {
		loss.Sealed = w.opts.Box.Seal(strconv.AppendInt(nil, loss.VMID, 10), vmidBinding)
	}
}

// openVMID sets the VMID of a stored loss, and decrypts it if it is a secret.
func (w *worksite) openVMID(loss *cluster.Loss) (err error) {
	vmid := []byte(loss.Guest.VMID)
	if loss.Sealed != nil {
		if vmid, err = w.opts.Box.Open(loss.Sealed, vmidBinding); err != nil {
			return retry.Final(fmt.Errorf("cannot read the VMID of %s (comment /plan to store it again): %w",
				loss.Address, err))
		}
	}
	loss.VMID, _ = strconv.ParseInt(string(vmid), 10, 64) // 0 stands for unknown
	return nil
}

func (w *worksite) surveyCluster(
	ctx context.Context, settings config.Repo, questions cluster.Questions,
) *cluster.Snapshot {
	client, err := w.cluster(settings.Proxmox)
	if err != nil {
		return &cluster.Snapshot{Err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	snapshot := client.Survey(ctx, questions)
	if snapshot.Err != nil {
		w.Log.Warn("cannot check a plan against the cluster", "error", snapshot.Err)
	}
	w.surveyAsProvider(ctx, settings.Env, questions, snapshot)
	return snapshot
}

// surveyAsProvider adds what depends on the token with which bpg plans.
// A login by password, or with its endpoint in the code, leaves that unknown.
func (w *worksite) surveyAsProvider(
	ctx context.Context, env map[string]string, questions cluster.Questions, snapshot *cluster.Snapshot,
) {
	for _, login := range proxmox.Logins(env) {
		if login.Provider != proxmox.BPG {
			continue
		}
		if client, err := proxmox.New(login, w.client()); err == nil {
			client.SurveyAsProvider(ctx, questions, snapshot)
		}
	}
}

func (r *run) Unmet(ctx context.Context, p *record.Plan) ([]string, error) {
	settings := r.settingsOf(p)
	if settings.Proxmox == nil || len(p.Guests.Needs) == 0 {
		return nil, nil
	}
	client, err := r.cluster(settings.Proxmox)
	if err != nil {
		return nil, errors.New(r.explain(err))
	}
	reasons, err := client.Unmet(ctx, p.Guests.Needs)
	if err != nil {
		return nil, errors.New(r.explain(err))
	}
	return append(reasons, r.unmetRights(ctx, settings, p.Guests.Needs)...), nil
}

// unmetRights asks with each token that the providers find in the environment of an apply.
func (r *run) unmetRights(ctx context.Context, settings config.Repo, needs []cluster.Need) (reasons []string) {
	env := map[string]string{}
	maps.Copy(env, settings.Env)
	maps.Copy(env, settings.ApplyEnv)
	for _, login := range proxmox.Logins(env) {
		if client, err := proxmox.New(login, r.client()); err == nil && login.User == "" {
			reasons = append(reasons, client.UnmetRights(ctx, login.Provider, needs)...)
		}
	}
	return reasons
}
