package gitlab

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// Settings are a project's merge checks.
type Settings struct {
	PipelinesMustSucceed bool
	// SkippedSucceeds is "Skipped pipelines are considered successful".
	SkippedSucceeds    bool
	ThreadsMustResolve bool
}

// Configure sets the project's merge checks.
func (r *Repo) Configure(settings Settings) {
	r.project.Lock()
	defer r.project.Unlock()
	r.project.settings = settings
}

// MergeStatus returns a request's detailed_merge_status.
func (r *Repo) MergeStatus(number int64) (status string) {
	r.On(fakeforge.Admin, number, func(_ *fakeforge.User, request *fakeforge.Request) (err error) {
		status, err = r.project.Obstacle(request)
		return err
	})
	return cmp.Or(status, "mergeable")
}

// PipelineKind is what a pipeline runs on.
type PipelineKind int

// The kinds of pipeline.
const (
	RequestPipeline PipelineKind = iota
	BranchPipeline
	MergedResultsPipeline
	// ForkPipeline is a merge request pipeline in the fork that the request comes from.
	ForkPipeline
)

// CI describes a pipeline of the project's own CI.
type CI struct {
	Kind PipelineKind
	// Test is the state of the pipeline's only job, "test". If Test is "", the pipeline is skipped as by "[skip ci]",
	// or has failed if InvalidYAML is set.
	Test        string
	InvalidYAML bool
}

// NewPipeline starts a merge request pipeline whose job has passed.
func (r *Repo) NewPipeline(number int64) (id int64) { return r.RunCI(number, CI{Test: success}) }

// RunCI starts a pipeline for a request's head. That does not move the request's updated_at.
func (r *Repo) RunCI(number int64, ci CI) (id int64) {
	r.On(fakeforge.Admin, number, func(_ *fakeforge.User, request *fakeforge.Request) error {
		started, err := r.project.startCI(request, ci)
		if err == nil {
			id = started.id
			r.project.Deliver(r.project.pipelineHook(started))
		}
		return err
	})
	return id
}

// RunCIBeforeNextStatus starts a pipeline between the arrival of the next status
// and its storing, as GitLab's background job may. It sends no webhook request.
func (r *Repo) RunCIBeforeNextStatus(number int64, ci CI) {
	r.With(number, func(request *fakeforge.Request) {
		r.project.beforeStatus = func() { _, _ = r.project.startCI(request, ci) } // The test finds no pipeline then.
	})
}

func (p *project) startCI(request *fakeforge.Request, ci CI) (*pipeline, error) {
	sha, ref := request.Head(), p.HeadRef(request.Number)
	switch ci.Kind {
	case BranchPipeline:
		ref = request.Source
	case MergedResultsPipeline:
		merge, err := p.TrialMerge(request.Author, request)
		if err != nil {
			return nil, err
		}
		sha, ref = merge, fmt.Sprintf("refs/merge-requests/%d/merge", request.Number)
	case ForkPipeline:
		if request.Fork == nil {
			return nil, errors.New("the request is not from a fork")
		}
	case RequestPipeline:
	}
	started := p.addPipeline(sha, ref)
	started.source, started.head, started.invalidYAML = "push", request.Head(), ci.InvalidYAML
	if ci.Kind != BranchPipeline {
		started.source, started.request = "merge_request_event", request
	}
	if ci.Kind == ForkPipeline {
		started.project = request.Fork.ID
	}
	if ci.Test != "" {
		started.jobs = []*job{{
			id: p.Server.NextID(), pipeline: started, user: request.Author,
			name: "test", state: ci.Test, created: p.Server.Now(),
		}}
	}
	return started, nil
}

// ResolveThreads resolves all of a request's threads, as any Developer may.
func (r *Repo) ResolveThreads(login string, number int64) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		for _, note := range request.Comments {
			r.project.resolve(user, note, true)
		}
		return nil
	})
}

// StartThread comments in a new thread.
func (r *Repo) StartThread(login string, number int64, body string) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		_, err := r.project.startThread(user, request, body)
		return err
	})
}

// RequestReview asks a reviewer for another review. In the free tier, that clears their request for changes.
func (r *Repo) RequestReview(login string, number int64, reviewer string) {
	r.changeReviewer(login, number, reviewer, "requested review from @")
}

// RemoveReviewer removes a reviewer from a request, which also clears their request for changes.
func (r *Repo) RemoveReviewer(login string, number int64, reviewer string) {
	r.changeReviewer(login, number, reviewer, "removed review request for @")
}

func (r *Repo) changeReviewer(login string, number int64, reviewer, note string) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		r.project.withdraw(r.project.Server.User(reviewer), request)
		r.project.AddSystemNote(user, request, note+reviewer)
		return nil
	})
}

// DelayApprovalNotes keeps back the system notes of approvals until write is called.
func (r *Repo) DelayApprovalNotes() (write func()) {
	p := r.project
	p.Lock()
	defer p.Unlock()
	p.lateNotes = []fakeforge.Event{}
	return func() {
		p.Lock()
		defer p.Unlock()
		for _, e := range p.lateNotes {
			_, note := describe(e)
			p.AddSystemNote(e.Actor, e.Request, note)
		}
		p.lateNotes = nil
	}
}
