package hub

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	mostEntries = 1000
	mostLocks   = 4
	// longestLog is well over the end of a log that an honest agent sends.
	longestLog = 4 << 20
)

var lockName = regexp.MustCompile(`^(state|group):[^\x00-\x1f]{1,300}$`)

func invalid(what string) error { return retry.Final(fmt.Errorf("the agent sent %s", what)) }

func verifyStatus(status executor.Status) error {
	if status.ParallelPlans < 1 || status.ParallelPlans > mostParallelPlans {
		return fmt.Errorf("the agent's parallel_plans must be from 1 to %d", mostParallelPlans)
	}
	if len(status.Repos) > mostEntries {
		return fmt.Errorf("the agent's file has over %d entries under repos: use globs", mostEntries)
	}
	return nil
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
	// The agent's clock need not agree with ours.
	asked := job.FailedPlan(nil, time.Now())
	told.ID, told.Inputs, told.Made = job.ID, job.Inputs, asked.Made
	told.Root, told.Source, told.Kind, told.Ends = asked.Root, asked.Source, asked.Kind, asked.Ends
	told.Intact = slices.DeleteFunc(told.Intact, func(address string) bool { return !slices.Contains(job.Doubted, address) })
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

// ownLock puts the agent's name into that of a lock. Customers' networks have the same addresses,
// so equal backends are not one state, and no agent may hold up another's customer.
func (s *session) ownLock(lock string) (string, error) {
	if !lockName.MatchString(lock) {
		return "", invalid(fmt.Sprintf("%.40q for the name of a lock", lock))
	}
	kind, name, _ := strings.Cut(lock, ":")
	return kind + ":" + s.lockPrefix() + name, nil
}

// agentsLock undoes ownLock.
func (s *session) agentsLock(lock string) string {
	kind, name, _ := strings.Cut(lock, ":")
	return kind + ":" + strings.TrimPrefix(name, s.lockPrefix())
}

func (s *session) lockPrefix() string { return "@" + s.agent + ":" }

// updateBackups copies into some backups how far the agent says that they have come.
func updateBackups(backups, told []*record.Backup) error {
	if len(told) != len(backups) || slices.Contains(told, nil) {
		return invalid("other backups than it was asked for")
	}
	reachable := []record.BackupState{
		record.BackupWaiting, record.BackupRunning, record.BackupDone, record.BackupStopped, record.BackupNeedless,
	}
	for i, backup := range backups {
		now := *told[i]
		if now.Address != backup.Address || now.State != backup.State && !slices.Contains(reachable, now.State) {
			return invalid("other backups than it was asked for")
		}
		now.Root, now.Ownership = backup.Root, backup.Ownership
		*backup = now
	}
	return nil
}

// verifyBackedUp lets no apply go on while a backup is still due.
func verifyBackedUp(backups []*record.Backup, told []record.Refusal) (refusals []record.Refusal, err error) {
	for _, refusal := range told[:min(len(told), 2*len(backups))] {
		if refusal.Backup == nil || refusal.Kind != record.RefuseBackupFailed && refusal.Kind != record.RefuseBackupUnstopped {
			return nil, invalid("a refusal that is not about a backup")
		}
		refusals = append(refusals, record.Refusal{Kind: refusal.Kind, Backup: refusal.Backup})
	}
	unfinished := func(b *record.Backup) bool { return b.Due() || b.State == record.BackupStopped }
	if len(refusals) == 0 && slices.ContainsFunc(backups, unfinished) {
		return nil, invalid("no reason for a backup that is not done")
	}
	return refusals, nil
}

func verifyProgress(progress *record.Progress, p *record.Plan) error {
	if len(progress.Log.Text) > longestLog || len(progress.Ledger.Entries) > len(p.Review.Changes) {
		return invalid("a longer log or ledger than the plan can have")
	}
	return nil
}

func verifyExamined(found protocol.Examined) error {
	if found.Site == nil && found.Fault == nil {
		return invalid("nothing of the guest to restore")
	}
	return nil
}

func verifyRestoreProgress(progress record.RestoreProgress, last bool) error {
	stages := []record.RestoreStage{record.RestoringArchive, record.RestoringPlaces, record.RestoringState, record.StartingGuest}
	if last {
		stages = []record.RestoreStage{record.RestoreDone, record.RestoreFailed}
	}
	if !slices.Contains(stages, progress.Stage) || progress.Stage == record.RestoreFailed && progress.Fault == nil {
		return invalid("a restore in no stage that it can have")
	}
	return nil
}
