package message

import (
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// awaitedBackups is what a run waits for while it takes n backups.
func awaitedBackups(n int) string {
	if n == 1 {
		return "the backup of 1 guest"
	}
	return fmt.Sprintf("the backups of %d guests", n)
}

// backupNote returns the table of a run's backups, or "" if it has none.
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
	return note
}

func backupOutcome(run *record.Run, b *record.Backup) string {
	switch b.State {
	case record.BackupSkipped:
		return "⚠️ none: " + markdown.Cell(run.Actor.Login) + " used `--no-backup`"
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
