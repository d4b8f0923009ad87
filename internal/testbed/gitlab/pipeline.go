package gitlab

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// The states of a job.
const (
	pending  = "pending"
	running  = "running"
	success  = "success"
	failed   = "failed"
	canceled = "canceled"
	skipped  = "skipped"
)

// fieldLimit is the most characters in a title, and in each text of a status.
const fieldLimit = 255

var errStillPending = cannotTransition("enqueue", pending)

func cannotTransition(event, from string) error {
	return fakeforge.Refuse(http.StatusBadRequest,
		"Cannot transition status via :%s from :%s (Reason(s): Status cannot transition via %q)", event, from, event)
}

func tooLong(field string, limit int) error {
	return fakeforge.Refuse(http.StatusBadRequest, "%s is too long (maximum is %d characters)", field, limit)
}

type pipeline struct {
	id, project      int64
	sha, ref, source string
	// head is the commit of the source branch. It differs from sha in a merged results pipeline.
	head string
	// request is set for a merge request pipeline.
	request     *fakeforge.Request
	invalidYAML bool
	// outranks is set on a branch pipeline that an old GitLab has made the request's head pipeline again.
	outranks bool
	created  time.Time
	jobs     []*job
}

// job is a commit status.
type job struct {
	id                                  int64
	pipeline                            *pipeline
	user                                *fakeforge.User
	name, state, description, targetURL string
	created                             time.Time
}

// retried reports whether a newer job has taken this one's place.
func (j *job) retried() bool {
	return slices.ContainsFunc(j.pipeline.jobs, func(other *job) bool {
		return other.name == j.name && other.id > j.id
	})
}

func (p *pipeline) states() map[string]string {
	states := map[string]string{}
	for _, j := range p.jobs {
		states[j.name] = j.state
	}
	return states
}

// state combines the states of the jobs. Invalid YAML counts only while there is no job. An unfinished job hides a
// failed job.
func (p *pipeline) state() string {
	states := slices.Compact(slices.Sorted(maps.Values(p.states())))
	states = slices.DeleteFunc(states, func(state string) bool { return state == skipped })
	switch {
	case len(p.jobs) == 0 && p.invalidYAML:
		return failed
	case len(states) == 0:
		return skipped
	case len(states) == 1:
		return states[0]
	case slices.Contains(states, pending), slices.Contains(states, running):
		return running
	case slices.Contains(states, failed):
		return failed
	case slices.Contains(states, canceled):
		return canceled
	}
	return success
}

func (p *project) addPipeline(sha, ref string) *pipeline {
	for _, earlier := range p.pipelines {
		earlier.outranks = false
	}
	added := &pipeline{
		id: p.Server.NextID(), project: p.ID, sha: sha, head: sha, ref: ref, source: "external",
		created: p.Server.Now(),
	}
	p.pipelines = append(p.pipelines, added)
	return added
}

func (p *project) pipelinesOf(sha string) []*pipeline {
	return sets.Filter(p.pipelines, func(l *pipeline) bool { return l.sha == sha && l.project == p.ID })
}

// jobsOf lists a commit's jobs, oldest first.
func (p *project) jobsOf(sha string) (jobs []*job) {
	for _, l := range p.pipelinesOf(sha) {
		jobs = append(jobs, l.jobs...)
	}
	slices.SortFunc(jobs, func(a, b *job) int { return cmp.Compare(a.id, b.id) })
	return jobs
}

// pipelineRef is the ref on which CI builds a request. A fork's branch is not one of this project's.
func (p *project) pipelineRef(request *fakeforge.Request) string {
	if request.Fork != nil {
		return p.HeadRef(request.Number)
	}
	return request.Source
}

// headPipeline returns the newest merge request pipeline of the head, or else the newest branch pipeline, or nil.
func (p *project) headPipeline(request *fakeforge.Request) *pipeline {
	newestFirst := sets.Filter(p.pipelines, func(l *pipeline) bool { return l.head == request.Head() })
	slices.Reverse(newestFirst)
	return cmp.Or(
		fakeforge.Find(newestFirst, func(l *pipeline) bool { return l.outranks && l.ref == request.Source }),
		fakeforge.Find(newestFirst, func(l *pipeline) bool { return l.request == request }),
		fakeforge.Find(newestFirst, func(l *pipeline) bool { return l.ref == p.pipelineRef(request) }),
	)
}

// shownPipeline returns the API's head_pipeline. Until the head has a pipeline, that is an earlier commit's pipeline.
func (p *project) shownPipeline(request *fakeforge.Request) *pipeline {
	newestFirst := slices.Clone(p.pipelines)
	slices.Reverse(newestFirst)
	earlier := fakeforge.Find(newestFirst, func(l *pipeline) bool { return l.request == request })
	return cmp.Or(p.headPipeline(request), earlier)
}

// statusUpdate is a call that sets a commit status.
type statusUpdate struct {
	user                                          *fakeforge.User
	sha, ref, name, state, description, targetURL string
	pipelineID                                    int64
}

func (s statusUpdate) validate() error {
	if s.user.Role < fakeforge.Writer {
		return fakeforge.ErrForbidden
	}
	if !slices.Contains([]string{pending, running, success, failed, canceled, skipped}, s.state) {
		return fakeforge.Refuse(http.StatusBadRequest, "state does not have a valid value")
	}
	fields := map[string]string{"description": s.description, "target_url": s.targetURL, "ref": s.ref, "name": s.name}
	for field, text := range fields {
		if utf8.RuneCountInString(text) > fieldLimit {
			return tooLong(field, fieldLimit)
		}
	}
	if s.targetURL != "" && !strings.HasPrefix(s.targetURL, "http://") && !strings.HasPrefix(s.targetURL, "https://") {
		return fakeforge.Refuse(http.StatusBadRequest, "target_url is blocked: Only allowed schemes are http, https")
	}
	return nil
}

// post updates the user's unfinished job with the same name, or else adds a job.
func (p *project) post(s statusUpdate) (*job, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	if p.old && s.state == skipped {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "state does not have a valid value")
	}
	if before := p.beforeStatus; before != nil {
		p.beforeStatus = nil
		before()
	}
	chosen, err := p.choosePipeline(s)
	if err != nil {
		return nil, err
	}
	chosen.outranks = p.old
	j := fakeforge.Find(chosen.jobs, func(j *job) bool {
		return j.name == s.name && j.user == s.user && (j.state == pending || j.state == running)
	})
	switch {
	case j == nil:
		j = &job{id: p.Server.NextID(), pipeline: chosen, user: s.user, name: s.name, created: p.Server.Now()}
		chosen.jobs = append(chosen.jobs, j)
	case j.state == pending && s.state == pending:
		return nil, errStillPending
	case j.state == running:
		if event, refused := map[string]string{pending: "enqueue", running: "run", skipped: "skip"}[s.state]; refused {
			return nil, cannotTransition(event, running)
		}
	}
	j.state = s.state
	j.description = cmp.Or(s.description, j.description)
	j.targetURL = cmp.Or(s.targetURL, j.targetURL)
	return j, nil
}

func (p *project) choosePipeline(s statusUpdate) (*pipeline, error) {
	if !p.HasCommit(s.sha) {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Commit Not Found")
	}
	for _, l := range slices.Backward(p.pipelinesOf(s.sha)) {
		if (s.ref == "" || s.ref == l.ref) && (s.pipelineID == 0 || s.pipelineID == l.id) {
			return l, nil
		}
	}
	if s.pipelineID != 0 {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Pipeline for pipeline_id, sha and ref Not Found")
	}
	if s.ref != "" {
		return p.addPipeline(s.sha, s.ref), nil
	}
	branches, err := p.BranchesWith(s.sha)
	if err != nil {
		return nil, err
	}
	if len(branches) == 0 {
		return nil, fakeforge.Refuse(http.StatusNotFound, "References for commit Not Found")
	}
	return p.addPipeline(s.sha, branches[0]), nil
}

// Obstacle is the first check that fails, as a detailed_merge_status. CI comes last.
func (p *project) Obstacle(request *fakeforge.Request) (string, error) {
	conflicts, err := p.Conflicts(request)
	switch {
	case err != nil:
		return "", err
	case request.State != fakeforge.Open:
		return "not_open", nil
	case request.Draft:
		return "draft_status", nil
	case p.blockedByThread(request):
		return "discussions_not_resolved", nil
	case conflicts:
		return "conflict", nil
	case p.ruleUnmet(request):
		return "not_approved", nil
	}
	return p.ciObstacle(request), nil
}

// ciObstacle checks the pipeline. GitLab cannot require a status by name, so Protect is treated as "Pipelines must
// succeed" with the named jobs in the pipeline.
func (p *project) ciObstacle(request *fakeforge.Request) string {
	protected := request.Target == fakeforge.MainBranch && len(p.Required) > 0
	head := p.headPipeline(request)
	switch {
	case !protected && !p.settings.PipelinesMustSucceed:
		return ""
	case head == nil:
		return "ci_must_pass"
	case head.state() == pending || head.state() == running:
		return "ci_still_running"
	case protected && slices.ContainsFunc(p.Required, func(name string) bool { return head.states()[name] != success }):
		return "ci_must_pass"
	case head.state() == success, head.state() == skipped && p.settings.SkippedSucceeds:
		return ""
	}
	return "ci_must_pass"
}
