package github

import (
	"cmp"
	"fmt"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

type object = fakeforge.Object

// apiTime drops the fraction of the second.
func apiTime(at time.Time) any {
	if at.IsZero() {
		return nil
	}
	return at.Format(time.RFC3339)
}

func stateName(state fakeforge.State) string {
	if state == fakeforge.Open {
		return "open"
	}
	return "closed"
}

func (r *repository) pullURL(number int64) string { return fmt.Sprint(r.URL(), "/pull/", number) }

func (r *repository) issueURL(number int64) string { return fmt.Sprint(r.URL(), "/issues/", number) }

func userJSON(s *fakeforge.Server, user *fakeforge.User) object {
	kind := map[bool]string{false: "User", true: "Bot"}[isBot(user)]
	return object{
		"id": user.ID, "login": user.Login, "type": kind, "user_view_type": "public", "site_admin": false,
		"html_url": s.URL() + "/" + user.Login,
	}
}

// repoJSON is the repository, or else its fork.
func repoJSON(r *fakeforge.Repo, fork *fakeforge.Fork) object {
	id, owner := r.ID, object{"login": fakeforge.Owner, "type": "Organization"}
	if fork != nil {
		id, owner = fork.ID, userJSON(r.Server, fork.Owner)
	}
	path := fmt.Sprint(owner["login"], "/", r.Name())
	return object{
		"id": id, "name": r.Name(), "full_name": path, "owner": owner, "fork": fork != nil,
		"default_branch": fakeforge.MainBranch, "private": true, "visibility": "internal", "archived": false,
		"has_issues": true, "html_url": r.Server.URL() + "/" + path,
		"clone_url": r.Server.URL() + "/" + path + ".git",
	}
}

func repoJSONFor(r *fakeforge.Repo, user *fakeforge.User) object {
	repo := repoJSON(r, nil)
	repo["permissions"] = object{
		"pull": true, "push": user.Role >= fakeforge.Writer, "admin": user.Role >= fakeforge.Maintainer,
	}
	return repo
}

// listedPullJSON has no merged, mergeable or mergeable_state. Its base.sha is the
// base's tip when the head last moved.
func (r *repository) listedPullJSON(q *fakeforge.Request) object {
	end := func(branch, sha string, fork *fakeforge.Fork) object {
		owner := fakeforge.Owner
		if fork != nil {
			owner = fork.Owner.Login
		}
		return object{"label": owner + ":" + branch, "ref": branch, "sha": sha, "repo": repoJSON(r.Repo, fork)}
	}
	pull := object{
		"id": q.ID, "node_id": pullNodeID(r.Repo, q.Number),
		"number": q.Number, "title": q.Title, "body": fakeforge.OrNull(q.Body),
		"state": stateName(q.State), "draft": q.Draft, "locked": false,
		"user": userJSON(r.Server, q.Author), "html_url": r.pullURL(q.Number), "labels": labelsJSON(q),
		"head": end(q.Source, q.Head(), q.Fork), "base": end(q.Target, q.Latest().Start, nil),
		"merge_commit_sha": fakeforge.OrNull(q.MergeCommit), "merged_at": nil,
		"created_at": apiTime(q.Created), "updated_at": apiTime(q.Updated), "closed_at": apiTime(q.Ended),
	}
	if q.State == fakeforge.Merged {
		pull["merged_at"] = apiTime(q.Ended)
	}
	return pull
}

func (r *repository) pullJSON(q *fakeforge.Request, mergeableState string) object {
	pull := r.listedPullJSON(q)
	pull["merged"], pull["merged_by"], pull["comments"] = q.State == fakeforge.Merged, nil, len(q.Comments)
	pull["mergeable"], pull["mergeable_state"] = mergeableState != "dirty", mergeableState
	if mergeableState == "unknown" {
		pull["mergeable"] = nil
	}
	if q.State == fakeforge.Merged {
		pull["merged_by"] = userJSON(r.Server, q.EndedBy)
	}
	return pull
}

func (r *repository) issueJSON(i listedIssue) object {
	issue := object{
		"id": i.ID, "number": i.Number, "title": i.Title, "body": fakeforge.OrNull(i.Body), "state": stateName(i.State),
		"user": userJSON(r.Server, i.Author), "html_url": r.issueURL(i.Number), "labels": []object{},
		"created_at": apiTime(i.Created), "updated_at": apiTime(i.Updated),
	}
	if i.pull != nil {
		issue["html_url"] = r.pullURL(i.Number)
		issue["pull_request"] = object{
			"url":      fmt.Sprint(r.Server.URL(), "/api/v3/repos/", r.Path(), "/pulls/", i.Number),
			"html_url": r.pullURL(i.Number),
		}
	}
	return issue
}

func (r *repository) commentJSON(c *fakeforge.Comment) object {
	return r.commentOnJSON(c, r.pullURL(c.Request.Number))
}

func (r *repository) commentOnJSON(c *fakeforge.Comment, page string) object {
	return object{
		"id": c.ID, "body": c.Body, "user": userJSON(r.Server, c.Author),
		"html_url": fmt.Sprint(page, "#issuecomment-", c.ID), "created_at": apiTime(c.Created),
		"updated_at": apiTime(c.Updated),
	}
}

func (r *repository) reactionJSON(reaction fakeforge.Reaction) object {
	return object{
		"id": reaction.ID, "content": reaction.Name, "user": userJSON(r.Server, reaction.User),
		"created_at": apiTime(reaction.Created),
	}
}

func labelsJSON(q *fakeforge.Request) []object {
	return fakeforge.Render(q.Labels, func(name string) object { return object{"name": name, "color": "ededed"} })
}

func reviewState(a *fakeforge.Approval) string {
	switch {
	case a.Dismissed:
		return "DISMISSED"
	case a.Neutral:
		return "COMMENTED"
	case a.RequestsChanges:
		return "CHANGES_REQUESTED"
	}
	return "APPROVED"
}

func (r *repository) reviewJSON(q *fakeforge.Request, a *fakeforge.Approval, state string) object {
	return object{
		"id": a.ID, "state": state, "body": a.Body, "user": userJSON(r.Server, a.User), "commit_id": a.Commit,
		"submitted_at": apiTime(a.At), "html_url": r.reviewURL(q, a),
	}
}

func (r *repository) reviewURL(q *fakeforge.Request, a *fakeforge.Approval) string {
	return fmt.Sprint(r.pullURL(q.Number), "#pullrequestreview-", a.ID)
}

func (r *repository) statusJSON(s *status) object {
	return object{
		"id": s.id, "context": s.context, "state": s.state, "creator": userJSON(r.Server, s.creator),
		"description": fakeforge.OrNull(s.description), "target_url": fakeforge.OrNull(s.targetURL),
		"created_at": apiTime(s.created), "updated_at": apiTime(s.created),
	}
}

func checkRunJSON(c *checkRun) object {
	run := object{
		"id": c.id, "name": c.name, "head_sha": c.sha, "status": "completed", "conclusion": c.state,
		"started_at": apiTime(c.started),
	}
	run["check_suite"] = object{"id": c.id}
	if c.state == pending {
		run["status"], run["conclusion"] = "in_progress", nil
	}
	return run
}

func (r *repository) activityJSON(a activity) object {
	return object{
		"id": a.id, "activity_type": a.kind, "ref": "refs/heads/" + a.Branch,
		"actor": userJSON(r.Server, a.Actor), "timestamp": apiTime(a.at),
		"before": cmp.Or(a.Before, fakeforge.NoCommit), "after": cmp.Or(a.After, fakeforge.NoCommit),
	}
}
