package bot

import (
	"context"

	"github.com/planwarden/planwarden/bot/upkeep"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/missing"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// WatchAgents records in the store which agents are connected, until ctx ends.
func (b *Bot) WatchAgents(ctx context.Context) {
	for healthy := true; ; {
		err := b.presence.Report(ctx, b.env())
		if err != nil && healthy && ctx.Err() == nil {
			b.opts.Log.Warn("cannot record which agents are connected", "error", err)
		}
		healthy = err == nil
		if !retry.Sleep(ctx, upkeep.ReportInterval(b.env())) {
			return
		}
	}
}

// AgentsChanged is called when an agent has connected, or has sent a new status.
func (b *Bot) AgentsChanged(ctx context.Context) error {
	if err := b.awaitReady(ctx); err != nil {
		return err
	}
	defer b.pool.Nudge(lifecycle.PlanQueue, lifecycle.RunQueue, lifecycle.DriftQueue)
	return b.presence.Report(ctx, b.env())
}

// TargetOf returns the executor's description of a repository. ok is false unless the agent serves that repository.
func (b *Bot) TargetOf(
	ctx context.Context, agent string, repo record.Ref,
) (target executor.Target, ok bool, err error) {
	env := b.env()
	scope, err := env.Scope(ctx, repo)
	if err != nil || !scope.Served || scope.Repo.Agent != agent {
		return executor.Target{}, false, err
	}
	return env.Target(scope), true, nil
}

// NeededArchivesOf lists the backups that an agent must keep protected. It masks those of other repositories.
func (b *Bot) NeededArchivesOf(ctx context.Context, agent string) ([]string, error) {
	env := b.env()
	return missing.NeededArchives(ctx, env.Service, func(tx *record.Tx, ref record.Ref) bool {
		repo, served := env.Config.Repo(ref.Forge, tx.Repository(ref).Path)
		return served && repo.Agent == agent
	})
}
