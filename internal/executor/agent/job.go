package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// job is one call in progress.
type job struct {
	*connection
	protocol.Call
	setup *Setup
	// open is nil unless the call belongs to a run.
	open *openRun
	// site is set for any other call.
	site executor.Executor
}

// handlers maps each method's name to the function that executes it.
type handlers map[string]func(context.Context, *job) (any, error)

func handle[Args, Value any](
	all handlers, method protocol.Method[Args, Value], do func(*job, context.Context, Args) (Value, error),
) {
	all[string(method)] = func(ctx context.Context, j *job) (any, error) {
		var args Args
		if err := json.Unmarshal(j.Args, &args); err != nil {
			return nil, retry.Final(err)
		}
		return do(j, ctx, args)
	}
}

var siteHandlers = func() handlers {
	all := handlers{}
	handle(all, protocol.Plan, (*job).plan)
	handle(all, protocol.PlanForDrift, (*job).planForDrift)
	handle(all, protocol.Prefetch, (*job).prefetch)
	handle(all, protocol.Tidy, (*job).tidy)
	return all
}()

func (j *job) dispatch(ctx context.Context) (any, error) {
	do := siteHandlers[j.Method]
	if j.open != nil {
		do = runHandlers[j.Method]
	}
	if do == nil {
		const text = "the agent has no method %q: install the server's version of planwarden on the agent's host"
		return nil, retry.Final(fmt.Errorf(text, j.Method))
	}
	if j.open == nil || j.open.Run == nil {
		target, err := j.target()
		if err != nil {
			return nil, err
		}
		j.site = j.setup.Host.For(target)
	}
	if j.open != nil && j.open.Run == nil {
		j.open.begin(j.site.Run(j.Run))
	}
	return do(ctx, j)
}

// target returns the call's target, combined with the agent's own settings. It refuses a repository that the agent's
// configuration file does not list.
func (j *job) target() (executor.Target, error) {
	t, s := j.Target, j.setup
	repo, served := s.File.Executor().Repo(t.Ref.Forge, t.Path)
	if !served || !fs.ValidPath(t.Path) {
		err := fmt.Errorf("the agent's configuration file has no entry under repos for %s", t.Path)
		return executor.Target{}, retry.Final(err)
	}
	repo.Rules, repo.Checks = t.Rules, t.Checks
	if repo.AllowProviders == nil {
		repo.AllowProviders = t.AllowProviders
	}
	if repo.ModuleTokens == nil {
		repo.ModuleTokens = t.ModuleTokens
	}
	if repo.StateToken == "" {
		repo.StateToken = t.StateToken
		repo.StateReadToken = t.StateReadToken
	}
	relayed := func(submodule string, anonymous bool) forge.Remote {
		now := j.agent.setup.Load() // A reload may change the token during a long run.
		source := protocol.Source{Repo: t.Ref.With(0), Submodule: submodule, Anonymous: anonymous}
		return forge.Remote{
			URL:           now.File.Server + source.Path(),
			Authorization: now.authorization(),
			HeadRef:       t.HeadRef,
		}
	}
	return executor.Target{
		Ref: t.Ref, Path: t.Path, ForgeKind: t.ForgeKind, ForgeURL: t.ForgeURL, Repo: repo,
		Remote: func(context.Context) (forge.Remote, error) { return relayed("", false), nil },
		Relay:  &git.Relay{Sites: executor.SubmoduleSites(t.ModuleTokens, t.SubmoduleHosts), Remote: relayed},
		Log:    j.agent.log.With("forge", t.Ref.Forge, "repo", t.Path, "request", t.Ref.Number),
	}, nil
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// checkSource refuses anything but commit IDs, so that the server cannot pass options to git, which runs outside the
// sandbox.
func checkSource(source record.Source) error {
	if !commitID.MatchString(source.Tip) || !commitID.MatchString(cmp.Or(source.Head, source.Tip)) {
		return retry.Final(fmt.Errorf("the server sent invalid commit IDs: %.60q", source))
	}
	return nil
}

func (j *job) plan(ctx context.Context, wanted record.PlanJob) (executor.Planned, error) {
	if err := checkSource(wanted.Source); err != nil {
		return executor.Planned{}, err
	}
	made, err := j.site.Plan(ctx, wanted)
	if err != nil || made.Plan.Review == nil {
		// A full disk is not the merge request's fault, so the server should retry, as after a failed fetch.
		if full := j.setup.Host.CheckDisk(); full != nil {
			return executor.Planned{}, fmt.Errorf("%w: the agent cannot %w", executor.ErrFetch, full)
		}
	}
	return made, err
}

func (j *job) planForDrift(ctx context.Context, root protocol.DriftRoot) (executor.Planned, error) {
	if err := checkSource(record.Source{Tip: root.Commit}); err != nil {
		return executor.Planned{}, err
	}
	return j.site.PlanForDrift(ctx, root.Commit, root.Root)
}

func (j *job) prefetch(ctx context.Context, branch string) (protocol.None, error) {
	_, err := j.site.Fetch(ctx, branch, executor.AnyHead)
	return protocol.None{}, err
}

func (j *job) tidy(ctx context.Context, none protocol.None) (protocol.None, error) {
	j.site.Tidy(ctx)
	return none, nil
}
