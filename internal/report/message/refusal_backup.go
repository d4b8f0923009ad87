package message

import (
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// backupRemedies maps words in a Proxmox error to a remedy. The first match is used.
var backupRemedies = []struct {
	words  []string
	remedy string
}{
	{[]string{"protected backups per guest is limited"},
		"The storage allows no more protected backups of this guest. " +
			"Remove the protection from an old one, or raise the storage's `max-protected-backups`."},
	{[]string{"permission check failed"},
		"Grant planwarden's token `VM.Backup` on the guest and `Datastore.AllocateSpace` on the storage; " +
			"`planwarden doctor` checks both."},
	{[]string{"the token is refused"}, "Check `proxmox.token` in planwarden's configuration with `planwarden doctor`."},
	{[]string{"no space left", "quota exceeded", "disk full"}, "Make room on the backup storage."},
	{[]string{"is locked"}, "Wait for the task that has locked the guest. " +
		"If no task is running, unlock it with `qm unlock` or `pct unlock`."},
	{[]string{"storage"},
		"Check with `pvesm status` that `backup_storage` is active on the guest's node and accepts backups."},
	{[]string{"certificate"},
		"Set `ca_file` in planwarden's configuration to the cluster's certificate authority (CA)."},
}

func backupRemedy(cause, otherwise string) string {
	// Drop the URL of the API call, which can contain the word "storage" whatever the error is.
	if _, reason, answered := strings.Cut(cause, ": HTTP "); answered {
		cause = reason
	} else if _, reason, called := strings.Cut(cause, `": `); called {
		cause = reason
	}
	mentioned := func(word string) bool { return strings.Contains(strings.ToLower(cause), word) }
	for _, known := range backupRemedies {
		if slices.ContainsFunc(known.words, mentioned) {
			return known.remedy
		}
	}
	return otherwise
}

// backupRefusal is the refusal of an apply for which a guest could not be backed up.
func backupRefusal(fault *record.BackupFault) Refusal {
	const wrongCluster = "If it was deleted or renamed, comment `/plan`. " +
		"If it is in another cluster, give this repository that cluster's `proxmox` section."
	cause := errorCode(fault.Cause)
	storage := markdown.Code(fault.Storage)
	node := "its node"
	if fault.Node != "" {
		node = markdown.Code(fault.Node)
	}
	readLog := "Read the task's log on " + node + ", and fix the cause."
	var reason, remedy string
	switch fault.Kind {
	case record.BackupFailed:
		reason = "failed: " + cause
		remedy = backupRemedy(fault.Cause, readLog)
	case record.BackupTimedOut:
		reason = "timed out after " + fault.Timeout.String()
		remedy = "Check why the node or the storage is slow, or raise `backup_timeout` in planwarden's configuration."
		if fault.Cause != "" {
			reason += " (" + markdown.Text(fault.Cause) + ")"
		}
	case record.BackupNoArchive:
		reason = "ended, and " + storage + " lists no new archive"
		remedy = readLog + " If the archive is there, check the token with `planwarden doctor`."
		if fault.Cause != "" {
			reason = "ended with a warning, and " + storage + " lists no new archive: " + cause
		}
	case record.BackupUnanswered:
		reason = "could not be taken: " + cause
		remedy = backupRemedy(fault.Cause, "Check that the cluster is up; `planwarden doctor` tests the connection.")
	case record.BackupNoVMID:
		reason = "cannot be taken: the plan does not show its VMID"
		remedy = "Look the guest up in the cluster."
	case record.BackupHidden:
		reason = "cannot be taken: planwarden's token cannot see the guest"
		remedy = "Grant that token `VM.Audit` and `VM.Backup` on the guest's pool."
	case record.BackupElsewhere:
		reason = "cannot be taken: the guest is not in planwarden's cluster"
		remedy = wrongCluster
	case record.BackupOtherGuest:
		reason = "cannot be taken: in planwarden's cluster another guest has its VMID"
		remedy = wrongCluster
	}
	remedy += " Then repeat your `/apply` command"
	if !fault.Required {
		remedy += ", or add `--no-backup` to apply without a backup"
	}
	return Refusal{Reason: "The backup of " + markdown.Text(fault.Guest) + " " + reason + ".", Remedy: remedy + "."}
}
