package message

import (
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// AuditDetail returns the description of an audit log entry: Markdown for a refusal, and otherwise plain text.
func (r Reader) AuditDetail(entry *record.Audit) string {
	switch {
	case len(entry.Refusals) > 0:
		var reasons []string
		for _, refusal := range r.Refusals(entry.Refusals) {
			reasons = append(reasons, refusal.Reason)
		}
		return strings.Join(reasons, "\n")
	case entry.Apply != nil:
		var sizes string
		for _, root := range entry.Apply.Roots {
			sizes += root.Path + ": " + root.Counts.String() + ". "
		}
		return sizes + "Asked for by " + consent(entry.Actor, *entry.Apply)
	case len(entry.Restore) > 0:
		return auditedRestore(entry.Restore)
	case entry.Repair != nil && len(entry.Repair.Errors) > 0:
		return entry.Repair.Command + " " + entry.Repair.Subject + ": " + entry.Repair.Errors[0].Summary
	case entry.Repair != nil:
		return repaired(entry.Repair, asIs)
	}
	return entry.Detail
}
