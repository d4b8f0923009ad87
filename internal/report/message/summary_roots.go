package message

import (
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// rootNotices says which changes the current plans leave out, and which roots get other server settings.
func (v Summarizer) rootNotices() (notices []report.Notice) {
	r := v.Request
	if r.Closed() {
		return nil
	}
	if len(r.Unplanned) > 0 {
		notices = append(notices, report.Notice{
			Title: "Changed, but not planned yet",
			Body: "This " + v.Dialect.Noun + " changes " + markdown.Codes(r.Unplanned) +
				". The target branch's settings do not plan that automatically. Comment `/plan` to plan it.",
		})
	}
	if len(r.UnreadVarFiles) > 0 {
		notices = append(notices, UnreadVarFiles(r.UnreadVarFiles))
	}
	changesEntry := func(root gate.Root) bool { return v.Repo.ChangesEntry(root.Ownership.Or(root.Path)) }
	moved := sets.Filter(v.Roots, changesEntry)
	if len(moved) > 0 && r.Facts.State == forge.Open {
		notices = append(notices, report.Notice{
			Title: "The merge gives a root other server settings",
			Body: "With its new folder or name, " + codes(moved) + " matches other `roots` settings in the server's " +
				"configuration. After the merge, its approvals, appliers, credentials and cluster can all differ.",
		})
	}
	return notices
}

// UnreadVarFiles is the notice of changed var files that are in no plan.
func UnreadVarFiles(files []string) report.Notice {
	return report.Notice{
		Title: "A changed var file is in no plan",
		Body: "No root reads " + markdown.Codes(files) + ", so the change has no effect. " +
			"To use the file, list it under a root's `var_files` in `.planwarden.yaml`. " +
			"For a further environment in the same folder, add a root with its own `name`.",
	}
}
