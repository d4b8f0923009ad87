// Package gitlab is a stateful fake of GitLab's REST API, git hosting and
// webhooks. It refuses what GitLab is known to refuse. Its projects are
// "internal": every account may read them, a member or not.
package gitlab

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// Root is the instance's administrator, who is a member of nothing.
const Root = "root"

// Server is a fake GitLab. The faults set on it apply to all its repositories.
type Server struct {
	*fakeforge.Server
	version atomic.Pointer[string]
}

var _ testbed.Forge = (*Server)(nil)

// New starts a fake that lasts as long as the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{Server: fakeforge.NewServer(t, fakeforge.Protocol{
		TokenPrefix: "glpat-", Token: token, ErrorBody: errorBody, Description: "gitlab-openapi.json",
		Accounts:        []fakeforge.User{{Login: Root}},
		Limited:         fakeforge.Refusal{Status: http.StatusTooManyRequests, Message: "Retry later"},
		Exhausted:       fakeforge.Refusal{Status: http.StatusTooManyRequests, Message: "Retry later"},
		SetUsageHeaders: setUsageHeaders,
	})}
	s.SetVersion("18.4.0-ee")
	s.route()
	return s
}

// SetVersion sets the version that the API reports. It changes nothing else.
func (s *Server) SetVersion(version string) { s.version.Store(&version) }

func token(header http.Header) string {
	bearer, ok := strings.CutPrefix(header.Get("Authorization"), "Bearer ")
	if !ok {
		bearer = ""
	}
	return cmp.Or(header.Get("Private-Token"), bearer)
}

func setUsageHeaders(header http.Header, usage fakeforge.Usage) {
	header.Set("RateLimit-Limit", fmt.Sprint(usage.Limit))
	header.Set("RateLimit-Observed", fmt.Sprint(usage.Used))
	header.Set("RateLimit-Remaining", fmt.Sprint(usage.Remaining()))
	header.Set("RateLimit-Reset", fmt.Sprint(usage.Reset.Unix()))
}

func errorBody(refusal *fakeforge.Refusal) object {
	if refusal.Status == http.StatusBadRequest {
		return object{"message": refusal.Message}
	}
	return object{"message": refusal.Error()}
}

// Kind returns "gitlab".
func (s *Server) Kind() string { return "gitlab" }

// NewRepo makes a project of a new name. The result is a *Repo.
func (s *Server) NewRepo(t testbed.T, files testbed.Files) testbed.Repo {
	t.Helper()
	p := &project{objectors: map[*fakeforge.Request][]*fakeforge.User{}}
	driver := s.AddRepo(t, files, func(r *fakeforge.Repo) fakeforge.Flavor {
		p.Repo = r
		return p
	})
	return &Repo{Driver: driver, project: p}
}

// project is GitLab's side of a repository.
type project struct {
	*fakeforge.Repo
	settings  Settings
	pipelines []*pipeline
	// beforeStatus, unless nil, runs once before the next status is stored.
	beforeStatus func()
	// pushes are oldest first.
	pushes []fakeforge.Event
	// lateNotes holds the approvals whose notes wait for a background job. It is nil unless those are delayed.
	lateNotes []fakeforge.Event
	objectors map[*fakeforge.Request][]*fakeforge.User
	// rule, unless empty, names a Premium rule that needs one approval.
	rule string
	// old is a GitLab without approved_at, signing tokens and skipped statuses.
	old bool
	// quickActions are the lines of the bot's texts that were taken as quick actions.
	quickActions []string
}

func (*project) HeadRef(number int64) string {
	return fmt.Sprintf("refs/merge-requests/%d/head", number)
}

// MayModerate allows every writer, so that one test serves every forge. GitLab asks for a Maintainer.
func (*project) MayModerate(user *fakeforge.User) bool { return user.Role >= fakeforge.Writer }

// Repo is a project on the fake. The faults set on it apply to it alone.
type Repo struct {
	*fakeforge.Driver
	project *project
}

// RequestURL returns a merge request's page.
func (r *Repo) RequestURL(number int64) string { return r.project.requestURL(number) }

// Approve approves as any member may, the author too. An earlier approval is revoked first.
func (r *Repo) Approve(user string, number int64) { r.On(user, number, r.project.approve) }

func (p *project) approve(user *fakeforge.User, request *fakeforge.Request) error {
	if user.Role == fakeforge.Stranger || request.State == fakeforge.Merged {
		return fakeforge.ErrUnauthorized
	}
	p.Unapprove(user, request)
	p.withdraw(user, request)
	p.Approve(user, request)
	return nil
}

func (p *project) withdraw(user *fakeforge.User, request *fakeforge.Request) {
	p.objectors[request] = sets.Filter(p.objectors[request], func(u *fakeforge.User) bool { return u != user })
}

// RequestChanges makes a user request changes, and revokes their approval. It lasts until they approve.
func (r *Repo) RequestChanges(login string, number int64) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		p := r.project
		p.Unapprove(user, request)
		p.withdraw(user, request)
		p.objectors[request] = append(p.objectors[request], user)
		p.AddSystemNote(user, request, "requested changes")
		request.Updated = p.Server.Now()
		p.Deliver(p.requestHook(fakeforge.Event{Kind: fakeforge.Unapproved, Actor: user, Request: request}, "update"))
		return nil
	})
}

// RequireApproval adds a rule of the Premium tier, which one approval by anyone but the author meets.
func (r *Repo) RequireApproval(rule string) {
	r.project.Lock()
	defer r.project.Unlock()
	r.project.rule = rule
}

func (p *project) ruleUnmet(request *fakeforge.Request) bool {
	return p.rule != "" &&
		!slices.ContainsFunc(request.Approvals, func(a *fakeforge.Approval) bool { return a.User != request.Author })
}

// BeOld answers as an old, free GitLab does. It lacks approved_at, signing tokens and
// skipped statuses, and a status makes its branch's pipeline the request's.
func (r *Repo) BeOld() {
	r.project.Lock()
	defer r.project.Unlock()
	r.project.old = true
}

// SetStatus sets a status on the commit's newest pipeline, as a CI system would.
func (r *Repo) SetStatus(sha, name, state string) {
	r.As(fakeforge.Admin, func(user *fakeforge.User) error {
		status := statusUpdate{user: user, sha: sha, name: name, state: strings.Replace(state, "failure", failed, 1)}
		for _, request := range r.project.Requests {
			if request.Head() == sha && len(r.project.pipelinesOf(sha)) == 0 {
				status.ref = r.project.pipelineRef(request)
			}
		}
		if _, err := r.project.post(status); !errors.Is(err, errStillPending) {
			return err
		}
		return nil
	})
}

// Statuses returns the newest job of each name on a commit, in whichever pipeline.
func (r *Repo) Statuses(sha string) map[string]testbed.Status {
	r.project.Lock()
	defer r.project.Unlock()
	common := map[string]string{running: pending, failed: "failure", skipped: canceled}
	statuses := map[string]testbed.Status{}
	for _, j := range r.project.jobsOf(sha) {
		statuses[j.name] = testbed.Status{State: cmp.Or(common[j.state], j.state), Description: j.description}
	}
	return statuses
}

// Pipeline is a pipeline as its page shows it.
type Pipeline struct {
	ID  int64
	Ref string
	// Jobs maps each name to its newest state, in GitLab's words: "pending",
	// "running", "success", "failed", "canceled" or "skipped".
	Jobs map[string]string
}

// Pipelines lists a commit's pipelines, oldest first.
func (r *Repo) Pipelines(sha string) (pipelines []Pipeline) {
	r.project.Lock()
	defer r.project.Unlock()
	for _, p := range r.project.pipelinesOf(sha) {
		pipelines = append(pipelines, Pipeline{ID: p.id, Ref: p.ref, Jobs: p.states()})
	}
	return pipelines
}

// QuickActions lists the lines of the bot's notes and issues that were taken as quick actions.
func (r *Repo) QuickActions() []string {
	r.project.Lock()
	defer r.project.Unlock()
	return slices.Clone(r.project.quickActions)
}
