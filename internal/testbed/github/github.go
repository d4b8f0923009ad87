// Package github is a stateful fake of GitHub's REST API, git hosting and
// webhooks, laid out as Enterprise Server is, with the API under /api/v3. It
// refuses what GitHub is known to refuse, and its times are whole seconds. Its
// repositories are "internal": every account may read them.
package github

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// Server is a fake GitHub. The faults set on it apply to all its repositories.
type Server struct {
	*fakeforge.Server
	tokenLife atomic.Int64
}

var _ testbed.Forge = (*Server)(nil)

// New starts a fake that lasts as long as the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{}
	s.SetTokenLife(time.Hour)
	s.Server = fakeforge.NewServer(t, fakeforge.Protocol{
		TokenPrefix: "ghp_", Token: s.token, ErrorBody: errorBody, Description: "github-openapi.json",
		Prefix: "/api/v3", Conditional: true, SetUsageHeaders: setUsageHeaders,
		Exhausted: fakeforge.Refusal{Status: http.StatusForbidden, Message: "API rate limit exceeded"},
		Limited: fakeforge.Refusal{
			Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit.",
		},
		Accounts: []fakeforge.User{
			{Login: AppBot, Role: fakeforge.Writer}, {Login: Actions, Role: fakeforge.Writer}, {Login: appItself},
		},
	})
	s.routeApp()
	s.route()
	return s
}

func (s *Server) token(header http.Header) string {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	switch {
	case !strings.EqualFold(scheme, "Bearer") && !strings.EqualFold(scheme, "token"):
		return ""
	case strings.HasPrefix(token, "eyJ") && signedByApp(token):
		return s.Token(appItself)
	}
	return token
}

func setUsageHeaders(header http.Header, usage fakeforge.Usage) {
	header.Set("X-RateLimit-Limit", fmt.Sprint(usage.Limit))
	header.Set("X-RateLimit-Used", fmt.Sprint(usage.Used))
	header.Set("X-RateLimit-Remaining", fmt.Sprint(usage.Remaining()))
	header.Set("X-RateLimit-Reset", fmt.Sprint(usage.Reset.Unix()))
	header.Set("X-RateLimit-Resource", usage.Resource)
}

func errorBody(refusal *fakeforge.Refusal) object {
	body := object{
		"message": refusal.Message, "status": fmt.Sprint(refusal.Status),
		"documentation_url": "https://docs.github.com/rest",
	}
	switch refusal.Status {
	case http.StatusUnauthorized:
		body["message"] = "Bad credentials"
	case http.StatusUnprocessableEntity:
		body["message"], body["errors"] = "Validation Failed", []object{{"code": "custom", "message": refusal.Message}}
	}
	return body
}

func invalid(format string, args ...any) error {
	return fakeforge.Refuse(http.StatusUnprocessableEntity, format, args...)
}

// The most characters in each kind of text.
const (
	bodyLimit        = 65536
	titleLimit       = 256
	descriptionLimit = 140
)

func checkLength(field, text string, limit int) error {
	if utf8.RuneCountInString(text) > limit {
		return invalid("%s is too long (maximum is %d characters)", field, limit)
	}
	return nil
}

// Kind returns "github".
func (s *Server) Kind() string { return "github" }

// NewRepo makes a repository of a new name. The result is a *Repo.
func (s *Server) NewRepo(t testbed.T, files testbed.Files) testbed.Repo {
	t.Helper()
	r := &repository{}
	driver := s.AddRepo(t, files, func(shared *fakeforge.Repo) fakeforge.Flavor {
		r.Repo = shared
		return r
	})
	return &Repo{Driver: driver, repository: r}
}

// repository is GitHub's side of a repository. Its lists are oldest first.
type repository struct {
	*fakeforge.Repo
	statuses  []*status
	checkRuns []*checkRun
	activity  []activity
	// methods are the allowed merge methods, or nil for all.
	methods []string
	rules   Rules
	// hidden holds the permissions that the token lacks: "checks" or "actions".
	hidden []string
}

func (*repository) HeadRef(number int64) string { return fmt.Sprintf("refs/pull/%d/head", number) }

func (*repository) MayModerate(user *fakeforge.User) bool { return user.Role >= fakeforge.Writer }

// Submit stores a comment as it is written.
func (*repository) Submit(_ *fakeforge.User, _ *fakeforge.Request, body string) (string, error) {
	if strings.TrimSpace(body) == "" {
		return "", invalid("Body cannot be blank")
	}
	return body, checkLength("Body", body, bodyLimit)
}

// Repo is a repository on the fake. The faults set on it apply to it alone.
type Repo struct {
	*fakeforge.Driver
	repository *repository
}

// RequestURL returns a pull request's page.
func (r *Repo) RequestURL(number int64) string { return r.repository.pullURL(number) }

// Approve submits an approving review, as anyone but the author may.
func (r *Repo) Approve(login string, number int64) { r.review(login, number, false) }

// RequestChanges submits a review that requests changes.
func (r *Repo) RequestChanges(login string, number int64) { r.review(login, number, true) }

func (r *Repo) review(login string, number int64, requestsChanges bool) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		if user == request.Author {
			return invalid("Can not approve your own pull request")
		}
		r.repository.Review(request, &fakeforge.Approval{User: user, RequestsChanges: requestsChanges})
		return nil
	})
}

// WriteReview submits a review that is only a text.
func (r *Repo) WriteReview(login string, number int64, body string) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		r.repository.Review(request, &fakeforge.Approval{User: user, Body: body, Neutral: true})
		return nil
	})
}

// EditReview replaces the text of the newest review, as any writer may. It sends no webhook request.
func (r *Repo) EditReview(number int64, body string) {
	r.With(number, func(request *fakeforge.Request) {
		review := request.Approvals[len(request.Approvals)-1]
		review.Body, review.Edited = body, r.repository.Server.Now()
	})
}

// Dismiss dismisses a user's newest review. It sends no webhook request.
func (r *Repo) Dismiss(login string, number int64) {
	r.On(login, number, func(user *fakeforge.User, request *fakeforge.Request) error {
		theirs := sets.Filter(request.Approvals, func(a *fakeforge.Approval) bool { return a.User == user })
		if len(theirs) == 0 {
			return fakeforge.ErrNotFound
		}
		theirs[len(theirs)-1].Dismissed = true
		request.Updated = r.repository.Server.Now()
		return nil
	})
}

// AllowMethods allows only these of "merge", "squash" and "rebase". The fake makes a merge commit for each.
func (r *Repo) AllowMethods(methods ...string) {
	r.repository.Lock()
	defer r.repository.Unlock()
	r.repository.methods = methods
}

func (r *repository) allows(method string) bool {
	return r.methods == nil || slices.Contains(r.methods, method)
}

// MoveApprovals makes every review so far name the current head as its commit_id,
// as GitHub has been seen to do after a rebase or a merge from the base.
func (r *Repo) MoveApprovals(number int64) {
	r.With(number, func(request *fakeforge.Request) {
		for _, approval := range request.Approvals {
			approval.Commit = request.Head()
		}
	})
}

// SetStatus sets a status as a CI system would.
func (r *Repo) SetStatus(sha, name, state string) {
	r.As(fakeforge.Admin, func(user *fakeforge.User) error {
		return r.repository.post(&status{creator: user, sha: sha, context: name, state: state})
	})
}

// Statuses returns the newest status of each name on a commit. Check runs are not among them.
func (r *Repo) Statuses(sha string) map[string]testbed.Status {
	r.repository.Lock()
	defer r.repository.Unlock()
	statuses := map[string]testbed.Status{}
	for _, s := range r.repository.latestStatuses(sha) {
		statuses[s.context] = testbed.Status{State: s.outcome(), Description: s.description}
	}
	return statuses
}

// SetCheckRun sets a check run as an App other than Actions would. The state is
// "pending", or a conclusion such as "success", "failure" or "skipped".
func (r *Repo) SetCheckRun(sha, name, state string) { r.RunWorkflow(sha, 0, name, state) }

// RunWorkflow is SetCheckRun for a new run of a workflow with one job. Each run has a check suite of its own.
func (r *Repo) RunWorkflow(sha string, workflow int64, job, state string) {
	r.As(fakeforge.Admin, func(*fakeforge.User) error {
		return r.repository.addCheckRun(&checkRun{sha: sha, name: job, state: state, workflow: workflow})
	})
}

// Hide removes permissions from every token: "actions", or "checks", which no fine-grained token has.
func (r *Repo) Hide(permissions ...string) {
	r.repository.Lock()
	defer r.repository.Unlock()
	r.repository.hidden = permissions
}
