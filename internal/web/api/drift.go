package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/drift"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/web/overview"
)

// Drift is the result of a drift check on a repository's default branch.
type Drift struct {
	Forge   string    `json:"forge"`
	Repo    string    `json:"repo"`
	Checked time.Time `json:"checked,omitzero"`
	Branch  string    `json:"branch,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	// Clean counts the roots that were planned and have not drifted.
	Clean int `json:"clean"`
	// Roots lists those that have drifted or could not be planned.
	Roots   []DriftedRoot `json:"roots"`
	LeftOut []LeftOutRoot `json:"left_out"`
	// Trouble, unless empty, is why the last check could not plan any root. The other fields are then from the check
	// before.
	Trouble  string `json:"error,omitempty"`
	IssueURL string `json:"issue_url,omitempty"`
	// Undelivered, unless empty, is why the issue or a chat is not up to date.
	Undelivered string `json:"undelivered,omitempty"`
}

// DriftedRoot is a root whose plan on the default branch is not empty.
type DriftedRoot struct {
	Path   string    `json:"path"`
	Since  time.Time `json:"since"`
	Counts Counts    `json:"counts"`
	// Changes has the first hundred at most.
	Changes []DriftedChange `json:"changes"`
	// Failed is true when the root could not be planned, and Error says why.
	Failed bool   `json:"failed"`
	Error  string `json:"error,omitempty"`
}

// DriftedChange is what an apply would do to one object.
type DriftedChange struct {
	Address string `json:"address"`
	Action  string `json:"action"`
}

// LeftOutRoot is a root whose plan would say nothing about drift.
type LeftOutRoot struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Checked converts the results of a drift check to the API's types, worded for the reader's viewer.
func Checked(ctx context.Context, reader *overview.Reader, found []drift.Checked) ([]Drift, error) {
	converted := make([]Drift, len(found))
	for i, checked := range found {
		worded, err := reader.Checked(ctx, checked.Drift)
		if err != nil {
			return nil, err
		}
		converted[i] = newDrift(worded)
		converted[i].Undelivered = checked.Undelivered
	}
	return converted, nil
}

func newDrift(d record.Drift) Drift {
	return Drift{
		Forge: d.Repo.Forge, Repo: cmp.Or(d.Path, d.Repo.Repo), Checked: d.Checked.UTC(), Branch: d.Branch,
		Commit: d.Commit, Clean: d.Clean, Trouble: d.Trouble, IssueURL: d.IssueURL,
		Roots: each(d.Roots, newDriftedRoot), LeftOut: each(d.LeftOut, newLeftOutRoot),
	}
}

func newLeftOutRoot(r record.LeftOutRoot) LeftOutRoot {
	return LeftOutRoot{Path: r.Path, Reason: r.Reason}
}

func newDriftedRoot(d record.DriftedRoot) DriftedRoot {
	changes := each(d.Changes, func(c record.DriftedChange) DriftedChange {
		return DriftedChange{Address: c.Address, Action: string(c.Action)}
	})
	return DriftedRoot{
		Path: d.Path, Since: d.Since.UTC(), Counts: newCounts(d.Counts), Changes: changes, Failed: d.Failed,
		Error: d.Error,
	}
}

func (c call) drift() error {
	glob := cmp.Or(strings.Trim(c.gin.Query("repo"), "/"), "**")
	if err := checkGlob(glob); err != nil {
		return err
	}
	found, err := c.Warden.CheckDrift(c.ctx, glob)
	if err != nil {
		return err
	}
	items, err := Checked(c.ctx, c.reader, found)
	if err == nil {
		c.gin.JSON(http.StatusOK, Page[Drift]{Items: items})
	}
	return err
}
