package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/address"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/rules"
)

// executorHost is a process's executor.
type executorHost struct{ *process }

func (h executorHost) ID() string                                                  { return h.name }
func (executorHost) CheckDisk() error                                              { return nil }
func (executorHost) Prune(context.Context, time.Time) error                        { return nil }
func (executorHost) LiftProtection(context.Context, executor.NeededArchives) error { return nil }

func (h executorHost) For(t executor.Target) executor.Executor {
	return checkout{link: link{process: h.process, machine: h.host}, ref: t.Ref}
}

// checkout is the executor for one request. The methods that the workers never call here are left nil.
type checkout struct {
	executor.Executor
	link
	ref record.Ref
}

func (c checkout) Fetch(ctx context.Context, _, _ string) (string, error) {
	return ask(ctx, c.process, "a fetch", func() (string, error) { return c.forge.tip, nil })
}

func (checkout) Has(context.Context, ...string) bool { return true }

func (checkout) MergeBase(_ context.Context, base, _ string) (string, error) { return base, nil }

func (checkout) Tidy(context.Context) {}

func (c checkout) PushRevert(ctx context.Context, revert executor.Revert) (*record.Refusal, error) {
	return nil, revert.Save(ctx, "revert")
}

func (c checkout) Survey(_ context.Context, source record.Source) (*survey.Survey, *record.Obstacle, error) {
	if c.conflicting != "" && source.Head == c.conflicting {
		return nil, &record.Obstacle{Kind: record.MergeConflict, Files: []string{"main.tf"}}, nil
	}
	tip, merged := c.forge.commits[source.Tip], c.forge.codeOf(source)
	found := &survey.Survey{Roots: map[string]survey.Root{}, Touched: merged.touched(tip)}
	for _, name := range rootNames {
		ownership := config.OwnedByItself(name)
		if name == c.newRoot && source.Head != "" {
			ownership = config.Ownership{Root: ownership.Root, New: true}
		}
		if name == c.onWebsState && source.Head != "" {
			ownership.Owners = config.OwnedByItself("web").Owners
		}
		found.Roots[name] = survey.Root{
			Folder: name, Ownership: ownership, Manual: name == c.manual,
			Inputs: fmt.Sprint(merged[name]), OnTarget: fmt.Sprint(tip[name]), DependsOn: dependsOn[name],
		}
	}
	return found, nil, nil
}

func (c checkout) Plan(ctx context.Context, job record.PlanJob) (executor.Planned, error) {
	saved, err := askMachine(ctx, c.link, "a plan", func() (*savedPlan, error) { return c.makePlan(job), nil })
	if err == nil {
		// The state can change between its reading and the plan's end.
		err = c.call(ctx, "the end of a plan", func() error { return nil })
	}
	if err != nil {
		return executor.Planned{}, fmt.Errorf("%w: %w", executor.ErrFetch, err)
	}
	made := executor.Planned{Plan: saved.Plan, Inventory: saved.found}
	if !saved.Review.Empty() {
		made.Sealed = []byte(saved.key())
	}
	return made, nil
}

// key tells apart two attempts at one job, of which only one is stored.
func (p *savedPlan) key() string { return fmt.Sprint(p.ID, "@", p.serial) }

func (c checkout) makePlan(job record.PlanJob) *savedPlan {
	root := c.cluster.roots[job.Root]
	p := &savedPlan{
		Plan: job.FailedPlan(nil, time.Now()), serial: root.serial, found: inventoryOf(job.Root, root.state),
	}
	if !job.Destroy {
		p.wanted = c.forge.codeOf(job.Source)[job.Root]
	}
	for slot := range p.wanted {
		if job.Options.Partial() && !slices.Contains(job.Options.Target, addressOf(slot)) {
			p.wanted[slot] = root.state[slot]
		}
	}
	p.ID = job.ID
	p.Locks = []string{record.StateLock(job.Root)}
	if job.Root != "net" {
		p.Locks = append(p.Locks, record.GroupLock("cluster"))
	}
	changes := diff(root.state, p.wanted, job.Options.Replace)
	for i, change := range changes {
		forgotten := func(f address.Forget) bool { return f.Address == change.Address }
		if change.Action == plan.Delete && slices.ContainsFunc(job.Options.Forget, forgotten) {
			changes[i].Action = plan.Forget
			changes[i].Destructive = false
		}
	}
	p.Review = &rules.Review{Changes: changes, Counts: plan.Count(changes), Findings: c.blocks(p.wanted, changes)}
	if c.provisioner != "" {
		found := rules.Finding{
			Rule: rules.NewCodeRule, Severity: rules.Info, Message: "A provisioner", Stake: c.provisioner,
		}
		p.Review.Findings = append(p.Review.Findings, found)
		p.Programs = []string{c.provisioner}
	}
	p.Digest = digestOf(root.state, p.wanted, changes)
	p.Engine = "engine" + job.Root + "x" + p.Digest
	if job.Root == "net" && len(changes) > 0 {
		p.Review.Outputs = []plan.Output{{Name: "network", Action: plan.Update}}
	}
	for _, lost := range p.Review.Destructive() {
		stake := fmt.Sprint(lost.Action, root.state[slotOf(lost.Address)])
		finding := rules.Finding{
			Rule: string(lost.Action), Severity: rules.Confirm, Address: lost.Address, Stake: stake,
		}
		p.Review.Findings = append(p.Review.Findings, finding)
		p.Guests.Losses = append(p.Guests.Losses,
			cluster.Loss{Address: lost.Address, Label: lost.Address, Action: lost.Action})
	}
	p.Intact = sets.Filter(job.MaybeMissing,
		func(address string) bool { return root.state[slotOf(address)] != guest{} })
	if c.cluster.plans[p.key()] == nil {
		c.cluster.plans[p.key()] = p
	}
	c.note("    %s plans %s for #%d: %s %s", c.machine.name, job.Root, c.ref.Number, p.Digest, p.Review.Counts)
	return p
}

// digestOf covers each change, with the values before and after it.
func digestOf(state, wanted guests, changes []plan.Change) string {
	parts := []string{"plan"}
	for _, change := range changes {
		slot := slotOf(change.Address)
		parts = append(parts, fmt.Sprint(slot, change.Action, state[slot], wanted[slot]))
	}
	return hashing.Sum(parts...)[:8]
}

func (c checkout) Run(id int64) executor.Run {
	return &runFiles{link: c.link, ref: c.ref, id: id, staged: map[string]*savedPlan{}}
}

// runFiles implements executor.Run.
type runFiles struct {
	link
	ref record.Ref
	id  int64
	// staged is indexed by plan ID.
	staged map[string]*savedPlan
}

func (r *runFiles) truth() *runTruth { return r.cluster.run(record.RunKey(r.ref, r.id)) }

func (r *runFiles) Stage(ctx context.Context, step executor.Step) (stale bool, err error) {
	if r.staged[step.Plan.ID] != nil {
		return false, nil
	}
	sealed, err := step.Sealed(ctx)
	if err != nil {
		return false, err
	}
	if sealed == nil {
		return false, executor.ErrSavedPlan
	}
	return askMachine(ctx, r.link, "staging", func() (bool, error) {
		saved, truth := r.cluster.plans[string(sealed)], r.truth()
		r.staged[step.Plan.ID] = saved
		truth.host = r.machine
		truth.destructive = truth.destructive || len(saved.Review.Destructive()) > 0
		truth.gatesFrom = time.Now()
		return saved.serial != r.cluster.roots[saved.Root].serial, nil
	})
}

func (*runFiles) Unmet(context.Context, *record.Plan) ([]string, error) { return nil, nil }

func (*runFiles) GuestsToBackUp(_ context.Context, p *record.Plan) ([]cluster.Loss, error) {
	return p.Guests.Losses, nil
}

func (r *runFiles) BackUp(ctx context.Context, backups executor.Backups) ([]record.Refusal, error) {
	for _, backup := range backups.List {
		if !backup.Due() {
			continue
		}
		backup.State = record.BackupRunning
		backup.Asked = time.Now()
		if err := backups.Save(ctx); err != nil {
			return nil, err
		}
		err := r.call(ctx, "a backup", func() error {
			r.happened["a guest is backed up"] = true
			root, slot := r.cluster.roots[backup.Root], slotOf(backup.Address)
			root.backedUp[slot] = true
			backup.Archive = fmt.Sprint("archive", len(r.cluster.archives))
			r.cluster.archives[backup.Archive] = root.live[slot]
			r.truth().gatesFrom = time.Now()
			return nil
		})
		if errors.Is(err, errFault) {
			backup.State = record.BackupStopped
			fault := &record.BackupFault{Kind: record.BackupFailed, Guest: backup.Label}
			return []record.Refusal{{Kind: record.RefuseBackupFailed, Backup: fault}}, backups.Save(ctx)
		}
		if err != nil {
			return nil, err
		}
		backup.State = record.BackupDone
		backup.Ended = time.Now()
	}
	return nil, backups.Save(ctx)
}

func (*runFiles) StopBackups(ctx context.Context, backups executor.Backups) error {
	for _, backup := range backups.List {
		backup.State = record.BackupStopped
	}
	return backups.Save(ctx)
}

// Start follows a commit with no other call in between, so no other goroutine can be running.
func (r *runFiles) Start(step executor.Step) error {
	if r.dead() || r.cut() != nil {
		return r.cut()
	}
	// An agent can be cut off just before it gets the call, or just after.
	lost := r.session != nil && r.chance(4*r.faults)
	if !lost || r.chance(0.5) {
		r.machine.startEngine(r.forge.requests[r.ref.Number-1], r.id, r.staged[step.Plan.ID])
	}
	if lost {
		r.machine.disconnect(r.absence(), false)
	}
	return r.cut()
}

// engineOf returns a step's engine on this host, or nil if none was spawned.
func (r *runFiles) engineOf(step executor.Step) *engine {
	i := slices.IndexFunc(r.machine.engines, func(e *engine) bool { return e.plan.ID == step.Plan.ID && e.run == r.id })
	if i < 0 {
		return nil
	}
	return r.machine.engines[i]
}

func (r *runFiles) Await(ctx context.Context, step executor.Step) error {
	if e := r.engineOf(step); e != nil {
		select {
		case <-e.done:
		case <-ctx.Done():
			return cmp.Or(r.cut(), ctx.Err())
		}
	}
	return r.cut()
}

func (r *runFiles) Progress(_ context.Context, step executor.Step) (record.Progress, int64, error) {
	e := r.engineOf(step)
	if r.cut() != nil {
		return record.Progress{}, 0, r.cut()
	}
	return e.progress(), e.version, nil
}

func (r *runFiles) Stop(step executor.Step, why record.StopReason) error {
	if e := r.engineOf(step); r.cut() == nil && !e.ended {
		e.outcome.Stopped = why
	}
	return r.cut()
}

func (r *runFiles) Outcome(ctx context.Context, step executor.Step) (record.Outcome, error) {
	return askMachine(ctx, r.link, "reading an outcome", func() (record.Outcome, error) {
		e := r.engineOf(step)
		if e == nil {
			ledger := emptyLedger(&savedPlan{Plan: step.Plan})
			return record.Outcome{Progress: record.Progress{Ledger: ledger}}, nil
		}
		outcome := e.outcome
		outcome.Progress = e.progress()
		return outcome, nil
	})
}

func (r *runFiles) Check(ctx context.Context, step executor.Step) (record.Check, error) {
	// A plan takes a while, and people may act meanwhile.
	retry.Sleep(ctx, 400*time.Millisecond)
	return askMachine(ctx, r.link, "the plan after an apply", func() (record.Check, error) {
		return record.Check{Inventory: inventoryOf(step.Plan.Root, r.cluster.roots[step.Plan.Root].state)}, nil
	})
}

func (r *runFiles) OpenState(ctx context.Context, repair record.Repair, _ string) (string, error) {
	return askMachine(ctx, r.link, "opening a state",
		func() (string, error) { return record.StateLock(repair.Root), nil })
}

func (r *runFiles) Repair(ctx context.Context, repair record.Repair) error {
	return r.call(ctx, "a repair", func() error {
		r.happened["a state is repaired"] = true
		r.repairs++
		r.checkAlone(repair.Root, "a repair")
		return nil
	})
}

func (r *runFiles) Clear(context.Context, ...string) { clear(r.staged) }

func (*runFiles) Leave() {}
