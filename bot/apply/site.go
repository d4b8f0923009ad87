package apply

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/agents"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
)

// offlineRecheck is how often a run looks for an agent that is offline.
const offlineRecheck = 3 * time.Second

// siteFor returns where a run goes on, if this replica reaches such a place. A run
// that has started stays with its host for as long as that may still answer.
func siteFor(s *work.Scope, run *record.Run) (work.Site, bool) {
	if !run.Pending() {
		if site, reached := s.SiteOf(run.Host); reached {
			return site, true
		}
	}
	inHand := run.Phase == record.Started && !s.Env.Presence.Silent(s.Repo.Agent, run.Host)
	if s.Repo.Agent != "" && (inHand || run.Phase == record.Unknown) {
		return work.Site{}, false
	}
	sites := s.Sites()
	if i := slices.IndexFunc(sites, func(site work.Site) bool { return !site.Draining }); i >= 0 {
		return sites[i], true
	}
	return work.Site{}, false
}

// withoutAgent does what can be done for a run while no host of its agent is at hand.
func (t *turn) withoutAgent(ctx context.Context, run *record.Run) (again time.Duration, err error) {
	records := t.Scope.Scope
	switch {
	case run.Pending() && run.Wait != nil && run.Wait.Kind == record.WaitAgent:
		return offlineRecheck, nil
	case run.Pending():
		return offlineRecheck, t.waitForAgent(ctx, run)
	case run.Phase == record.Unknown:
		return 0, agents.AwaitHost(ctx, records, run)
	case run.Phase == record.Started && t.Env.Presence.Silent(t.Repo.Agent, run.Host):
		return offlineRecheck, runs.LoseHost(ctx, records, t.id)
	case run.Phase == record.Started:
		return work.AgentRecheck, nil
	case slices.ContainsFunc(run.Backups.List, (*record.Backup).Running):
		return offlineRecheck, nil
	}
	return 0, nil
}

// waitForAgent has a run's reply say what it waits for. An /apply that the gates would refuse is refused now.
func (t *turn) waitForAgent(ctx context.Context, run *record.Run) error {
	back := runs.WithoutAgent(t.Repo.Agent)
	if run.Restore == nil && run.Repair == nil {
		facts, err := t.askForge(ctx, run)
		var verdict *runs.Setback
		if err == nil {
			verdict, err = runs.Refusal(ctx, t.Scope.Scope, t.id, facts)
		}
		if err != nil {
			verdict = t.afterError(run, err)
		}
		if verdict != nil {
			back = verdict
		}
	}
	return runs.SetBack(ctx, t.Scope.Scope, t.id, back)
}

// awaitOrphan is for a run that this turn has found to be of unknown outcome, on another host of its agent.
func (t *turn) awaitOrphan(ctx context.Context) error {
	if t.Repo.Agent == "" {
		return nil
	}
	run, err := lifecycle.Read(ctx, t.Scope.Scope, func(tx *lifecycle.Tx) *record.Run { return tx.Run(t.id) })
	if err != nil || run.Phase != record.Unknown {
		return err
	}
	return agents.AwaitHost(ctx, t.Scope.Scope, run)
}
