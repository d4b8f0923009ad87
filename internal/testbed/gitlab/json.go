package gitlab

import (
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

type object = fakeforge.Object

var (
	stateNames = map[fakeforge.State]string{
		fakeforge.Open: "opened", fakeforge.Closed: "closed", fakeforge.Merged: "merged",
	}
	accessLevels = map[fakeforge.Role]int{fakeforge.Reader: 20, fakeforge.Writer: 30, fakeforge.Maintainer: 40}
)

func apiTime(at time.Time) string { return at.Format("2006-01-02T15:04:05.000Z") }

func (p *project) requestURL(number int64) string {
	return fmt.Sprint(p.URL(), "/-/merge_requests/", number)
}

func title(request *fakeforge.Request) string {
	if request.Draft {
		return "Draft: " + request.Title
	}
	return request.Title
}

func (p *project) sourceID(request *fakeforge.Request) int64 {
	if request.Fork != nil {
		return request.Fork.ID
	}
	return p.ID
}

// userJSON is a user within another object. It does not tell a bot from a person.
func userJSON(s *fakeforge.Server, user *fakeforge.User) object {
	return object{
		"id": user.ID, "username": user.Login, "name": user.Login, "state": "active", "locked": false,
		"web_url": s.URL() + "/" + user.Login,
	}
}

func (s *Server) accountJSON(user *fakeforge.User) object {
	account := userJSON(s.Server, user)
	account["bot"] = user.Login == testbed.Bot
	return account
}

func (p *project) memberJSON(user *fakeforge.User) object {
	member := userJSON(p.Server, user)
	member["access_level"], member["expires_at"] = accessLevels[user.Role], nil
	return member
}

func projectJSON(r *fakeforge.Repo) object {
	return object{
		"id": r.ID, "name": r.Name(), "path": r.Name(), "path_with_namespace": r.Path(),
		"default_branch": fakeforge.MainBranch, "web_url": r.URL(), "http_url_to_repo": r.URL() + ".git",
		"visibility": "internal", "archived": false, "issues_enabled": true, "merge_requests_enabled": true,
	}
}

// requestJSON is a request in a list: it has no diff_refs, no head_pipeline, and its mergeability is not worked out.
func (p *project) requestJSON(q *fakeforge.Request) object {
	reply := object{
		"id": q.ID, "iid": q.Number, "project_id": p.ID, "title": title(q), "description": q.Body,
		"state": stateNames[q.State], "author": userJSON(p.Server, q.Author), "draft": q.Draft,
		"work_in_progress": q.Draft, "labels": append([]string{}, q.Labels...), "source_branch": q.Source,
		"target_branch": q.Target, "source_project_id": p.sourceID(q), "target_project_id": p.ID,
		"sha": q.Head(), "merge_commit_sha": fakeforge.OrNull(q.MergeCommit), "squash_commit_sha": nil,
		"merge_status": "unchecked", "detailed_merge_status": "unchecked", "has_conflicts": false,
		"blocking_discussions_resolved": !p.blockedByThread(q), "web_url": p.requestURL(q.Number),
		"reference":        fmt.Sprint("!", q.Number),
		"references":       object{"short": fmt.Sprint("!", q.Number), "full": fmt.Sprint(p.Path(), "!", q.Number)},
		"user_notes_count": len(sets.Filter(q.Comments, func(c *fakeforge.Comment) bool { return !c.System })),
		"created_at":       apiTime(q.Created), "updated_at": apiTime(q.Updated), "merged_at": nil, "merged_by": nil,
		"closed_at": nil, "closed_by": nil,
	}
	if state := stateNames[q.State]; q.State != fakeforge.Open {
		reply[state+"_at"], reply[state+"_by"] = apiTime(q.Ended), userJSON(p.Server, q.EndedBy)
		reply["detailed_merge_status"] = "not_open"
	}
	return reply
}

func (p *project) noteJSON(note *fakeforge.Comment) object {
	reply := p.noteOnJSON(note, "MergeRequest", note.Request.ID, note.Request.Number)
	if note.Anchor != nil {
		reply["type"], reply["position"] = "DiffNote", p.positionJSON(note)
	}
	return reply
}

func (p *project) noteOnJSON(note *fakeforge.Comment, kind string, id, number int64) object {
	return object{
		"id": note.ID, "type": nil, "body": note.Body, "author": userJSON(p.Server, note.Author), "system": note.System,
		"created_at": apiTime(note.Created), "updated_at": apiTime(note.Updated), "project_id": p.ID,
		"noteable_id": id, "noteable_iid": number, "noteable_type": kind, //nolint:misspell // GitLab spells it so.
		"resolvable": note.Thread, "resolved": note.Resolved, "internal": false,
	}
}

func (p *project) awardJSON(note *fakeforge.Comment, r fakeforge.Reaction) object {
	return object{
		"id": r.ID, "name": r.Name, "user": userJSON(p.Server, r.User), "awardable_id": note.ID,
		"awardable_type": "Note", "created_at": apiTime(r.Created), "updated_at": apiTime(r.Created),
	}
}

func (p *project) issueJSON(issue *fakeforge.Issue) object {
	return object{
		"id": issue.ID, "iid": issue.Number, "project_id": p.ID, "title": issue.Title,
		"description": issue.Body, "state": stateNames[issue.State], "author": userJSON(p.Server, issue.Author),
		"labels": []string{}, "web_url": fmt.Sprint(p.URL(), "/-/issues/", issue.Number),
		"created_at": apiTime(issue.Created), "updated_at": apiTime(issue.Updated),
	}
}

func (p *project) pipelineJSON(l *pipeline) object {
	reply := object{
		"id": l.id, "project_id": l.project, "sha": l.sha, "ref": l.ref, "status": l.state(), "source": l.source,
		"created_at": apiTime(l.created), "web_url": fmt.Sprint(p.URL(), "/-/pipelines/", l.id),
	}
	if l.invalidYAML {
		reply["yaml_errors"] = "jobs config should contain at least one visible job"
	}
	return reply
}

func (p *project) jobJSON(j *job) object {
	return object{
		"id": j.id, "pipeline_id": j.pipeline.id, "sha": j.pipeline.sha, "ref": j.pipeline.ref, "name": j.name,
		"status": j.state, "description": fakeforge.OrNull(j.description),
		"target_url": fakeforge.OrNull(j.targetURL), "allow_failure": false,
		"author": userJSON(p.Server, j.user), "created_at": apiTime(j.created),
	}
}
