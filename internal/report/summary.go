package report

import (
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// Summary is what a merge request's comment says.
type Summary struct {
	Roots   []Root
	Notices []Notice
	// Next is trusted Markdown that follows "**Next:** ".
	Next string
	// Commit is the head that was planned, and Target the branch it was merged into.
	Commit, Target string
	// FullURL, if set, is a page with what a shortened comment leaves out.
	FullURL string
}

// Notice is news about the merge request as a whole, such as a merge conflict.
// It is shown on top, and is the headline when there is no loss to announce.
// A Grave one leads the headline even then, and the loss follows.
type Notice struct {
	// Title is plain text.
	Title string
	// Body is trusted Markdown.
	Body  string
	Grave bool
	// Loss is true for a grave notice that itself tells of a loss.
	Loss bool
}

// RootState is the progress of a root.
type RootState string

// The states of a root.
const (
	Planning   RootState = "planning"
	Planned    RootState = "planned"
	PlanFailed RootState = "plan_failed"
	// Stale means that the plan cannot be trusted, mostly since another merge request holds the root.
	Stale       RootState = "stale"
	Applying    RootState = "applying"
	Applied     RootState = "applied"
	ApplyFailed RootState = "apply_failed"
)

// Root is one root's part of a Summary.
type Root struct {
	Path  string
	State RootState
	// Note is one line of trusted Markdown that replaces the words in the table's last cell.
	Note string
	// Holder names the merge request that holds a Stale root, such as "#5". It is trusted. The plan would also undo
	// that merge request's work, so only its folded diff is shown, with no losses and no findings.
	Holder string
	// Engine reads like "OpenTofu 1.11.5".
	Engine string
	// Why has the changed files for which the root was planned, as untrusted
	// lines such as "modules/vm/main.tf: module modules/vm".
	Why []string
	// Review is of the current plan, and is not shown while Planning or after
	// PlanFailed. Previous gives "since the last plan". Either may be nil.
	Review, Previous *rules.Review
	Errors           []plan.Diagnostic
}

// review returns the review to show, which is blank when the root has no current plan.
func (r Root) review() rules.Review {
	if !r.hasPlan() {
		return rules.Review{}
	}
	return *r.Review
}

func (r Root) hasPlan() bool {
	return r.Review != nil && r.State != Planning && r.State != PlanFailed && r.Holder == ""
}
