package github

import (
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// The outcomes of a status or a check run.
const (
	pending = "pending"
	success = "success"
	failure = "failure"
)

// statusLimit is the most statuses of one context on one commit.
const statusLimit = 1000

type status struct {
	id                                          int64
	creator                                     *fakeforge.User
	sha, context, state, description, targetURL string
	created                                     time.Time
}

func (s *status) outcome() string {
	if s.state == "error" {
		return failure
	}
	return s.state
}

func (s *status) sameContext(other *status) bool {
	return s.sha == other.sha && strings.EqualFold(s.context, other.context)
}

func (r *repository) post(s *status) error {
	switch {
	case s.creator.Role < fakeforge.Writer:
		return fakeforge.ErrNotFound
	case !r.HasCommit(s.sha):
		return invalid("No commit found for SHA: %s", s.sha)
	case !slices.Contains([]string{pending, success, failure, "error"}, s.state):
		return invalid("state is not included in the list")
	case strings.ContainsFunc(s.description, func(c rune) bool { return c > 0xFFFF }):
		return invalid("description doesn't accept 4-byte Unicode")
	case s.targetURL != "" && !strings.HasPrefix(s.targetURL, "http://") && !strings.HasPrefix(s.targetURL, "https://"):
		return invalid("target_url must use http(s) scheme")
	case len(sets.Filter(r.statuses, s.sameContext)) >= statusLimit:
		return invalid("This SHA and context has reached the maximum number of statuses.")
	}
	if err := checkLength("description", s.description, descriptionLimit); err != nil {
		return err
	}
	s.id, s.created = r.Server.NextID(), r.Server.Now()
	r.statuses = append(r.statuses, s)
	return nil
}

// latestStatuses lists the newest status of each context on a commit.
func (r *repository) latestStatuses(sha string) (latest []*status) {
	for _, s := range r.statuses {
		if s.sha == sha {
			latest = append(slices.DeleteFunc(latest, s.sameContext), s)
		}
	}
	return latest
}

// combinedState is pending for a commit without statuses too.
func combinedState(statuses []*status) string {
	some := func(outcome string) bool {
		return slices.ContainsFunc(statuses, func(s *status) bool { return s.outcome() == outcome })
	}
	switch {
	case some(failure):
		return failure
	case some(pending) || len(statuses) == 0:
		return pending
	}
	return success
}

type checkRun struct {
	id        int64
	sha, name string
	// state is pending, or the conclusion.
	state   string
	started time.Time
	// workflow is 0 for a check run of an App other than Actions. Otherwise id also identifies the workflow run and its
	// check suite.
	workflow int64
}

func (r *repository) addCheckRun(run *checkRun) error {
	sha, state := run.sha, run.state
	if !r.HasCommit(sha) {
		return invalid("No commit found for SHA: %s", sha)
	}
	states := []string{pending, success, failure, "neutral", "skipped", "cancelled", "timed_out", "action_required"}
	if !slices.Contains(states, state) {
		return invalid("%q is not a conclusion", state)
	}
	// A run replaces an older run only within the same check suite.
	r.checkRuns = slices.DeleteFunc(r.checkRuns, func(c *checkRun) bool {
		return c.sha == sha && c.name == run.name && c.workflow == 0 && run.workflow == 0
	})
	run.id, run.started = r.Server.NextID(), r.Server.Now()
	r.checkRuns = append(r.checkRuns, run)
	return nil
}

// passed maps the lower-case name of each status and check run of a commit to whether it allows a merge.
func (r *repository) passed(sha string) map[string]bool {
	passed := map[string]bool{}
	for _, s := range r.latestStatuses(sha) {
		passed[strings.ToLower(s.context)] = s.state == success
	}
	for _, c := range r.checkRuns {
		superseded := slices.ContainsFunc(r.checkRuns, func(other *checkRun) bool {
			return other.sha == c.sha && other.name == c.name && other.workflow == c.workflow && other.id > c.id
		})
		if superseded {
			continue
		}
		if ok, seen := passed[strings.ToLower(c.name)]; c.sha == sha && (ok || !seen) {
			passed[strings.ToLower(c.name)] = slices.Contains([]string{success, "neutral", "skipped"}, c.state)
		}
	}
	return passed
}

func (r *repository) missesRequired(sha string) bool {
	passed := r.passed(sha)
	required := slices.Concat(r.Required, r.rules.Checks)
	return slices.ContainsFunc(required, func(name string) bool { return !passed[strings.ToLower(name)] })
}

// mergeableState gives no reason for "blocked", as GitHub gives none.
func (r *repository) mergeableState(request *fakeforge.Request) (string, error) {
	conflicts, err := r.Conflicts(request)
	passed := r.passed(request.Head())
	switch {
	case err != nil || request.State != fakeforge.Open:
		return "unknown", err
	case conflicts:
		return "dirty", nil
	case request.Draft:
		return "draft", nil
	case request.Target == fakeforge.MainBranch && (r.missesRequired(request.Head()) || r.missesReview(request)):
		return "blocked", nil
	}
	for _, ok := range passed {
		if !ok {
			return "unstable", nil
		}
	}
	return "clean", nil
}

// Obstacle is the mergeable_state, unless that allows a merge.
func (r *repository) Obstacle(request *fakeforge.Request) (string, error) {
	state, err := r.mergeableState(request)
	if state == "clean" || state == "unstable" {
		return "", nil
	}
	return state, err
}
