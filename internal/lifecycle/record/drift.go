package record

import (
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/rules"
)

// Drift is the result of the last drift check of a repository's default branch.
type Drift struct {
	// Repo has no request number. Path is the repository's path at the time of the check.
	Repo Ref    `json:"repo"`
	Path string `json:"path,omitempty"`
	// Checked is when the check began.
	Checked time.Time `json:"checked,omitzero"`
	Branch  string    `json:"branch,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	// Clean counts the roots that were planned and have not drifted.
	Clean int `json:"clean,omitempty"`
	// Roots lists the roots that have drifted or could not be planned.
	Roots   []DriftedRoot `json:"roots,omitempty"`
	LeftOut []LeftOutRoot `json:"left_out,omitempty"`
	// Trouble, unless empty, is why the last attempt could check no root. The other fields are then
	// from the check before it.
	Trouble string `json:"trouble,omitempty"`
	// IssueURL is empty while there is nothing to report.
	IssueURL string `json:"issue_url,omitempty"`
}

// DriftedRoot is a root whose plan on the default branch is not empty.
type DriftedRoot struct {
	Path   string      `json:"path"`
	Since  time.Time   `json:"since"`
	Counts plan.Counts `json:"counts"`
	// Changes has at most the first hundred changes.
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

// LeftOutKind is why a root's plan would say nothing about drift.
type LeftOutKind string

// The reasons to leave a root out, each with the fields of LeftOutRoot that it sets.
const (
	LeftOutLocal      LeftOutKind = "local"
	LeftOutHeld       LeftOutKind = "held" // By
	LeftOutApplying   LeftOutKind = "applying"
	LeftOutChanged    LeftOutKind = "changed"
	LeftOutNewOutputs LeftOutKind = "new-outputs" // By, Dependency
)

// LeftOutRoot is a root whose plan would say nothing about drift.
type LeftOutRoot struct {
	Path       string      `json:"path"`
	Kind       LeftOutKind `json:"kind,omitempty"`
	By         Ref         `json:"by,omitzero"`
	Dependency string      `json:"dependency,omitempty"`
	// Reason is the text from format 1, which has no kind.
	Reason string `json:"reason,omitempty"`
}

// DropDrift deletes a repository's drift, schedule and report.
func (tx *Tx) DropDrift(repo Ref) {
	tx.Delete(DriftPrefix+repo.RepoKey(), driftSchedulePrefix+repo.RepoKey(), DriftReportPrefix+repo.RepoKey())
}

// Drift returns a repository's drift.
func (tx *Tx) Drift(repo Ref) *Drift { return mutable[Drift](tx, DriftPrefix+repo.RepoKey()) }

// DriftSchedule is when a repository is next checked.
type DriftSchedule struct {
	// Line is the configured schedule from which Due was calculated.
	Line string    `json:"line,omitempty"`
	Due  time.Time `json:"due,omitzero"`
}

// DriftSchedule returns a repository's schedule.
func (tx *Tx) DriftSchedule(repo Ref) *DriftSchedule {
	return mutable[DriftSchedule](tx, driftSchedulePrefix+repo.RepoKey())
}

// DriftReport is what is reported about a repository's drift, and how much of that has been delivered.
type DriftReport struct {
	Findings []DriftFinding `json:"findings,omitempty"`
	// Obstacle, unless empty, is a permanent error that prevents the check of every root.
	Obstacle string `json:"obstacle,omitempty"`

	// Reported is true once the issue has been put in the outbox.
	Reported bool `json:"reported,omitempty"`
	// State is the state to give the issue. It is cleared once the issue has it, so an issue that a person closes
	// stays closed until the drift changes.
	State forge.State `json:"state,omitempty"`
	// News is the chat message. It waits for the first attempt to write the issue, so that it can link to the issue.
	News *News `json:"unsent,omitempty"`

	// Issue is the number of the repository's one issue, or 0 while none is known.
	Issue int64  `json:"issue,omitempty"`
	URL   string `json:"url,omitempty"`
}

// DriftFinding describes a root that has drifted, or could not be checked.
type DriftFinding struct {
	Path  string    `json:"path"`
	Since time.Time `json:"since"`
	// Review is the drift as it was last seen, or nil. Digest is equal for the same drift.
	Review *rules.Review `json:"review,omitempty"`
	Digest string        `json:"digest,omitempty"`
	// Errors come from the last plan, if it failed.
	Errors []plan.Diagnostic `json:"errors,omitempty"`
}

// DriftReport returns a repository's report.
func (tx *Tx) DriftReport(repo Ref) *DriftReport {
	return mutable[DriftReport](tx, DriftReportPrefix+repo.RepoKey())
}

// Open reports whether there is something to report.
func (r *DriftReport) Open() bool { return len(r.Findings) > 0 || r.Obstacle != "" }

// DriftNews is a repository's drift at the time that it appeared, changed or disappeared.
type DriftNews struct {
	// Path is the repository's path, and URL links to its drift issue, if it has one.
	Path     string          `json:"path"`
	URL      string          `json:"url,omitempty"`
	Obstacle string          `json:"obstacle,omitempty"`
	Roots    []DriftNewsRoot `json:"roots,omitempty"`
}

// DriftNewsRoot is a root that has drifted, could not be checked, or both.
type DriftNewsRoot struct {
	Path      string      `json:"path"`
	Drifted   bool        `json:"drifted,omitempty"`
	Unchecked bool        `json:"unchecked,omitempty"`
	Counts    plan.Counts `json:"counts,omitzero"`
	// Losses counts what the next apply would destroy, and FirstLoss is the label of the first.
	Losses    int    `json:"losses,omitempty"`
	FirstLoss string `json:"first_loss,omitempty"`
}

// Outline returns the report without its reviews, for a repository at a path.
func (r *DriftReport) Outline(path string) DriftNews {
	news := DriftNews{Path: path, Obstacle: r.Obstacle}
	for _, finding := range r.Findings {
		root := DriftNewsRoot{Path: finding.Path, Drifted: finding.Review != nil, Unchecked: len(finding.Errors) > 0}
		if root.Drifted {
			root.Counts = finding.Review.Counts
			if lost := finding.Review.Destructive(); len(lost) > 0 {
				root.Losses = len(lost)
				root.FirstLoss = lost[0].Label()
			}
		}
		news.Roots = append(news.Roots, root)
	}
	return news
}

// RepositoryEffects is the span of the effects that belong to a repository, and to none of its requests.
func RepositoryEffects(repo Ref) store.Span {
	return store.Span{Prefix: EffectPrefix + repo.With(0).Child("")}
}
