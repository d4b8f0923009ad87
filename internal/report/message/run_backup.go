package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// AwaitedBackups is what a run waits for while it takes n backups.
func AwaitedBackups(n int) string {
	if n == 1 {
		return "the backup of 1 guest"
	}
	return fmt.Sprintf("the backups of %d guests", n)
}

// backupNote is the part of a run's reply that tells of its backups, or "".
func backupNote(run *record.Run) string {
	if len(run.Backups.List) == 0 {
		return ""
	}
	var rows []string
	for _, b := range run.Backups.List {
		rows = append(rows, "| "+markdown.Text(markdown.Cut(b.Label, 200))+" | "+backupOutcome(run, b)+" |")
	}
	note := "| Guest | Backup |\n|---|---|\n" + strings.Join(rows[:min(len(rows), mostListed)], "\n")
	if more := len(rows) - mostListed; more > 0 {
		note += fmt.Sprintf("\n| and %d more | |", more)
	}
	if run.DestructiveFailure() {
		note += "\n\n" + foldedRecovery(run)
	}
	return note
}

func backupOutcome(run *record.Run, b *record.Backup) string {
	switch b.State {
	case record.BackupSkipped:
		return "⚠️ none: " + markdown.Cell(run.Actor.Login) + " gave `--no-backup`"
	case record.BackupUnconfigured:
		return "⚠️ none: the server has no `backup_storage` for this repository"
	case record.BackupNeedless:
		return "none: the guest was gone already"
	case record.BackupRunning:
		return "⏳ " + strings.TrimSuffix("running on "+markdown.Cell(b.Node)+": "+markdown.Text(b.Step), ": ")
	case record.BackupDone:
	default:
		if b.State == record.BackupWaiting && run.Pending() {
			return "waiting"
		}
		return "not taken"
	}
	outcome := "✅ " + markdown.Cell(b.Archive)
	if len(b.Unsaved) > 0 {
		outcome += " ⚠️ without " + markdown.Cell(strings.Join(b.Unsaved, ", "))
	}
	if b.Warnings != "" {
		outcome += " ⚠️ " + markdown.Cell(markdown.Cut(b.Warnings, 200))
	}
	return outcome
}

// BackupFaultKind is why a guest has no backup.
type BackupFaultKind int

// The kinds of fault.
const (
	// BackupFailed is a task that Proxmox refused, or that ended badly.
	BackupFailed BackupFaultKind = iota
	BackupTimedOut
	BackupNoArchive
	BackupUnanswered
	BackupNoVMID
	BackupHidden
	BackupElsewhere
	BackupOtherGuest
)

// BackupFault is why a backup was given up. Cause is redacted text from the cluster, or "".
type BackupFault struct {
	Kind  BackupFaultKind
	Cause string
}

// backupRemedies are found by words in what Proxmox says.
var backupRemedies = []struct {
	words  []string
	remedy string
}{
	{[]string{"max backup limit"}, "planwarden never prunes: remove an old backup of this guest, or raise the storage's retention."},
	{[]string{"permission check failed"}, "Grant planwarden's token `VM.Backup` on the guest and `Datastore.AllocateSpace` on the storage; `planwarden doctor` checks both."},
	{[]string{"the token is refused"}, "Check `proxmox.token` in the server's configuration with `planwarden doctor`."},
	{[]string{"no space left", "quota exceeded", "disk full"}, "Make room on the backup storage."},
	{[]string{"is locked"}, "Wait for the task that has locked the guest. If none runs, free it with `qm unlock` or `pct unlock`."},
	{[]string{"storage"}, "Check with `pvesm status` that `backup_storage` is active on the guest's node and takes backups."},
	{[]string{"certificate"}, "Name the cluster's authority as `ca_file` in the server's configuration."},
}

func backupRemedy(cause, otherwise string) string {
	// The address of a call names a storage, whatever went wrong.
	if _, reason, answered := strings.Cut(cause, ": HTTP "); answered {
		cause = reason
	} else if _, reason, called := strings.Cut(cause, `": `); called {
		cause = reason
	}
	for _, known := range backupRemedies {
		if slices.ContainsFunc(known.words, func(word string) bool { return strings.Contains(strings.ToLower(cause), word) }) {
			return known.remedy
		}
	}
	return otherwise
}

// BackupRefusal is the refusal of an apply for which a guest could not be backed up.
func BackupRefusal(b *record.Backup, fault BackupFault, cluster *config.Proxmox) record.Refusal {
	const wrongCluster = "If it was deleted or renamed, comment `/plan`. If it lives in another cluster, give this repository that cluster's `proxmox` section."
	cause, storage := markdown.Code(markdown.Cut(fault.Cause, 500)), markdown.Code(cluster.BackupStorage)
	readLog := "Read the task's log on " + markdown.Code(cmp.Or(b.Node, "its node")) + ", and mend the cause."
	var reason, remedy string
	switch fault.Kind {
	case BackupFailed:
		reason, remedy = "failed: "+cause, backupRemedy(fault.Cause, readLog)
	case BackupTimedOut:
		reason, remedy = "timed out after "+cluster.BackupTimeout.String(), "See what holds the node or the storage up, or raise `backup_timeout` in the server's configuration."
		if fault.Cause != "" {
			reason += " (" + markdown.Text(fault.Cause) + ")"
		}
	case BackupNoArchive:
		reason, remedy = "ended, and "+storage+" lists no new archive", readLog+" If the archive is there, check the token with `planwarden doctor`."
		if fault.Cause != "" {
			reason = "ended with a warning, and " + storage + " lists no new archive: " + cause
		}
	case BackupUnanswered:
		reason, remedy = "could not be taken: "+cause, backupRemedy(fault.Cause, "See that the cluster is up; `planwarden doctor` tries it.")
	case BackupNoVMID:
		reason, remedy = "cannot be taken: the plan does not tell its VMID", "Look the guest up in the cluster."
	case BackupHidden:
		reason, remedy = "cannot be taken: planwarden's token cannot see the guest", "Grant that token `VM.Audit` and `VM.Backup` on the guest's pool."
	case BackupElsewhere:
		reason, remedy = "cannot be taken: the guest is not in planwarden's cluster", wrongCluster
	case BackupOtherGuest:
		reason, remedy = "cannot be taken: in planwarden's cluster another guest has its VMID", wrongCluster
	}
	if remedy += " Then give the `/apply` again"; !cluster.RequireBackup {
		remedy += ", or add `--no-backup` to go without"
	}
	return record.Refusal{Reason: "The backup of " + markdown.Text(b.Label) + " " + reason + ".", Remedy: remedy + "."}
}

// UnstoppedBackup tells, beside a refusal, of a task that may still run.
func UnstoppedBackup(b *record.Backup) record.Refusal {
	return record.Refusal{
		Reason: "The backup task of " + markdown.Text(b.Label) + " could not be stopped, and keeps the guest locked while it runs.",
		Remedy: "Let it end, or stop it on " + markdown.Code(b.Node) + ", before the next `/apply`.",
	}
}
