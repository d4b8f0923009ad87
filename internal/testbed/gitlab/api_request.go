package gitlab

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

func (p *project) listRequests(c *call) (any, error) {
	if !slices.Contains([]string{"", "all", "opened", "closed", "merged", "locked"}, c.Param("state")) {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "state does not have a valid value")
	}
	since, err := c.Time("updated_after")
	if err != nil {
		return nil, err
	}
	requests := sets.Filter(p.Requests, func(q *fakeforge.Request) bool {
		return (c.Param("state") == "all" || c.Allows("state", stateNames[q.State])) && !q.Updated.Before(since) &&
			c.Allows("source_branch", q.Source) && c.Allows("target_branch", q.Target)
	})
	if c.Param("order_by") == "updated_at" {
		slices.SortFunc(requests, func(a, b *fakeforge.Request) int { return a.Updated.Compare(b.Updated) })
	}
	return paged(c, sorted(c, requests), p.requestJSON)
}

func (p *project) createRequest(c *call) (any, error) {
	if c.User.Role < fakeforge.Writer {
		return nil, fakeforge.ErrForbidden
	}
	title, description, err := p.texts(c, "", "")
	if err != nil {
		return nil, err
	}
	request, err := p.Open(c.User, c.Param("source_branch"), c.Param("target_branch"), title, description)
	if err != nil {
		return nil, err
	}
	return p.requestJSON(request), nil
}

// getRequest returns one merge request, including the fields that a list leaves out.
func (p *project) getRequest(c *call) (any, error) {
	obstacle, err := p.Obstacle(c.Request)
	if err != nil {
		return nil, err
	}
	conflicts, err := p.Conflicts(c.Request)
	if err != nil {
		return nil, err
	}
	reply, version := p.requestJSON(c.Request), c.Request.Latest()
	reply["detailed_merge_status"] = cmp.Or(c.Request.MergeStatus, obstacle, "mergeable")
	reply["has_conflicts"] = conflicts
	reply["merge_status"] = map[bool]string{false: "can_be_merged", true: "cannot_be_merged"}[conflicts]
	reply["diff_refs"] = object{"base_sha": version.Base, "start_sha": version.Start, "head_sha": version.Head}
	reply["user"] = object{"can_merge": c.User.Role >= fakeforge.Writer}
	reply["head_pipeline"] = nil
	if head := p.shownPipeline(c.Request); head != nil {
		reply["head_pipeline"] = p.pipelineJSON(head)
	}
	return reply, nil
}

func (p *project) listVersions(c *call) (any, error) {
	versions := slices.Clone(c.Request.Versions)
	slices.Reverse(versions)
	return paged(c, versions, func(v fakeforge.Version) object {
		return object{
			"id": v.ID, "merge_request_id": c.Request.ID, "state": "collected", "created_at": apiTime(v.Created),
			"head_commit_sha": v.Head, "base_commit_sha": v.Base, "start_commit_sha": v.Start,
		}
	})
}

// getApprovals answers as the paid edition does: without an approval rule, a request counts as approved even if nobody
// approved it. Approvals survive a push, and name no commit.
func (p *project) getApprovals(c *call) (any, error) {
	request := c.Request
	reply := object{
		"approved":          len(request.Approvals) > 0,
		"user_has_approved": approvedBy(request, c.User),
		"user_can_approve":  isMember(c.User) && !approvedBy(request, c.User),
		"approved_by": fakeforge.Render(request.Approvals, func(a *fakeforge.Approval) object {
			if p.old {
				return object{"user": userJSON(p.Server, a.User)}
			}
			return object{"user": userJSON(p.Server, a.User), "approved_at": apiTime(a.At)}
		}),
	}
	if !p.old {
		left := []object{}
		if p.ruleUnmet(request) {
			left = append(left, object{"name": p.rule, "rule_type": "regular"})
		}
		reply["approved"], reply["approvals_left"], reply["approval_rules_left"] = len(left) == 0, len(left), left
	}
	return reply, nil
}

func (p *project) listReviewers(c *call) (any, error) {
	return paged(c, p.objectors[c.Request], func(user *fakeforge.User) object {
		return object{"user": userJSON(p.Server, user), "state": "requested_changes"}
	})
}

// updateRequest knows only labels.
func (p *project) updateRequest(c *call) (any, error) {
	for field, on := range map[string]bool{"add_labels": true, "remove_labels": false} {
		for _, label := range c.List(field) {
			if err := p.SetLabel(c.User, c.Request, label, on); err != nil {
				return nil, err
			}
		}
	}
	return p.getRequest(c)
}

func (p *project) mergeRequest(c *call) (any, error) {
	switch {
	case c.User.Role < fakeforge.Writer:
		return nil, fakeforge.ErrUnauthorized
	case !c.Allows("sha", c.Request.Head()):
		return nil, fakeforge.Refuse(http.StatusConflict, "SHA does not match HEAD of source branch: %s",
			c.Request.Head())
	}
	if err := p.Merge(c.User, c.Request); err != nil {
		return nil, err
	}
	return p.getRequest(c)
}

func (p *project) listNotes(c *call) (any, error) {
	notes := sets.Filter(c.Request.Comments, func(note *fakeforge.Comment) bool {
		return c.Param("activity_filter") != map[bool]string{true: "only_comments", false: "only_activity"}[note.System]
	})
	if c.Param("order_by") == "updated_at" {
		slices.SortFunc(notes, func(a, b *fakeforge.Comment) int { return a.Updated.Compare(b.Updated) })
	}
	return paged(c, sorted(c, notes), p.noteJSON)
}

func (p *project) createNote(c *call) (any, error) {
	note, err := p.AddComment(c.User, c.Request, c.Param("body"))
	if err != nil {
		return nil, err
	}
	if note == nil {
		return onlyQuickActions(c)
	}
	return p.noteJSON(note), nil
}

func onlyQuickActions(c *call) (any, error) {
	c.Status = http.StatusAccepted
	return object{"commands_changes": object{}, "summary": []string{}}, nil
}

func pathNote(c *call) *fakeforge.Comment { return c.Request.Comment(c.PathID("note")) }

func (p *project) getNote(c *call) (any, error) {
	if note := pathNote(c); note != nil {
		return p.noteJSON(note), nil
	}
	return nil, fakeforge.ErrNotFound
}

func (p *project) editNote(c *call) (any, error) {
	note := pathNote(c)
	if err := p.EditComment(c.User, note, c.Param("body")); err != nil {
		return nil, err
	}
	return p.noteJSON(note), nil
}

func (p *project) deleteNote(c *call) (any, error) {
	c.Status = http.StatusNoContent
	return nil, p.DeleteComment(c.User, pathNote(c))
}

func (p *project) listAwards(c *call) (any, error) {
	note := pathNote(c)
	if note == nil {
		return nil, fakeforge.ErrNotFound
	}
	return paged(c, note.Reactions, func(r fakeforge.Reaction) object { return p.awardJSON(note, r) })
}

func (p *project) createAward(c *call) (any, error) {
	note := pathNote(c)
	if note == nil || note.System {
		return nil, fakeforge.ErrNotFound
	}
	if c.Param("name") == "" {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "name is missing")
	}
	reaction, added := p.React(c.User, note, c.Param("name"))
	if !added {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Award Emoji Name has already been taken Not Found")
	}
	// GitLab moves a note's updated_at for a reaction, just as for an edit.
	note.Updated = reaction.Created
	return p.awardJSON(note, reaction), nil
}
