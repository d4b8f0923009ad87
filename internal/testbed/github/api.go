package github

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

const pageSize = 30

type call = fakeforge.Call

func (s *Server) route() {
	s.Handle("POST /api/graphql", graphQL)
	s.handle("GET /user", getSelf)
	s.handle("GET /users/{user}", getUser)
	s.handle("GET /user/repos", listRepos)
	s.handle("GET /search/issues", searchIssues)
	s.handle("GET /orgs/{org}/teams/{team}", getTeam)
	s.handle("GET /orgs/{org}/teams/{team}/memberships/{user}", getMembership)

	const comment = "/issues/comments/{comment}"
	for route, handler := range map[string]func(*repository, *call) (any, error){
		"GET ":                                     (*repository).get,
		"GET /hooks":                               (*repository).listHooks,
		"POST /hooks":                              (*repository).saveHook,
		"PATCH /hooks/{hook}":                      (*repository).saveHook,
		"GET /git/ref/heads/{branch...}":           (*repository).getRef,
		"PUT /pulls/{number}/merge":                (*repository).mergePull,
		"POST /issues/{number}/labels":             (*repository).addLabels,
		"DELETE /issues/{number}/labels/{label}":   (*repository).removeLabel,
		"GET /git/matching-refs/heads/{prefix...}": (*repository).listMatchingRefs,
		"GET /contents/{path...}":                  (*repository).getContents,
		"GET /pulls/{number}/files":                (*repository).listFiles,
		"GET /actions/runs":                        (*repository).listWorkflowRuns,
		"GET /actions/runs/{run}/jobs":             (*repository).listJobs,
		"GET /activity":                            (*repository).listActivity,
		"GET /branches/{branch...}":                (*repository).getBranch,
		"GET /rules/branches/{branch...}":          (*repository).listRules,
		"GET /collaborators/{user}/permission":     (*repository).getPermission,
		"POST /statuses/{ref}":                     (*repository).createStatus,
		"GET /commits":                             (*repository).listCommits,
		"GET /commits/{ref}/status":                (*repository).getCombinedStatus,
		"GET /commits/{ref}/statuses":              (*repository).listStatuses,
		"GET /commits/{ref}/check-runs":            (*repository).listCheckRuns,
		"POST /check-runs":                         (*repository).createCheckRun,
		"GET /pulls":                               (*repository).listPulls,
		"GET /pulls/{number}":                      (*repository).getPull,
		"GET /pulls/{number}/comments":             (*repository).listReviewComments,
		"POST /pulls/{number}/comments":            (*repository).createReviewComment,
		"PATCH /pulls/comments/{comment}":          (*repository).editReviewComment,
		"DELETE /pulls/comments/{comment}":         (*repository).deleteReviewComment,
		"GET /pulls/{number}/reviews":              (*repository).listReviews,
		"GET /issues":                              (*repository).listIssues,
		"POST /issues":                             (*repository).createIssue,
		"GET /issues/{first}/{second}":             (*repository).readBelowIssues,
		"GET /issues/{issue}":                      (*repository).getIssue,
		"PATCH /issues/{issue}":                    (*repository).editIssue,
		"POST /pulls":                              (*repository).createPull,
		"POST /issues/{issue}/comments":            (*repository).createComment,
		"PATCH " + comment:                         (*repository).editComment,
		"DELETE " + comment:                        (*repository).deleteComment,
		"GET " + comment + "/reactions":            (*repository).listReactions,
		"POST " + comment + "/reactions":           (*repository).createReaction,
	} {
		serve := func(c *call) (any, error) {
			if asked := c.Path("owner") + "/" + c.Path("name"); asked != "/" && asked != c.Repo.Path() {
				status := http.StatusTemporaryRedirect
				if c.Reads() {
					status = http.StatusMovedPermanently
				}
				return nil, c.Redirect(status, "/repos/"+asked, fmt.Sprint("/repositories/", c.Repo.ID))
			}
			return handler(c.Repo.Flavor.(*repository), c)
		}
		s.handle(strings.Replace(route, " ", " /repos/{owner}/{name}", 1), serve)
		s.handle(strings.Replace(route, " ", " /repositories/{project}", 1), serve)
	}
}

// page renders one page of items.
func page[T any](c *call, items []T, render func(T) object) []object {
	objects, _ := fakeforge.Paginate(c, fakeforge.Paging{Param: "page", Size: pageSize}, items, render)
	return objects
}

// directed puts items, which are oldest first, in the direction asked for: by default, newest first.
func directed[T any](c *call, items []T) []T {
	if c.Param("direction") != "asc" {
		slices.Reverse(items)
	}
	return items
}

func listRepos(c *call) (any, error) {
	if isBot(c.User) {
		return nil, errNotForApps
	}
	repos := c.Server.Repos()
	if c.User.Role == fakeforge.Stranger {
		repos = nil
	}
	return page(c, repos, func(r *fakeforge.Repo) object { return repoJSONFor(r, c.User) }), nil
}

func (r *repository) get(c *call) (any, error) {
	if !isBot(c.User) {
		c.Header.Set("X-OAuth-Scopes", "read:org, repo")
	}
	repo := repoJSONFor(r.Repo, c.User)
	repo["allow_merge_commit"] = r.allows("merge")
	repo["allow_squash_merge"] = r.allows("squash")
	repo["allow_rebase_merge"] = r.allows("rebase")
	return repo, nil
}

func (r *repository) getRef(c *call) (any, error) {
	if name := c.Path("branch"); r.Branch(name) != "" {
		return r.refJSON(name), nil
	}
	return nil, fakeforge.ErrNotFound
}

// listActivity pages by a cursor, and so ignores the parameter "page".
func (r *repository) listActivity(c *call) (any, error) {
	matching := sets.Filter(r.activity, func(a activity) bool {
		return (c.Allows("ref", a.Branch) || c.Allows("ref", "refs/heads/"+a.Branch)) &&
			c.Allows("actor", a.Actor.Login) && c.Allows("activity_type", a.kind)
	})
	paging := fakeforge.Paging{Param: "after", Size: pageSize}
	objects, _ := fakeforge.Paginate(c, paging, directed(c, matching), r.activityJSON)
	return objects, nil
}

func (r *repository) getBranch(c *call) (any, error) {
	name := c.Path("branch")
	if r.Branch(name) == "" {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Branch not found")
	}
	contexts, level := []string{}, "off"
	if name == fakeforge.MainBranch && len(r.Required) > 0 {
		contexts, level = r.Required, "everyone"
	}
	checks := fakeforge.Render(contexts, func(name string) object { return object{"context": name, "app_id": nil} })
	return object{
		"name": name, "commit": object{"sha": r.Branch(name)}, "protected": len(contexts) > 0,
		"protection": object{
			"enabled":                len(contexts) > 0,
			"required_status_checks": object{"enforcement_level": level, "contexts": contexts, "checks": checks},
		},
	}, nil
}

func (r *repository) getPermission(c *call) (any, error) {
	if c.User.Role < fakeforge.Writer {
		return nil, fakeforge.Refuse(http.StatusForbidden, "Must have push access to view collaborator permission.")
	}
	user := r.Server.User(c.Path("user"))
	if user == nil {
		return nil, fakeforge.Refuse(http.StatusNotFound, "%s is not a user", c.Path("user"))
	}
	permissions := map[fakeforge.Role]string{fakeforge.Writer: "write", fakeforge.Maintainer: "admin"}
	permission := cmp.Or(permissions[user.Role], "read")
	if isBot(user) {
		permission = "none" // An App's rights are its installation's.
	}
	return object{"permission": permission, "role_name": permission, "user": userJSON(r.Server, user)}, nil
}

func (r *repository) createStatus(c *call) (any, error) {
	s := &status{
		creator: c.User, sha: c.Path("ref"), context: cmp.Or(c.Param("context"), "default"), state: c.Param("state"),
		description: c.Param("description"), targetURL: c.Param("target_url"),
	}
	if err := r.post(s); err != nil {
		return nil, err
	}
	return r.statusJSON(s), nil
}

// pathCommit resolves the route's branch or commit.
func (r *repository) pathCommit(c *call) (string, error) {
	sha := cmp.Or(r.Branch(c.Path("ref")), c.Path("ref"))
	if !r.HasCommit(sha) {
		return "", fakeforge.ErrNotFound
	}
	return sha, nil
}

func (r *repository) getCombinedStatus(c *call) (any, error) {
	sha, err := r.pathCommit(c)
	latest := r.latestStatuses(sha)
	return object{
		"sha": sha, "state": combinedState(latest), "total_count": len(latest),
		"statuses": page(c, latest, r.statusJSON),
	}, err
}

func (r *repository) listStatuses(c *call) (any, error) {
	sha, err := r.pathCommit(c)
	statuses := sets.Filter(r.statuses, func(s *status) bool { return s.sha == sha })
	slices.Reverse(statuses)
	return page(c, statuses, r.statusJSON), err
}

var errNoPermission = fakeforge.Refuse(http.StatusForbidden, "Resource not accessible by personal access token")

func (r *repository) listWorkflowRuns(c *call) (any, error) {
	if slices.Contains(r.hidden, "actions") {
		return nil, errNoPermission
	}
	runs := sets.Filter(r.checkRuns, func(run *checkRun) bool {
		return run.workflow != 0 && c.Allows("head_sha", run.sha)
	})
	slices.Reverse(runs)
	return object{"total_count": len(runs), "workflow_runs": page(c, runs, func(run *checkRun) object {
		return object{"id": run.id, "workflow_id": run.workflow, "check_suite_id": run.id, "event": "pull_request"}
	})}, nil
}

func (r *repository) listJobs(c *call) (any, error) {
	jobs := sets.Filter(r.checkRuns, func(run *checkRun) bool { return run.id == c.PathID("run") })
	return object{"total_count": len(jobs), "jobs": page(c, jobs, checkRunJSON)}, nil
}

func (r *repository) listCheckRuns(c *call) (any, error) {
	if slices.Contains(r.hidden, "checks") {
		return nil, errNoPermission
	}
	sha, err := r.pathCommit(c)
	runs := sets.Filter(r.checkRuns, func(run *checkRun) bool {
		return run.sha == sha && c.Allows("check_name", run.name)
	})
	slices.Reverse(runs)
	return object{"total_count": len(runs), "check_runs": page(c, runs, checkRunJSON)}, err
}

func (*repository) createCheckRun(*call) (any, error) {
	return nil, fakeforge.Refuse(http.StatusForbidden, "You must authenticate via a GitHub App.")
}

// hasState reports whether the call asks for things in that state. By default it asks for open ones.
func hasState(c *call, state fakeforge.State) bool {
	wanted := cmp.Or(c.Param("state"), "open")
	return wanted == "all" || wanted == stateName(state)
}

func (r *repository) listPulls(c *call) (any, error) {
	pulls := sets.Filter(r.Requests, func(q *fakeforge.Request) bool {
		return hasState(c, q.State) && c.Allows("base", q.Target)
	})
	if c.Param("sort") == "updated" {
		slices.SortFunc(pulls, func(a, b *fakeforge.Request) int { return a.Updated.Compare(b.Updated) })
	}
	return page(c, directed(c, pulls), r.listedPullJSON), nil
}

func (r *repository) createPull(c *call) (any, error) {
	title, body, err := texts(c, "", "")
	if err != nil {
		return nil, err
	}
	pull, err := r.Open(c.User, c.Param("head"), c.Param("base"), title, body)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return r.pullJSON(pull, "unknown"), nil
}

func (r *repository) getPull(c *call) (any, error) {
	state, err := r.mergeableState(c.Request)
	return r.pullJSON(c.Request, cmp.Or(c.Request.MergeStatus, state)), err
}

func (r *repository) listReviews(c *call) (any, error) {
	return page(c, c.Request.Approvals, func(a *fakeforge.Approval) object {
		return r.reviewJSON(c.Request, a, reviewState(a))
	}), nil
}

func (r *repository) mergePull(c *call) (any, error) {
	switch method := cmp.Or(c.Param("merge_method"), "merge"); {
	case c.User.Role < fakeforge.Writer:
		return nil, fakeforge.ErrNotFound
	case r.rules.MergeQueue:
		return nil, fakeforge.Refuse(http.StatusMethodNotAllowed, "Changes must be made through the merge queue")
	case !r.allows(method):
		return nil, fakeforge.Refuse(http.StatusMethodNotAllowed, "%s commits are not allowed on this repository.",
			method)
	case !c.Allows("sha", c.Request.Head()):
		return nil, fakeforge.Refuse(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	}
	err := r.Merge(c.User, c.Request)
	return object{"sha": c.Request.MergeCommit, "merged": true, "message": "Pull Request successfully merged"}, err
}
