package hub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	mostEntries = 1000
	mostLocks   = 4
	// mostPatterns bounds the patterns that the braces in an agent's globs stand for, since each is tried in turn.
	mostPatterns = 10_000
	// largestReview bounds a plan's record, and largestGuest all that is said of one guest's backup or restore.
	largestReview = 32 << 20
	largestGuest  = 128 << 10
	// largestExamined has room for the guest's sealed entry in the state.
	largestExamined = 1 << 20
	// largestCheck is beside a share for each change that was applied.
	largestCheck, checkPerChange = 1 << 20, 2 << 10
	longestEntryError            = 1 << 10
)

var lockName = regexp.MustCompile(`^(state|group):[^\x00-\x1f]{1,300}$`)

func invalid(what string) error { return retry.Final(fmt.Errorf("the agent sent %s", what)) }

func verifyStatus(status *executor.Status) error {
	if status.ParallelPlans < 1 || status.ParallelPlans > mostParallelPlans {
		return fmt.Errorf("the agent's parallel_plans must be from 1 to %d", mostParallelPlans)
	}
	if len(status.Repos) > mostEntries {
		return fmt.Errorf("the agent's file has over %d entries under repos: use globs", mostEntries)
	}
	patterns := 0
	for _, repo := range status.Repos {
		globs := []string{repo.Match}
		for _, hook := range repo.Hooks {
			globs = append(globs, hook.Reads...)
		}
		for _, root := range repo.Roots {
			globs = append(globs, root.Path, root.Name)
		}
		for _, glob := range globs {
			patterns += countPatterns(glob)
		}
	}
	if patterns > mostPatterns {
		return fmt.Errorf(
			"the globs in the agent's file stand for over %d patterns: use * in place of braces",
			mostPatterns,
		)
	}
	return bound(status)
}

// countPatterns returns at least the number of patterns that a glob's braces stand for, or one more than mostPatterns.
func countPatterns(glob string) int {
	count := 1
	for _, group := range strings.Split(glob, "{")[1:] {
		count = min(count*(1+strings.Count(group, ",")), mostPatterns+1)
	}
	return count
}

// verifyPlan returns the plan of a job with only those parts taken from the agent that are its to tell.
func (s *session) verifyPlan(made executor.Planned, job record.PlanJob) (executor.Planned, error) {
	told := made.Plan
	if told == nil || told.Review == nil && len(told.Errors) == 0 || told.Review != nil && told.Digest == "" {
		return executor.Planned{}, invalid("a plan with neither changes nor errors")
	}
	if len(told.Locks) > mostLocks {
		return executor.Planned{}, invalid("a plan with too many locks")
	}
	if err := fits(told, largestReview, "the review of one root: "+splitRoot); err != nil {
		return executor.Planned{}, err
	}
	if err := s.verifySealed(made.Sealed); err != nil {
		return executor.Planned{}, err
	}
	if err := verifyInventory(made.Inventory); err != nil {
		return executor.Planned{}, err
	}
	if told.Review != nil {
		told.Review.Counts = plan.Count(told.Review.Changes)
	} else {
		made.Inventory = nil
	}
	// The agent's clock need not agree with ours.
	asked := job.FailedPlan(nil, time.Now())
	told.ID, told.Inputs, told.Made = job.ID, job.Inputs, asked.Made
	told.Root, told.Source, told.Kind, told.Ends = asked.Root, asked.Source, asked.Kind, asked.Ends
	told.Intact = slices.DeleteFunc(
		told.Intact,
		func(address string) bool { return !slices.Contains(job.Doubted, address) },
	)
	for i, lock := range told.Locks {
		var err error
		if told.Locks[i], err = s.ownLock(lock); err != nil {
			return executor.Planned{}, err
		}
	}
	for i, claim := range told.Guests.Claims {
		if claim.Cluster != "" {
			told.Guests.Claims[i].Cluster = hashing.Sum("agent", s.agent, claim.Cluster)[:16]
		}
	}
	return made, nil
}

// verifySealed bounds a saved plan or a copy of a state.
func (s *session) verifySealed(sealed []byte) error {
	// What was sealed has its files in base64.
	if limit := int64(s.hub.config.Load().Limits.PlanSize); int64(len(sealed)) > limit*3/2+largestGuest {
		return invalid(
			fmt.Sprintf(
				"a saved plan or a state of over %d MB: raise limits.plan_size in the server's file",
				limit>>20,
			),
		)
	}
	return nil
}

// ownLock puts the agent's name into that of a lock. Customers' networks have the same addresses,
// so equal backends are not one state, and no agent may hold up another's customer.
func (s *session) ownLock(lock string) (string, error) {
	if !lockName.MatchString(lock) {
		return "", invalid(fmt.Sprintf("%.40q for the name of a lock", lock))
	}
	return executor.AgentsLock(s.agent, lock), nil
}

// updateBackups copies into some backups how far the agent says that they have come.
func updateBackups(backups, told []*record.Backup) error {
	if len(told) != len(backups) {
		return invalid("other backups than it was asked for")
	}
	reachable := []record.BackupState{
		record.BackupWaiting, record.BackupRunning, record.BackupDone, record.BackupStopped, record.BackupNeedless,
	}
	for i, backup := range backups {
		now := told[i]
		if now.Address != backup.Address || now.State != backup.State && !slices.Contains(reachable, now.State) {
			return invalid("other backups than it was asked for")
		}
		if err := fits(now, largestGuest, "a backup"); err != nil {
			return err
		}
	}
	for i, backup := range backups {
		told[i].Root, told[i].Ownership = backup.Root, backup.Ownership
		*backup = *told[i]
	}
	return nil
}

// verifyBackedUp lets no apply go on while a backup is still due.
func verifyBackedUp(backups []*record.Backup, told []record.Refusal) (refusals []record.Refusal, err error) {
	for _, refusal := range told[:min(len(told), 2*len(backups))] {
		if refusal.Backup == nil ||
			refusal.Kind != record.RefuseBackupFailed && refusal.Kind != record.RefuseBackupUnstopped {
			return nil, invalid("a refusal that is not about a backup")
		}
		if err := fits(refusal.Backup, largestGuest, "a failed backup"); err != nil {
			return nil, err
		}
		refusals = append(refusals, record.Refusal{Kind: refusal.Kind, Backup: refusal.Backup})
	}
	unfinished := func(b *record.Backup) bool { return b.Due() || b.State == record.BackupStopped }
	if len(refusals) == 0 && slices.ContainsFunc(backups, unfinished) {
		return nil, invalid("no reason for a backup that is not done")
	}
	return refusals, nil
}

// verifyLedger takes from the agent how far each change has come. What the changes are is known from the plan.
func verifyLedger(ledger *plan.Ledger, p *record.Plan) error {
	if len(ledger.Entries) > len(p.Review.Changes) {
		return invalid("a longer ledger than the plan has changes")
	}
	for i := range ledger.Entries {
		entry, change := &ledger.Entries[i], p.Review.Changes[i]
		entry.Address, entry.Label = change.Address, change.Label()
		entry.Action, entry.Destructive = change.Action, change.Destructive
		entry.Error = markdown.Cut(entry.Error, longestEntryError)
	}
	return nil
}

// verifiedCheck turns a check that is malformed or too large into one that has failed, so that the run can end.
func verifiedCheck(check record.Check, p *record.Plan) record.Check {
	inventory := check.Inventory
	check.Inventory = nil
	limit := largestCheck + checkPerChange*len(p.Review.Changes)
	if err := cmp.Or(fits(check, limit, "the plan after the apply"), verifyInventory(inventory)); err != nil {
		return record.Check{Errors: []plan.Diagnostic{{Summary: err.Error()}}}
	}
	if len(check.Errors) == 0 {
		check.Inventory = inventory
	}
	return check
}

func verifyExamined(found protocol.Examined) error {
	if found.Site == nil && found.Fault == nil {
		return invalid("nothing of the guest to restore")
	}
	return fits(found, largestExamined, "a guest to restore")
}

func verifyRestoreProgress(progress record.RestoreProgress, last bool) error {
	stages := []record.RestoreStage{
		record.RestoringArchive,
		record.RestoringPlaces,
		record.RestoringState,
		record.StartingGuest,
	}
	if last {
		stages = []record.RestoreStage{record.RestoreDone, record.RestoreFailed}
	}
	if !slices.Contains(stages, progress.Stage) || progress.Stage == record.RestoreFailed && progress.Fault == nil {
		return invalid("a restore in no stage that it can have")
	}
	return fits(progress, largestGuest, "a restore")
}
