package gitlab

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

type call = fakeforge.Call

func (s *Server) route() {
	s.Handle("GET /api/v4/user", func(c *call) (any, error) { return s.accountJSON(c.User), nil })
	s.Handle("GET /api/v4/version", func(*call) (any, error) { return object{"version": *s.version.Load()}, nil })
	s.Handle("GET /api/v4/users/{user}", s.getUser)
	s.Handle("GET /api/v4/projects", listProjects)
	s.Handle("GET /api/v4/personal_access_tokens/self", getToken)
	s.Handle("GET /api/v4/groups/{group}", getGroup)
	s.Handle("GET /api/v4/groups/{group}/members/all/{user}", getGroupMember)

	const request, note = "/merge_requests/{number}", "/merge_requests/{number}/notes/{note}"
	for route, handler := range map[string]func(*project, *call) (any, error){
		"GET ":                                   (*project).get,
		"GET /members/all":                       (*project).listMembers,
		"GET /members/all/{user}":                (*project).getMember,
		"GET /hooks":                             (*project).listHooks,
		"POST /hooks":                            (*project).saveHook,
		"PUT /hooks/{hook}":                      (*project).saveHook,
		"GET /repository/branches/{branch}":      (*project).getBranch,
		"PUT " + request:                         (*project).updateRequest,
		"PUT " + request + "/merge":              (*project).mergeRequest,
		"GET " + request + "/reviewers":          (*project).listReviewers,
		"GET " + request + "/discussions":        (*project).listThreads,
		"POST " + request + "/discussions":       (*project).createThread,
		"PUT " + request + "/discussions/{note}": (*project).resolveThread,
		"PUT " + request + "/discussions/{thread}/notes/{note}": (*project).resolveNote,
		"GET /events":                            (*project).listPushes,
		"GET /pipelines":                         (*project).listPipelines,
		"GET /pipelines/{pipeline}":              (*project).getPipeline,
		"GET /repository/commits/{sha}":          (*project).getCommit,
		"GET /repository/files/{file}":           (*project).getFile,
		"GET /issues":                            (*project).listIssues,
		"POST /issues":                           (*project).createIssue,
		"GET /issues/{issue}":                    onIssue((*project).getIssue),
		"PUT /issues/{issue}":                    onIssue((*project).editIssue),
		"GET /issues/{issue}/notes":              onIssue((*project).listIssueNotes),
		"POST /issues/{issue}/notes":             onIssue((*project).createIssueNote),
		"POST /merge_requests":                   (*project).createRequest,
		"POST /statuses/{sha}":                   (*project).createStatus,
		"GET /repository/commits/{sha}/statuses": (*project).listStatuses,
		"GET /merge_requests":                    (*project).listRequests,
		"GET " + request:                         (*project).getRequest,
		"GET " + request + "/versions":           (*project).listVersions,
		"GET " + request + "/approvals":          (*project).getApprovals,
		"GET " + request + "/notes":              (*project).listNotes,
		"POST " + request + "/notes":             (*project).createNote,
		"GET " + note:                            (*project).getNote,
		"PUT " + note:                            (*project).editNote,
		"DELETE " + note:                         (*project).deleteNote,
		"GET " + note + "/award_emoji":           (*project).listAwards,
		"POST " + note + "/award_emoji":          (*project).createAward,
	} {
		s.Handle(strings.Replace(route, " ", " /api/v4/projects/{project}", 1), func(c *call) (any, error) {
			if asked := c.Path("project"); !c.Reads() && strings.Contains(asked, "/") && asked != c.Repo.Path() {
				return nil, fakeforge.Refuse(http.StatusMethodNotAllowed,
					"Non GET methods are not allowed for moved projects")
			}
			return handler(c.Repo.Flavor.(*project), c)
		})
	}
}

// paged answers with one page of items.
func paged[T any](c *call, items []T, render func(T) object) (any, error) {
	objects, page := fakeforge.Paginate(c, fakeforge.Paging{Param: "page", Size: 20}, items, render)
	c.Header.Set("X-Next-Page", "")
	for name, value := range map[string]int{
		"X-Page": page.Number, "X-Per-Page": page.Size, "X-Total": page.Total, "X-Total-Pages": page.Last,
	} {
		c.Header.Set(name, strconv.Itoa(value))
	}
	if page.Next != 0 {
		c.Header.Set("X-Next-Page", strconv.Itoa(page.Next))
	}
	return objects, nil
}

// sorted puts items, which are oldest first, in the order asked for: by default, newest first.
func sorted[T any](c *call, items []T) []T {
	if c.Param("sort") != "asc" {
		slices.Reverse(items)
	}
	return items
}

func pathUser(c *call) *fakeforge.User {
	return fakeforge.Find(c.Server.Users(), func(u *fakeforge.User) bool { return u.ID == c.PathID("user") })
}

func (s *Server) getUser(c *call) (any, error) {
	user := pathUser(c)
	if user == nil {
		return nil, fakeforge.ErrNotFound
	}
	account := s.accountJSON(user)
	if c.User.Login == Root {
		account["is_admin"] = user.Login == Root
	}
	return account, nil
}

func listProjects(c *call) (any, error) {
	level, _ := strconv.Atoi(c.Param("min_access_level"))
	if c.Param("membership") == "true" {
		level = max(level, 1)
	}
	repos := c.Server.Repos()
	if accessLevels[c.User.Role] < level || c.Param("archived") == "true" {
		repos = nil
	}
	return paged(c, sorted(c, repos), projectJSON)
}

func (p *project) get(*call) (any, error) {
	reply := projectJSON(p.Repo)
	reply["only_allow_merge_if_pipeline_succeeds"] = len(p.Required) > 0 || p.settings.PipelinesMustSucceed
	reply["allow_merge_on_skipped_pipeline"] = p.settings.SkippedSucceeds
	reply["only_allow_merge_if_all_discussions_are_resolved"] = p.settings.ThreadsMustResolve
	return reply, nil
}

// listPushes lists the only events that the fake keeps.
func (p *project) listPushes(c *call) (any, error) {
	return paged(c, sorted(c, slices.Clone(p.pushes)), func(e fakeforge.Event) object {
		return object{
			"author":    userJSON(p.Server, e.Actor),
			"push_data": object{"ref_type": "branch", "ref": e.Branch, "commit_to": fakeforge.OrNull(e.After)},
		}
	})
}

func (p *project) listPipelines(c *call) (any, error) {
	own := sets.Filter(p.pipelines, func(l *pipeline) bool { return l.project == p.ID })
	return paged(c, sorted(c, own), p.pipelineJSON)
}

func (p *project) getPipeline(c *call) (any, error) {
	for _, l := range p.pipelines {
		if l.id == c.PathID("pipeline") && l.project == p.ID {
			return p.pipelineJSON(l), nil
		}
	}
	return nil, fakeforge.ErrNotFound
}

func (p *project) getCommit(c *call) (any, error) {
	if !p.HasCommit(c.Path("sha")) {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Commit Not Found")
	}
	parents, err := p.Parents(c.Path("sha"))
	return object{"id": c.Path("sha"), "parent_ids": parents}, err
}

func (p *project) getFile(c *call) (any, error) {
	_, err := p.File(c.Param("ref"), c.Path("file"))
	return object{"file_path": c.Path("file"), "ref": c.Param("ref")}, err
}

func (p *project) getBranch(c *call) (any, error) {
	if name := c.Path("branch"); p.Branch(name) != "" {
		return object{
			"name": name, "default": name == fakeforge.MainBranch, "commit": object{"id": p.Branch(name)},
		}, nil
	}
	return nil, fakeforge.Refuse(http.StatusNotFound, "Branch Not Found")
}

func isMember(user *fakeforge.User) bool { return user != nil && user.Role != fakeforge.Stranger }

func (p *project) listMembers(c *call) (any, error) {
	return paged(c, sets.Filter(p.Server.Users(), isMember), p.memberJSON)
}

func (p *project) getMember(c *call) (any, error) {
	if user := pathUser(c); isMember(user) {
		return p.memberJSON(user), nil
	}
	return nil, fakeforge.ErrNotFound
}

func (p *project) createStatus(c *call) (any, error) {
	pipelineID, err := strconv.ParseInt(cmp.Or(c.Param("pipeline_id"), "0"), 10, 64)
	if err != nil {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "pipeline_id is invalid")
	}
	if pipelineID == 0 && c.Param("pipeline_id") != "" {
		pipelineID = -1 // GitLab looks for pipeline 0 like any other, and finds none.
	}
	j, err := p.post(statusUpdate{
		user: c.User, sha: c.Path("sha"), ref: c.Param("ref"), pipelineID: pipelineID,
		name: cmp.Or(c.Param("name"), c.Param("context"), "default"), state: c.Param("state"),
		description: c.Param("description"), targetURL: c.Param("target_url"),
	})
	if err != nil {
		return nil, err
	}
	return p.jobJSON(j), nil
}

func (p *project) listStatuses(c *call) (any, error) {
	if !p.HasCommit(c.Path("sha")) {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Commit Not Found")
	}
	jobs := sets.Filter(p.jobsOf(c.Path("sha")), func(j *job) bool {
		return (c.Param("all") == "true" || !j.retried()) &&
			c.Allows("ref", j.pipeline.ref) && c.Allows("name", j.name) && c.Allows("pipeline_id", j.pipeline.id)
	})
	if c.Param("sort") == "desc" {
		slices.Reverse(jobs)
	}
	return paged(c, jobs, p.jobJSON)
}
