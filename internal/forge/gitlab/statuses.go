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

// target is where a status goes.
type target struct {
	request forge.Request
	// pipeline is zero if there is no pipeline to join, in which case GitLab creates one.
	pipeline pipeline
	settings settings
	// current is true while the request is open and the commit is its head.
	current bool
}

// SetStatus puts a status into the pipeline that GitLab checks before a merge, and cancels it in its previous
// pipeline. If the project requires resolved threads, it also opens or resolves a thread to match GateStatus.
func (a *adapter) SetStatus(ctx context.Context, r forge.Request, status forge.Status) (int64, error) {
	unlock, err := a.commits.lock(ctx, r.Head)
	if err != nil {
		return 0, fmt.Errorf("set %s on %s: %w", status.Name, subject(r), err)
	}
	defer unlock()

	if status.State == forge.Abandoned {
		was := cmp.Or(status.Pipeline, r.Pipeline)
		return was, a.abandon(ctx, r, status, was)
	}
	t, err := a.findTarget(ctx, r, status)
	if err != nil {
		return 0, err
	}
	// The thread and the job each block the merge, so a failure to set one must not prevent the other.
	var threadErr error
	if status.Name == forge.GateStatus && t.settings.ThreadsMustResolve && t.current {
		threadErr = a.setGateThread(ctx, r, status.State != forge.Success)
	}
	on, err := a.placeJob(ctx, t, status)
	return on, cmp.Or(err, threadErr)
}

// findTarget decides where a status goes. It uses the cached merge request if that is recent, but reads it again for
// a success that could allow a merge.
func (a *adapter) findTarget(ctx context.Context, r forge.Request, status forge.Status) (target, error) {
	s, err := a.settings(ctx, r.Repo, rest.Briefly)
	if err != nil {
		return target{}, err
	}
	m, known := a.lastRead.Get(subject(r))
	outdated := !known || m.SHA != r.Head || r.Pipeline != 0 && r.Pipeline != m.Pipeline.ID
	if outdated || status.State == forge.Success && (s.PipelinesMustSucceed || s.ThreadsMustResolve) {
		if m, err = a.mergeRequest(ctx, r); err != nil {
			return target{}, err
		}
	}
	t := target{request: r, settings: s, current: m.SHA == r.Head && m.convert(r.Repo).State == forge.Open}
	t.request.Target = m.TargetBranch
	if m.SHA == r.Head {
		t.pipeline, err = a.headPipeline(ctx, r.Repo, m)
	} else {
		t.pipeline, err = a.pipelineByID(ctx, r, cmp.Or(status.Pipeline, r.Pipeline))
	}
	return t, err
}

func (a *adapter) placeJob(ctx context.Context, t target, status forge.Status) (int64, error) {
	on, err := a.postJob(ctx, t, status)
	if err != nil {
		return 0, err
	}
	left := []int64{status.Pipeline}
	if t.pipeline.ID == 0 && t.current {
		// The project's pipeline may have appeared meanwhile, and outrank the one that we made.
		m, err := a.mergeRequest(ctx, t.request)
		if err == nil && m.SHA == t.request.Head {
			t.pipeline, err = a.headPipeline(ctx, t.request.Repo, m)
		}
		if err != nil {
			return 0, err
		}
		if t.pipeline.ofProjectCI() {
			left = append(left, on)
			if on, err = a.postJob(ctx, t, status); err != nil {
				return 0, err
			}
		}
	}
	status.Description = fmt.Sprint("Moved to pipeline ", on)
	for _, old := range slices.Compact(left) {
		if old == on || old == 0 {
			continue
		}
		// On an old GitLab, writing to a branch's pipeline makes it the request's again.
		if t.pipeline.Source == fromRequest && a.isOld(ctx) {
			continue
		}
		if err := a.cancelJob(ctx, t.request, status, old); err != nil {
			return 0, err
		}
	}
	return on, nil
}

// postJob posts a status to the target's pipeline. It creates a new pipeline only if it cannot join that one.
func (a *adapter) postJob(ctx context.Context, t target, status forge.Status) (int64, error) {
	post, err := a.translate(ctx, t, status)
	if err != nil || post.state == "" {
		return t.pipeline.ID, err
	}
	on, err := a.send(ctx, t.request, post, t.pipeline)
	if post.state == sdk.Skipped && rest.Status(err) == http.StatusBadRequest {
		post.state = post.fallback
		on, err = a.send(ctx, t.request, post, t.pipeline)
	}
	if pipelineUnusable(err) && t.pipeline.ID != 0 {
		t.pipeline = pipeline{}
		return a.postJob(ctx, t, status)
	}
	return on, err
}

// abandon is a cheaper cancelJob, since it runs on each push. If no merge check is on, an extra cancelled job does no
// harm, so it skips the calls that look for the job first.
func (a *adapter) abandon(ctx context.Context, r forge.Request, status forge.Status, pipelineID int64) error {
	s, err := a.settings(ctx, r.Repo, rest.Briefly)
	if err != nil || pipelineID == 0 {
		return err
	}
	if !s.PipelinesMustSucceed && !s.ThreadsMustResolve {
		_, err := a.send(ctx, r, posting{Status: status, state: sdk.Canceled}, pipeline{ID: pipelineID})
		if !pipelineUnusable(err) {
			return err
		}
	}
	return a.cancelJob(ctx, r, status, pipelineID)
}

// cancelJob ends a status that is pending in a pipeline, which would otherwise run for ever.
func (a *adapter) cancelJob(ctx context.Context, r forge.Request, status forge.Status, pipelineID int64) error {
	p, err := a.pipelineByID(ctx, r, pipelineID)
	if err != nil {
		return err
	}
	jobs, err := a.jobsIn(ctx, r.Repo, p)
	if slices.ContainsFunc(jobs, func(j job) bool { return j.Name == status.Name && j.Status == "pending" }) {
		_, err = a.send(ctx, r, posting{Status: status, state: sdk.Canceled}, p)
	}
	if pipelineUnusable(err) {
		return nil
	}
	return err
}

// pipelineUnusable reports whether err means that a pipeline was deleted, belongs to another commit, or is full.
func pipelineUnusable(err error) bool {
	return rest.Status(err) == http.StatusNotFound || rest.Status(err) == http.StatusUnprocessableEntity
}

// send posts to a pipeline or, if that is zero, to the request's ref.
func (a *adapter) send(ctx context.Context, r forge.Request, post posting, p pipeline) (int64, error) {
	options := sdk.SetCommitStatusOptions{
		State: post.state, Name: &post.Name,
		Description: new(markdown.Cut(markdown.Line(post.Description), maxField)),
	}
	if post.URL != "" && len(post.URL) <= maxField {
		options.TargetURL = &post.URL
	}
	if p.ID != 0 {
		options.PipelineID = &p.ID
	} else {
		options.Ref = new(statusRef(r))
	}
	posted, err := one[job](ctx, a, call{
		action: fmt.Sprintf("set %s on %s", post.Name, subject(r)), method: http.MethodPost,
		path: projectPath(r.Repo) + "/statuses/" + url.PathEscape(cmp.Or(p.SHA, r.Head)), body: options,
	})
	code := rest.Status(err)
	repeated := code == http.StatusBadRequest && strings.Contains(err.Error(), "Cannot transition status")
	switch {
	case err == nil:
		return cmp.Or(posted.Pipeline, p.ID), nil
	case code == http.StatusConflict:
		return 0, retry.After(busyWait, err)
	case !repeated || post.state != sdk.Pending:
		return 0, err
	case p.ID != 0:
		return p.ID, nil // It was pending already.
	}
	return a.pendingPipeline(ctx, r, post.Name)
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
	jobs, err := a.jobs(ctx, r.Repo, r.Head)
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

// commitLocks serializes our writes to one commit, since GitLab refuses writes that overlap for long. Commits share a
// fixed number of locks.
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
