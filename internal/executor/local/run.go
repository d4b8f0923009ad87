package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/errored"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// lockWait is the timeout for asking the backend whether a killed engine has left its lock.
const lockWait = 30 * time.Second

// run implements executor.Run.
type run struct {
	*worksite
	id int64
	// checkouts and logs are by root.
	checkouts map[string]*planner.Checkout
	logs      map[string]*stepLogs
	// opened says, by root, what a restore has made its checkout from.
	opened map[string]openedRoot
	// restoring lists the archives that a restore has examined.
	restoring []string
}

func (w *worksite) Run(id int64) executor.Run {
	site := *w
	site.Log = w.Log.With("run", id)
	return &run{
		worksite: &site, id: id,
		checkouts: map[string]*planner.Checkout{}, logs: map[string]*stepLogs{}, opened: map[string]openedRoot{},
	}
}

func (r *run) key() string { return record.RunKey(r.Ref, r.id) }

// dir keeps a step's log, exit code and errored state.
func (r *run) dir(step executor.Step) string {
	return filepath.Join(r.runsDir(), fmt.Sprintf("%d-%s", r.id, hashing.Sum(r.key(), step.Plan.Root)[:12]))
}

func (r *run) Stage(ctx context.Context, step executor.Step) (stale bool, err error) {
	if r.checkouts[step.Plan.Root] != nil {
		return false, nil
	}
	co, err := r.checkout(ctx, step)
	if err == nil {
		stale, err = co.Stale(ctx)
	}
	if err == nil && !stale {
		stale, err = co.SeedForReplan(ctx)
	}
	return stale, r.failure(ctx, co, err)
}

// checkout returns a step's checkout, which is made again after a restart.
// It returns the checkout as soon as there is one, even with an error.
func (r *run) checkout(ctx context.Context, step executor.Step) (*planner.Checkout, error) {
	p := step.Plan
	if co := r.checkouts[p.Root]; co != nil {
		return co, nil
	}
	saved, err := r.unseal(ctx, step)
	if err != nil {
		return nil, err
	}
	source := p.CodeIn(step.Source)
	if err := r.obtain(ctx, source, step.Target); err != nil {
		return nil, err
	}
	co, err := r.planner.Stage(ctx, r.job(source, p.Root, p.Kind == record.Destroy || p.Ends), saved)
	if co != nil {
		r.checkouts[p.Root] = co
	}
	return co, err
}

// failure returns an error in a checkout as a Failure, and any other as it is.
func (r *run) failure(ctx context.Context, co *planner.Checkout, err error) error {
	if err == nil || co == nil || ctx.Err() != nil {
		return err
	}
	return &executor.Failure{Errors: co.Diagnose(err)}
}

// diagnose returns what went wrong, in a checkout unless that is nil.
func (r *run) diagnose(co *planner.Checkout, err error) []plan.Diagnostic {
	if co == nil {
		return planner.Diagnose(err, r.secrets())
	}
	return co.Diagnose(err)
}

// secretsOf returns the redactor for a step's secrets, and where the step creates more. The redactor is nil if the
// saved plan, which lists them, is lost.
func (r *run) secretsOf(ctx context.Context, step executor.Step) (*redact.Redactor, plan.NewSecrets, error) {
	if co := r.checkouts[step.Plan.Root]; co != nil {
		return co.Redactor(), co.NewSecrets(), nil
	}
	saved, err := r.unseal(ctx, step)
	if errors.Is(err, executor.ErrSavedPlan) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return r.configuredSecrets().With(saved.Secrets...), saved.NewSecrets, nil
}

// configuredSecrets also hides the configured files, which may have changed since the plan.
func (r *run) configuredSecrets() *redact.Redactor {
	return r.secrets().With(r.plannerRepo().FileSecrets()...)
}

func (r *run) Start(step executor.Step) error {
	co, dir := r.checkouts[step.Plan.Root], r.dir(step)
	r.Log.Info("applying", "root", step.Plan.Root, "log", engine.LogPath(dir))
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = co.SeedState(context.Background())
	}
	if err == nil {
		err = co.StartApply(dir)
	}
	return r.failure(context.Background(), co, err)
}

func (r *run) Await(ctx context.Context, step executor.Step) error {
	_, err := engine.Await(ctx, r.dir(step))
	return err
}

func (r *run) Stop(step executor.Step, why record.StopReason) error {
	return engine.Stop(r.dir(step), string(why))
}

func (r *run) logsOf(ctx context.Context, step executor.Step) (*stepLogs, error) {
	if r.logs[step.Plan.Root] == nil {
		secrets, created, err := r.secretsOf(ctx, step)
		if err != nil {
			return nil, err
		}
		r.logs[step.Plan.Root] = newStepLogs(r.dir(step), step.Plan.Review.Changes, secrets)
		r.logs[step.Plan.Root].unlearned = created
	}
	logs := r.logs[step.Plan.Root]
	return logs, logs.readOn()
}

func (r *run) Progress(ctx context.Context, step executor.Step) (record.Progress, int64, error) {
	logs, err := r.logsOf(ctx, step)
	if err != nil {
		return record.Progress{}, 0, err
	}
	return logs.progress(), logs.size, nil
}

func (r *run) Outcome(ctx context.Context, step executor.Step) (record.Outcome, error) {
	dir := r.dir(step)
	exit, err := engine.Await(ctx, dir)
	if err != nil {
		return record.Outcome{}, err
	}
	erroredState := engine.ErroredState(dir)
	if erroredState != "" {
		if err := errored.Seal(erroredState, r.opts.Box, r.opts.Config.File); err != nil {
			r.Log.Error("cannot encrypt an errored state, which stays as it is", "path", erroredState, "error", err)
		}
	}
	logs, err := r.finalLogs(ctx, step)
	if err != nil {
		return record.Outcome{}, err
	}
	outcome := record.Outcome{
		Progress: logs.final(exit), Spawned: exit.Started, Exited: exit.Known, ExitCode: exit.Code,
		Hook: exit.Hook, Stopped: record.StopReason(exit.Stopped), ErroredState: erroredState,
	}
	// The logs are redacted now, since nothing comes back to them once the outcome is stored.
	delete(r.logs, step.Plan.Root)
	if err := logs.close(outcome.Ledger, r.configuredSecrets()); err != nil {
		r.Log.Error("cannot redact an apply's log", "path", dir, "error", err)
	}
	if exit.Started && !exit.Known && exit.Hook == "" {
		outcome.StateLock, err = r.staleLock(ctx, step)
		outcome.LockUnchecked = err != nil
	}
	return outcome, nil
}

// staleLock asks the backend which lock a dead engine has left, if any.
func (r *run) staleLock(ctx context.Context, step executor.Step) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	co, err := r.checkout(ctx, step)
	if err == nil {
		id, err = co.StateLock(ctx)
	}
	if err != nil {
		r.Log.Warn("cannot tell whether the state is locked", "root", step.Plan.Root, "error", err)
	}
	return id, err
}

func (r *run) OpenState(ctx context.Context, repair record.Repair, target string) (lock string, err error) {
	if err := r.obtain(ctx, repair.Source, target); err != nil {
		return "", err
	}
	// As for a destroy, a root that the source removes is taken from the target.
	co, lock, err := r.planner.Open(ctx, r.job(repair.Source, repair.Root, true))
	if co != nil {
		r.checkouts[repair.Root] = co
	}
	return lock, r.failure(ctx, co, err)
}

func (r *run) Repair(ctx context.Context, repair record.Repair) error {
	co := r.checkouts[repair.Root]
	if repair.Untaints() {
		return r.failure(ctx, co, co.Untaint(ctx, repair.Subject))
	}
	return r.failure(ctx, co, co.ForceUnlock(ctx, repair.Subject))
}

func (r *run) Clear(ctx context.Context, roots ...string) {
	for _, co := range r.checkouts {
		r.warnUnremoved(co.Close())
	}
	clear(r.checkouts)
	for _, root := range roots {
		r.warnUnremoved(r.planner.Discard(ctx, r.Ref.Key(), root))
	}
}

func (r *run) Leave() {
	for _, co := range r.checkouts {
		co.Leave()
	}
	clear(r.checkouts)
}
