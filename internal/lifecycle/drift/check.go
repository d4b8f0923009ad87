package drift

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/inventory"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/survey"
)

// Check is one check of a default branch.
type Check struct {
	// Began is a time before the branch was fetched.
	Began          time.Time
	Branch, Commit string
	Roots          map[string]survey.Root
	Results        []Result
	// Trouble, unless empty, is an error that prevented every plan. It is reported only if Lasting is true.
	Trouble string
	Lasting bool
	// Gone is true when that error is that the forge does not have the repository.
	Gone bool
}

// Checked is the answer to a check that someone asked for.
type Checked struct {
	record.Drift
	// Undelivered, unless empty, is why the issue or a chat is not up to date.
	Undelivered string
}

// Schedule is called by each poll of a served repository. A check that is overdue stays due.
func Schedule(tx *record.Tx, repo record.Ref, cfg *config.Server, now time.Time) {
	served, _ := cfg.Repo(repo.Forge, tx.Repository(repo).Path)
	schedule := tx.DriftSchedule(repo)
	changed := schedule.Line != served.Drift.Line()
	if changed {
		*schedule = record.DriftSchedule{Line: served.Drift.Line(), Due: served.Drift.Next(now)}
	}
	if !schedule.Due.IsZero() && (changed || schedule.Due.Before(now)) {
		tx.WakeAt(lifecycle.DriftQueue, repo.Key(), schedule.Due)
	}
}

// Due returns the time of the repository's next scheduled check. It returns the zero time if there is none, or if
// the schedule has changed and the poll has not stored the new one yet.
func Due(tx *lifecycle.Tx) time.Time {
	if schedule := tx.Records.DriftSchedule(tx.Ref); schedule.Line == tx.Repo.Drift.Line() {
		return schedule.Due
	}
	return time.Time{}
}

// LeftOut returns why a root need not match the commit that is checked, or nil.
func LeftOut(tx *lifecycle.Tx, check Check, result Result) *record.LeftOutRoot {
	path := result.Path
	for _, name := range append([]string{record.RootLock(tx.Ref, path)}, result.Locks...) {
		switch lock := tx.Records.Lock(name); {
		case record.IsGroupLock(name):
		case lock.Hold() != nil:
			return &record.LeftOutRoot{Path: path, Kind: record.LeftOutHeld, By: lock.Hold().By}
		case len(lock.Queue) > 0:
			return &record.LeftOutRoot{Path: path, Kind: record.LeftOutApplying}
		case lock.Changed.After(check.Began):
			return &record.LeftOutRoot{Path: path, Kind: record.LeftOutChanged}
		}
	}
	for _, needed := range check.Roots[path].DependsOn {
		hold := tx.Records.Lock(record.RootLock(tx.Ref, needed)).Hold()
		if hold != nil && slices.Contains(tx.Records.Request(hold.By).NewOutputs, needed) {
			return &record.LeftOutRoot{Path: path, Kind: record.LeftOutNewOutputs, By: hold.By, Dependency: needed}
		}
	}
	return nil
}

// Save commits what a check that someone asked for has found, and has it reported.
func Save(ctx context.Context, s *lifecycle.Scope, check Check) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		save(tx, check)
		return nil
	})
}

// SaveScheduled is Save for the check that was due. Unless the check must be retried, the next one is scheduled
// from now, so that one check makes up for any number of missed checks.
func SaveScheduled(ctx context.Context, s *lifecycle.Scope, check Check) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		save(tx, check)
		switch {
		case check.Lasting && check.Gone:
			// There is no issue to update, so only chat is told. If the repository returns,
			// the poll schedules it again.
			announce(tx)
			tx.Records.DropDrift(tx.Ref)
		case check.Lasting || check.Trouble == "":
			due := tx.Repo.Drift.Next(tx.Now())
			tx.Records.DriftSchedule(tx.Ref).Due = due
			tx.Records.WakeAt(lifecycle.DriftQueue, tx.Ref.Key(), due)
		}
		return nil
	})
}

// save stores a check, unless a later check has already been stored.
func save(tx *lifecycle.Tx, check Check) {
	last := tx.Records.Drift(tx.Ref)
	report := tx.Records.DriftReport(tx.Ref)
	if last.Checked.After(check.Began) {
		return
	}
	before := *report
	last.Repo = tx.Ref
	last.Path = tx.Path
	last.Trouble = check.Trouble
	if check.Trouble != "" {
		if check.Lasting {
			report.Obstacle = check.Trouble
			wantIssue(tx, Compare(&before, report))
		}
		return
	}
	results := slices.Clone(check.Results)
	for i, result := range results {
		if result.Held == nil {
			results[i].Held = LeftOut(tx, check, result)
		}
	}
	listGuests(tx, check, results)
	report.Findings = Fold(before.Findings, results, check.Began)
	report.Obstacle = ""
	last.Checked = check.Began
	last.Branch = check.Branch
	last.Commit = check.Commit
	Tally(last, results, report.Findings)
	wantIssue(tx, Compare(&before, report))
	if last.Clean > 0 && !slices.ContainsFunc(results, func(r Result) bool { return r.Held != nil }) {
		closeInheritedIssue(tx)
	}
}

// listGuests updates the inventory from the roots that a check could judge.
func listGuests(tx *lifecycle.Tx, check Check, results []Result) {
	var readings []inventory.Reading
	for _, r := range results {
		if r.Held == nil && !r.Local {
			reading := inventory.Reading{Root: r.Path, Locks: r.Locks, Began: check.Began, Found: r.Guests}
			readings = append(readings, reading)
		}
	}
	exists := func(root string) bool {
		_, found := check.Roots[root]
		return found
	}
	inventory.AfterDriftCheck(tx, readings, exists, check.Began)
}

// Forget deletes the drift of a repository that is no longer configured. No check could clear that drift, so
// an alert would keep firing.
func Forget(ctx context.Context, s *lifecycle.Scope) error {
	return s.Commit(ctx, func(tx *lifecycle.Tx) error {
		tx.Records.DropDrift(tx.Ref)
		return nil
	})
}
