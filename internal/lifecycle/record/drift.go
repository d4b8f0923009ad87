package record

import (
	"context"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/rules"
)

// Drift is the last look at a repository's default branch.
type Drift struct {
	// Repo has no number. Path is what the repository was called then.
	Repo Ref    `json:"repo"`
	Path string `json:"path,omitempty"`
	// Checked is when the look began.
	Checked time.Time `json:"checked,omitzero"`
	Branch  string    `json:"branch,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	// Clean counts the roots that were planned and have not drifted.
	Clean int `json:"clean,omitempty"`
	// Roots lists those that have drifted or could not be planned.
	Roots   []DriftedRoot `json:"roots,omitempty"`
	LeftOut []LeftOutRoot `json:"left_out,omitempty"`
	// Trouble, unless empty, is why the last try could look at no root. The rest is then from the look before.
	Trouble string `json:"trouble,omitempty"`
	// IssueURL is empty while there is nothing to report.
	IssueURL string `json:"issue_url,omitempty"`
	// Undelivered, unless empty, is why the issue or a chat is not up to date. Only the answer to a check has it.
	Undelivered string `json:"-"`
}

// DriftedRoot is a root whose plan on the default branch is not empty.
type DriftedRoot struct {
	Path   string      `json:"path"`
	Since  time.Time   `json:"since"`
	Counts plan.Counts `json:"counts"`
	// Changes has the first hundred at most.
	Changes []DriftedChange `json:"changes,omitempty"`
	// Failed is true when the root could not be planned, and Error says why in one line.
	Failed bool   `json:"failed,omitempty"`
	Error  string `json:"error,omitempty"`
}

// DriftedChange is what an apply would do to one object.
type DriftedChange struct {
	Address string      `json:"address"`
	Action  plan.Action `json:"action"`
}

// LeftOutRoot is a root whose plan would say nothing about drift.
type LeftOutRoot struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// DropDrift deletes a repository's drift, schedule and report.
func (tx *Tx) DropDrift(repo Ref) {
	tx.Delete(DriftPrefix+repo.RepoKey(), driftSchedulePrefix+repo.RepoKey(), driftReportPrefix+repo.RepoKey())
}

// Drift returns a repository's drift.
func (tx *Tx) Drift(repo Ref) *Drift { return mutable[Drift](tx, DriftPrefix+repo.RepoKey()) }

// DriftSchedule is when a repository is next checked.
type DriftSchedule struct {
	// Line is the configured schedule that Due follows from.
	Line string    `json:"line,omitempty"`
	Due  time.Time `json:"due,omitzero"`
}

// DriftSchedule returns a repository's schedule.
func (tx *Tx) DriftSchedule(repo Ref) *DriftSchedule {
	return mutable[DriftSchedule](tx, driftSchedulePrefix+repo.RepoKey())
}

// DriftReport is what people are told of a repository's drift, and how far that has come.
type DriftReport struct {
	Findings []DriftFinding `json:"findings,omitempty"`
	// Obstacle, unless empty, is what lastingly keeps every root from being checked.
	Obstacle string `json:"obstacle,omitempty"`

	// Title and Body are the issue's. State is empty once the issue was given it,
	// so that whoever closes the issue is not overruled until there is news.
	Title string      `json:"title,omitempty"`
	Body  string      `json:"body,omitempty"`
	State forge.State `json:"state,omitempty"`
	// News waits for the first try at the issue, in the hope of linking it.
	News *notify.Message `json:"news,omitempty"`
	// Revision counts the changes of the above, and Done is the last that was delivered.
	Revision int64 `json:"revision"`
	Done     int64 `json:"done"`
	// Trouble is the last try's error.
	Trouble string `json:"trouble,omitempty"`

	// Issue is the number of the repository's one issue, or 0 while none is known.
	Issue int64  `json:"issue,omitempty"`
	URL   string `json:"url,omitempty"`
}

// DriftFinding is what is known of a root that is not known to be clean.
type DriftFinding struct {
	Path  string    `json:"path"`
	Since time.Time `json:"since"`
	// Review is the drift as it was last seen, or nil. Digest is equal for the same drift.
	Review *rules.Review `json:"review,omitempty"`
	Digest string        `json:"digest,omitempty"`
	// Errors are those of the last plan, if it failed.
	Errors []plan.Diagnostic `json:"errors,omitempty"`
}

// DriftReport returns a repository's report.
func (tx *Tx) DriftReport(repo Ref) *DriftReport {
	return mutable[DriftReport](tx, driftReportPrefix+repo.RepoKey())
}

// Open reports whether there is something to tell.
func (r *DriftReport) Open() bool { return len(r.Findings) > 0 || r.Obstacle != "" }

// Pending reports whether the issue still has to be written.
func (r *DriftReport) Pending() bool { return r.Done != r.Revision }

// PendingNews lists the undelivered effects that belong to a repository, and to none of its requests.
func PendingNews(ctx context.Context, s store.Store, repo Ref) ([]Listed[Effect], error) {
	effects, err := List[Effect](ctx, s, store.Span{Prefix: effectPrefix + repo.With(0).Key() + ":"})
	return slices.DeleteFunc(effects, func(e Listed[Effect]) bool { return !e.Record.Pending() }), err
}
