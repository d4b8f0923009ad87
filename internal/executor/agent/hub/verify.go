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
	maxEntries = 1000
	maxLocks   = 4
	// maxPatterns limits how many patterns the braces in an agent's globs expand to, since each is tried in turn.
	maxPatterns = 10_000
	// maxReviewSize limits a plan's record. maxGuestSize limits the report on one guest's backup or restore.
	maxReviewSize = 32 << 20
	maxGuestSize  = 128 << 10
	// maxExaminedSize has room for the guest's encrypted state entry.
	maxExaminedSize = 1 << 20
	// maxCheckSize limits a check's result. checkPerChange is added to it for each change that was applied.
	maxCheckSize   = 1 << 20
	checkPerChange = 2 << 10

	maxEntryErrorSize = 1 << 10
)

var lockName = regexp.MustCompile(`^(state|group):[^\x00-\x1f]{1,300}$`)

func invalid(what string) error { return retry.Final(fmt.Errorf("the agent sent %s", what)) }

func verifyStatus(status *executor.Status) error {
	if status.ParallelPlans < 1 || status.ParallelPlans > maxParallelPlans {
		return fmt.Errorf("the agent's parallel_plans must be from 1 to %d", maxParallelPlans)
	}
	if len(status.Repos) > maxEntries {
		return fmt.Errorf("the agent's configuration file has over %d entries under repos: use globs", maxEntries)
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
	if patterns > maxPatterns {
		return fmt.Errorf("the globs in the agent's configuration file expand to over %d patterns: "+
			"use * in place of braces", maxPatterns)
	}
	return bound(status)
}

// countPatterns returns an upper bound on the number of patterns that a glob's braces expand to, capped at
// maxPatterns+1.
func countPatterns(glob string) int {
	count := 1
	for _, group := range strings.Split(glob, "{")[1:] {
		count = min(count*(1+strings.Count(group, ",")), maxPatterns+1)
	}
	return count
}

// verifyPlan validates an agent's plan, and overwrites the fields that the server knows from the job.
func (s *session) verifyPlan(made executor.Planned, job record.PlanJob) (executor.Planned, error) {
	told := made.Plan
	if told == nil || told.Review == nil && len(told.Errors) == 0 || told.Review != nil && told.Digest == "" {
		return executor.Planned{}, invalid("a plan with neither changes nor errors")
	}
	if len(told.Locks) > maxLocks {
		return executor.Planned{}, invalid("a plan with too many locks")
	}
	if err := fits(told, maxReviewSize, "the review of one root module: "+splitRoot); err != nil {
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
	notAsked := func(address string) bool { return !slices.Contains(job.MaybeMissing, address) }
	told.Intact = slices.DeleteFunc(told.Intact, notAsked)
	for i, lock := range told.Locks {
		var err error
		if told.Locks[i], err = s.scopeLock(lock); err != nil {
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

// verifySealed limits the size of an encrypted saved plan or copy of a state.
func (s *session) verifySealed(sealed []byte) error {
	// The files inside are encoded in base64.
	if limit := int64(s.hub.config.Load().Limits.PlanSize); int64(len(sealed)) > limit*3/2+maxGuestSize {
		return invalid(fmt.Sprintf("a saved plan or a state of over %d MB: "+
			"raise limits.plan_size in the server's configuration file", limit>>20))
	}
	return nil
}

// scopeLock adds the agent's name to a lock's name. Different customers' networks use the same addresses, so equal
// backend settings do not mean the same state. It also keeps an agent from blocking another customer.
func (s *session) scopeLock(lock string) (string, error) {
	if !lockName.MatchString(lock) {
		return "", invalid(fmt.Sprintf("%.40q for the name of a lock", lock))
	}
	return executor.AgentsLock(s.agent, lock), nil
}

// updateBackups validates the progress that the agent reported, and copies it into backups.
func updateBackups(backups, told []*record.Backup) error {
	if len(told) != len(backups) {
		return invalid("backups that the server did not ask for")
	}
	reachable := []record.BackupState{
		record.BackupWaiting, record.BackupRunning, record.BackupDone, record.BackupStopped, record.BackupNeedless,
	}
	for i, backup := range backups {
		now := told[i]
		if now.Address != backup.Address || now.State != backup.State && !slices.Contains(reachable, now.State) {
			return invalid("backups that the server did not ask for")
		}
		if err := fits(now, maxGuestSize, "a backup"); err != nil {
			return err
		}
	}
	for i, backup := range backups {
		told[i].Root, told[i].Ownership = backup.Root, backup.Ownership
		*backup = *told[i]
	}
	return nil
}

// verifyBackedUp validates the agent's refusals. It fails if a backup is unfinished and no refusal stops the apply.
func verifyBackedUp(backups []*record.Backup, told []record.Refusal) (refusals []record.Refusal, err error) {
	for _, refusal := range told[:min(len(told), 2*len(backups))] {
		if refusal.Backup == nil ||
			refusal.Kind != record.RefuseBackupFailed && refusal.Kind != record.RefuseBackupUnstopped {
			return nil, invalid("a refusal that is not about a backup")
		}
		if err := fits(refusal.Backup, maxGuestSize, "a failed backup"); err != nil {
			return nil, err
		}
		refusals = append(refusals, record.Refusal{Kind: refusal.Kind, Backup: refusal.Backup})
	}
	unfinished := func(b *record.Backup) bool { return b.Due() || b.State == record.BackupStopped }
	if len(refusals) == 0 && slices.ContainsFunc(backups, unfinished) {
		return nil, invalid("an unfinished backup without a reason")
	}
	return refusals, nil
}

// verifyLedger keeps the progress that the agent reported for each change, but takes the change itself from the plan.
func verifyLedger(ledger *plan.Ledger, p *record.Plan) error {
	if len(ledger.Entries) > len(p.Review.Changes) {
		return invalid("a ledger with more entries than the plan has changes")
	}
	for i := range ledger.Entries {
		entry, change := &ledger.Entries[i], p.Review.Changes[i]
		entry.Address, entry.Label = change.Address, change.Label()
		entry.Action, entry.Destructive = change.Action, change.Destructive
		entry.Error = markdown.Cut(entry.Error, maxEntryErrorSize)
	}
	return nil
}

// verifiedCheck replaces a malformed or oversized check with a failed check, so that the run can end.
func verifiedCheck(check record.Check, p *record.Plan) record.Check {
	inventory := check.Inventory
	check.Inventory = nil
	limit := maxCheckSize + checkPerChange*len(p.Review.Changes)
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
		return invalid("no information about the guest to restore")
	}
	return fits(found, maxExaminedSize, "a guest to restore")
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
		return invalid("a restore with an invalid stage")
	}
	return fits(progress, maxGuestSize, "a restore")
}
