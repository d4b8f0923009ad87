package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// maxResultSize limits a call's result, not counting a saved plan or a copy of a state.
const maxResultSize = 64 << 20

// worksite is a session bound to one target. It implements executor.Worksite.
type worksite struct {
	*session
	target executor.Target
	// described is the target as it is sent to the agent. It is nil until the first call.
	described *protocol.Target
	// handle and run are set only in the copy that Run makes.
	handle, run int64
}

func (w *worksite) describe(ctx context.Context) (protocol.Target, error) {
	if w.described == nil {
		remote, err := w.target.Remote(ctx)
		if err != nil {
			return protocol.Target{}, fmt.Errorf("%w: %w", executor.ErrFetch, err)
		}
		t, repo := w.target, w.target.Repo
		w.described = &protocol.Target{
			Ref: t.Ref, Path: t.Path, ForgeKind: t.ForgeKind, ForgeURL: t.ForgeURL, HeadRef: remote.HeadRef,
			SubmoduleHosts: repo.SubmoduleHosts, AllowProviders: repo.AllowProviders, ModuleTokens: repo.ModuleTokens,
			StateToken: repo.StateToken, StateReadToken: repo.StateReadToken,
			Rules: repo.Rules, Checks: repo.Checks,
		}
	}
	return *w.described, nil
}

func (w *worksite) newCall(ctx context.Context, method string, args any) (call protocol.Call, err error) {
	call = protocol.Call{Method: method, Handle: w.handle, Run: w.run}
	if call.Target, err = w.describe(ctx); err != nil {
		return call, err
	}
	call.Args, err = json.Marshal(args)
	return call, err
}

// invoke asks the agent to execute a method, and waits for the result.
func invoke[Args, Value any](
	ctx context.Context, w *worksite, method protocol.Method[Args, Value], args Args, handle callbacks,
) (value Value, err error) {
	call, err := w.newCall(ctx, string(method), args)
	if err != nil {
		return value, err
	}
	limit := int64(maxResultSize)
	switch string(method) {
	case string(protocol.Plan), string(protocol.Snapshot):
		// Encrypted data contains base64, and JSON encodes it in base64 again.
		limit += 2 * int64(w.hub.config.Load().Limits.PlanSize)
	}
	result, err := w.call(ctx, call, limit, handle)
	if err != nil {
		return value, err
	}
	if err := bound(&result.Error); err != nil {
		return value, err
	}
	told, err := method.Decode(result)
	if err := cmp.Or(err, bound(&told)); err != nil {
		return value, err
	}
	return told, nil
}

// notify is like invoke, but does not wait for the result.
func notify[Args any](ctx context.Context, w *worksite, method protocol.Method[Args, protocol.None], args Args) {
	if call, err := w.newCall(ctx, string(method), args); err == nil {
		w.send(call, nil)
	}
}

// on adds a callback to handle. If the callback fails, the agent is not told why.
func on[Args, Value any](
	handle callbacks,
	method protocol.Method[Args, Value],
	do func(Args) (Value, error),
) callbacks {
	handle[string(method)] = func(sent protocol.Result) protocol.Result {
		var args Args
		var value Value
		err := cmp.Or(json.Unmarshal(sent.Value, &args), bound(&args))
		if err == nil {
			value, err = do(args)
		}
		hideCause := func(string) string { return "the server could not complete the callback " + string(method) }
		return protocol.NewResult(value, err, hideCause)
	}
	return handle
}

func (w *worksite) Plan(ctx context.Context, job record.PlanJob) (executor.Planned, error) {
	w.plans.Add(1)
	defer w.plans.Add(-1)
	w.planned.Store(w.target.Ref, true)
	made, err := invoke(ctx, w, protocol.Plan, job, nil)
	if err != nil {
		return executor.Planned{}, err
	}
	return w.verifyPlan(made, job)
}

func (w *worksite) PlanForDrift(ctx context.Context, commit, root string) (executor.Planned, error) {
	w.plans.Add(1)
	defer w.plans.Add(-1)
	// An agent checks one repository at a time, so a root that hangs would block all the others.
	limit := w.hub.config.Load().Limits.PlanTime
	tooSlow := fmt.Errorf("the agent did not finish the plan within %s: "+
		"raise limits.plan_time in the server's configuration file", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, tooSlow)
	defer cancel()
	made, err := invoke(ctx, w, protocol.PlanForDrift, protocol.DriftRoot{Commit: commit, Root: root}, nil)
	if err != nil {
		return executor.Planned{}, cmp.Or(context.Cause(ctx), err)
	}
	return w.verifyPlan(made, record.PlanJob{Root: root, Source: record.Source{Tip: commit}})
}

func (w *worksite) Tidy(ctx context.Context) {
	w.planned.Delete(w.target.Ref)
	notify(ctx, w, protocol.Tidy, protocol.None{})
}

func (w *worksite) Run(id int64) executor.Run {
	site := *w
	site.handle = w.handles.Add(1)
	site.run = id
	return &run{worksite: &site, known: map[string]bool{}, progress: map[string]protocol.Progressed{}}
}
