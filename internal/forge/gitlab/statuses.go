package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// maxField is what a status's description and URL can hold.
	maxField = 255
	// busyWait is the pause after another writer held the commit's lock in GitLab.
	busyWait = 2 * time.Second
)

// states never has "running", from which GitLab allows no way back to pending.
var states = map[forge.StatusState]sdk.BuildStateValue{
	forge.Pending: sdk.Pending, forge.Success: sdk.Success, forge.Failure: sdk.Failed, forge.Abandoned: sdk.Canceled,
}

// job is a commit status, which to GitLab is a job in a pipeline.
type job struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	Ref          string `json:"ref"`
	Status       string `json:"status"`
	AllowFailure bool   `json:"allow_failure"`
	Pipeline     int64  `json:"pipeline_id"`
}

// SetStatus joins the request's pipeline, since naming the branch would start a
// second one beside it. Only that pipeline shows on the request and holds back
// its merge, so a status follows to a newer one. It is ended where it was, or a
// pending job would be left there for ever.
func (a *adapter) SetStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	unlock, err := a.commits.lock(ctx, r.Head)
	if err != nil {
		return 0, fmt.Errorf("set %s on %s: %w", status.Name, subject(r), err)
	}
	defer unlock()

	if status.Pipeline != 0 && r.Pipeline > status.Pipeline && status.State != forge.Abandoned {
		if on, err := a.moveStatus(ctx, r, status); !misfit(err) {
			return on, err
		}
		r.Pipeline = 0
	}
	for _, pipeline := range slices.Compact([]int64{status.Pipeline, r.Pipeline}) {
		if pipeline == 0 {
			continue
		}
		on, err := a.postStatus(ctx, r, status, pipeline)
		if !misfit(err) {
			return on, err
		}
		if status.State == forge.Abandoned && pipeline == status.Pipeline {
			return 0, nil // Going on would start a pipeline only to cancel it.
		}
	}
	return a.postStatus(ctx, r, status, 0)
}

// misfit reports whether a pipeline was deleted, is another commit's, or is full.
func misfit(err error) bool {
	return rest.Status(err) == http.StatusNotFound || rest.Status(err) == http.StatusUnprocessableEntity
}

func (a *adapter) moveStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	on, err := a.postStatus(ctx, r, status, r.Pipeline)
	if err != nil {
		return 0, err
	}
	if status.State == forge.Pending {
		status.State, status.Description = forge.Abandoned, fmt.Sprint("Moved to pipeline ", on)
	}
	if _, err := a.postStatus(ctx, r, status, status.Pipeline); err != nil && !misfit(err) {
		return 0, err
	}
	return on, nil
}

// postStatus posts to a pipeline or, given 0, to the request's ref.
func (a *adapter) postStatus(ctx context.Context, r forge.Request, status forge.Status, pipeline int64) (int64, error) {
	options := sdk.SetCommitStatusOptions{
		State: states[status.State], Name: &status.Name,
		Description: new(markdown.Cut(markdown.Line(status.Description), maxField)),
	}
	if status.URL != "" && len(status.URL) <= maxField {
		options.TargetURL = &status.URL
	}
	if pipeline != 0 {
		options.PipelineID = &pipeline
	} else {
		options.Ref = new(statusRef(r))
	}
	posted, err := one[job](ctx, a, call{
		action: fmt.Sprintf("set %s on %s", status.Name, subject(r)), method: http.MethodPost,
		path: projectPath(r.Repo) + "/statuses/" + url.PathEscape(r.Head), body: options,
	})
	switch code := rest.Status(err); {
	case err == nil:
		return cmp.Or(posted.Pipeline, pipeline), nil
	case code == http.StatusConflict:
		return 0, retry.After(busyWait, err)
	case code != http.StatusBadRequest || status.State != forge.Pending || !strings.Contains(err.Error(), "Cannot transition status"):
		return 0, err
	case pipeline != 0:
		return pipeline, nil // It was pending already.
	}
	return a.pendingPipeline(ctx, r, status.Name)
}

// statusRef avoids a fork's branch name, which in the target project may be
// that of a protected branch.
func statusRef(r forge.Request) string {
	if r.Fork || r.Source == "" || len(r.Source) > maxField {
		return headRef(r.Number)
	}
	return r.Source
}

// pendingPipeline finds where a status is pending, which GitLab's refusal to repeat it does not say.
func (a *adapter) pendingPipeline(ctx context.Context, r forge.Request, name string) (int64, error) {
	jobs, err := a.jobs(ctx, r)
	if rest.Unavailable(err) {
		return 0, nil
	}
	for _, j := range jobs {
		if j.Name == name && j.Ref == statusRef(r) {
			return j.Pipeline, nil
		}
	}
	return 0, err
}

// jobs lists the statuses of a request's head on any ref, newest first.
func (a *adapter) jobs(ctx context.Context, r forge.Request) ([]job, error) {
	jobs, err := list[job](ctx, a, call{
		action: "list the statuses of " + subject(r),
		path:   fmt.Sprintf("%s/repository/commits/%s/statuses", projectPath(r.Repo), url.PathEscape(r.Head)),
	})
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(b.ID, a.ID) })
	return jobs, err
}

// commitLocks keep our writes to one commit apart, as GitLab refuses those
// that overlap for long. Commits share a fixed number of locks.
type commitLocks []chan struct{}

func newCommitLocks() commitLocks {
	locks := make(commitLocks, 64)
	for i := range locks {
		locks[i] = make(chan struct{}, 1)
	}
	return locks
}

func (l commitLocks) lock(ctx context.Context, sha string) (unlock func(), err error) {
	slot := l[crc32.ChecksumIEEE([]byte(sha))%uint32(len(l))]
	select {
	case slot <- struct{}{}:
		return func() { <-slot }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
