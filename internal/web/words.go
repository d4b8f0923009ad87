package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/web/overview"
)

func runTitle(run overview.Run) string {
	subject := "The apply"
	switch {
	case run.Repair != nil:
		subject = "/" + run.Repair.Command
	case run.Restore != nil && run.Running():
		return run.Words.Outcome
	case run.Restore != nil:
		subject = "The restore"
	case run.Rollback():
		subject = "The rollback"
	}
	if state, ok := map[record.Phase]string{
		record.Queued: "is waiting", record.Preparing: "is being prepared", record.Started: "is running",
		record.Refused: "was refused", record.Cancelled: "was cancelled",
	}[run.Phase]; ok {
		return subject + " " + state
	}
	switch {
	case run.Repair == nil:
		return run.Words.Outcome
	case run.Phase == record.Succeeded:
		return subject + " is done"
	}
	return subject + " did not succeed"
}

// runName says what a run was for, in a list.
func runName(run overview.Run) string {
	title := cmp.Or(run.Request.Title, run.Request.Name)
	switch {
	case run.Repair != nil:
		return "/" + run.Repair.Command + " " + run.Repair.Subject
	case run.Restore != nil:
		var down, back []string
		for _, guest := range run.Restore.Guests {
			if guest.Stage == record.RestoreDone {
				back = append(back, guest.Lost.Label)
			} else {
				down = append(down, guest.Lost.Label)
			}
		}
		return "Restore of " + few(append(down, back...))
	case run.Rollback():
		return "Rollback of: " + title
	}
	return title
}

// few names the first few of a list, and counts the rest.
func few(names []string) string {
	const most = 3
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + counted(len(names)-most, "other", "others")
	}
	return strings.Join(names, ", ")
}

// damageTitle names one resource, or counts several.
func damageTitle(damage []overview.Damage, is, are string) string {
	if len(damage) == 1 {
		return damage[0].Label + " " + is
	}
	return fmt.Sprint(len(damage), " resources ", are)
}

func unsavedRoots(s overview.Status) (n int) {
	for _, held := range s.Held {
		n += len(held.UnsavedRoots)
	}
	return n
}

// approval says who or what approved a run. It returns "" for a run that has no approvers and has not started.
func approval(run overview.Run) string {
	var logins []string
	for _, user := range run.Approvers {
		logins = append(logins, user.Login)
	}
	switch {
	case len(logins) > 0:
		return "approved by " + strings.Join(logins, ", ")
	case run.Started.IsZero():
		return ""
	case run.Emergency != "":
		return "emergency, without approval"
	case run.Change != nil:
		return "under an approved change"
	}
	return "no approval needed"
}

func heldRoots(s overview.Status) (n int) {
	for _, held := range s.Held {
		n += len(held.Roots)
	}
	return n
}

func driftedRoots(s overview.Status) (n int) {
	for _, repo := range s.Drift {
		for _, root := range repo.Roots {
			if !root.Failed {
				n++
			}
		}
	}
	return n
}

// verdict returns the overview's heading, which names the most serious problem.
func verdict(s overview.Status) string {
	certain := slices.ContainsFunc(s.Missing, func(d overview.Damage) bool { return d.Cause != record.MayBeGone })
	switch {
	case certain:
		return damageTitle(s.Missing, "is missing", "are missing")
	case len(s.Missing) > 0:
		return damageTitle(s.Missing, "may be gone", "may be gone")
	case unsavedRoots(s) > 0:
		return "The state of " + counted(unsavedRoots(s), "root", "roots") + " is not saved"
	case len(s.Tainted) > 0:
		return damageTitle(s.Tainted, "is tainted", "are tainted")
	case len(s.Faults) > 0:
		return counted(len(s.Faults), "customer is", "customers are") + " stopped"
	case len(s.OfflineAgents) > 0:
		return counted(len(s.OfflineAgents), "agent is", "agents are") + " offline"
	case len(s.Tokens) > 0 && s.Tokens[0].Expired:
		return "A token has expired"
	case len(s.Failed) > 0:
		return counted(len(s.Failed), "failed apply needs", "failed applies need") + " attention"
	case len(s.Tickets) > 0:
		return counted(len(s.Tickets), "ticket is", "tickets are") + " open"
	case len(s.Tokens) > 0:
		return counted(len(s.Tokens), "token expires", "tokens expire") + " soon"
	case driftedRoots(s) > 0:
		return counted(driftedRoots(s), "root has", "roots have") + " drifted"
	case len(s.Drift) > 0:
		return counted(len(s.Drift), "drift check", "drift checks") + " failed"
	case len(s.Running) > 0:
		return counted(len(s.Running), "apply is", "applies are") + " running"
	case len(s.Waiting) > 0:
		return counted(len(s.Waiting), "apply is", "applies are") + " waiting"
	case len(s.Held) > 0:
		return counted(heldRoots(s), "root is", "roots are") + " held"
	}
	return "Nothing needs attention"
}

// sign returns the class of a line in a diff.
func sign(line string) string {
	return map[string]string{"+": "add", "-": "remove", "!": "change", "#": "remark"}[line[:min(len(line), 1)]]
}
