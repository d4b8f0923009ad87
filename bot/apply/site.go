package apply

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle/agents"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/runs"
)

// offlineRecheck is how often a run looks for an agent that is offline.
const offlineRecheck = 3 * time.Second

// siteFor returns the host on which a run continues, and whether this replica can reach one. A run that has started
// stays on its host until that host is known to be offline.
func siteFor(s *work.Scope, run *record.Run) (work.Site, bool) {
	if !run.Pending() {
		if site, reached := s.SiteOf(run.Host); reached {
			return site, true
		}
	}
	hostMayAnswer := run.Phase == record.Started && !s.Env.Presence.Silent(s.Repo.Agent, run.Host)
	if s.Repo.Agent != "" && (hostMayAnswer || run.Phase == record.Unknown) {
		return work.Site{}, false
	}
	sites := s.Sites()
	if i := slices.IndexFunc(sites, func(site work.Site) bool { return !site.Draining }); i >= 0 {
		return sites[i], true
	}
	return work.Site{}, false
}

// withoutAgent handles a run whose agent is not connected to this replica.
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

// waitForAgent makes a run's reply say that it waits for its agent. An /apply that the gates would refuse is refused at
// once.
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

// awaitOrphan makes a run of unknown outcome wait for the agent's host that started it, which may still know the
// outcome.
func (t *turn) awaitOrphan(ctx context.Context) error {
	if t.Repo.Agent == "" {
		return nil
	}
	run, err := t.readRun(ctx)
	if err != nil || run.Phase != record.Unknown {
		return err
	}
	return agents.AwaitHost(ctx, t.Scope.Scope, run)
}
