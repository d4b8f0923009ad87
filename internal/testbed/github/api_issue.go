package github

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// listedIssue is an issue or a pull request, since GitHub lists pull requests among the issues.
type listedIssue struct {
	fakeforge.Issue
	pull *fakeforge.Request
}

func pullAsIssue(q *fakeforge.Request) listedIssue {
	issue := fakeforge.Issue{
		ID: q.ID, Number: q.Number, Author: q.Author, Title: q.Title, State: q.State, Created: q.Created,
		Updated: q.Updated,
	}
	return listedIssue{Issue: issue, pull: q}
}

// allIssues is oldest first.
func (r *repository) allIssues() (all []listedIssue) {
	for _, issue := range r.Issues {
		if !issue.Deleted {
			all = append(all, listedIssue{Issue: *issue})
		}
	}
	for _, request := range r.Requests {
		all = append(all, pullAsIssue(request))
	}
	slices.SortFunc(all, func(a, b listedIssue) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

func (r *repository) listIssues(c *call) (any, error) {
	since, err := c.Time("since")
	issues := sets.Filter(r.allIssues(), func(i listedIssue) bool {
		return hasState(c, i.State) && c.Allows("creator", i.Author.Login) && !i.Updated.Before(since)
	})
	return page(c, directed(c, issues), r.issueJSON), err
}

// texts returns the title and the body of an issue or a pull request after a call has changed them.
func texts(c *call, title, body string) (string, string, error) {
	title, body = strings.TrimSpace(cmp.Or(c.Param("title"), title)), cmp.Or(c.Param("body"), body)
	if title == "" {
		return "", "", invalid("title can't be blank")
	}
	return title, body, errors.Join(checkLength("title", title, titleLimit), checkLength("body", body, bodyLimit))
}

func (r *repository) createIssue(c *call) (any, error) {
	title, body, err := texts(c, "", "")
	if err != nil {
		return nil, err
	}
	return r.issueJSON(listedIssue{Issue: *r.AddIssue(c.User, r.NextNumber(), title, body)}), nil
}

func (r *repository) issue(number int64) (*fakeforge.Issue, error) {
	switch issue := r.Issue(number); {
	case issue == nil:
		return nil, fakeforge.ErrNotFound
	case issue.Deleted:
		return nil, fakeforge.Refuse(http.StatusGone, "This issue was deleted")
	default:
		return issue, nil
	}
}

func (r *repository) getIssue(c *call) (any, error) {
	issue, err := r.issue(c.PathID("issue"))
	if err != nil {
		return nil, err
	}
	return r.issueJSON(listedIssue{Issue: *issue}), nil
}

func (r *repository) editIssue(c *call) (any, error) {
	issue, err := r.issue(c.PathID("issue"))
	if err != nil {
		return nil, err
	}
	states := map[string]fakeforge.State{"": issue.State, "closed": fakeforge.Closed, "open": fakeforge.Open}
	state, known := states[c.Param("state")]
	if !known {
		return nil, invalid("state is not included in the list")
	}
	title, body, err := texts(c, issue.Title, issue.Body)
	if err == nil {
		err = r.EditIssue(c.User, issue, title, body, state)
	}
	return r.issueJSON(listedIssue{Issue: *issue}), err
}

// searchIssues knows words and the qualifiers repo:, author:, in:title, is: and type:. It needs repo:.
func searchIssues(c *call) (any, error) {
	terms := strings.Fields(strings.ToLower(strings.ReplaceAll(c.Param("q"), `"`, "")))
	var repo *fakeforge.Repo
	for _, term := range terms {
		if path, ok := strings.CutPrefix(term, "repo:"); ok {
			repo = c.Server.Repo(path)
		}
	}
	if repo == nil {
		return nil, invalid("The listed users and repositories cannot be searched")
	}
	repo.Lock()
	defer repo.Unlock()
	r := repo.Flavor.(*repository)
	found := sets.Filter(r.allIssues(), func(i listedIssue) bool { return i.matches(terms) })
	return object{"total_count": len(found), "incomplete_results": false, "items": page(c, found, r.issueJSON)}, nil
}

func (i listedIssue) matches(terms []string) bool {
	text, kind := strings.ToLower(i.Title), "issue"
	if !slices.Contains(terms, "in:title") {
		text += "\n" + strings.ToLower(i.Body)
	}
	if i.pull != nil {
		kind = "pr"
	}
	return !slices.ContainsFunc(terms, func(term string) bool {
		switch qualifier, value, _ := strings.Cut(term, ":"); qualifier {
		case "repo", "in":
			return false
		case "author":
			return value != i.Author.Login
		case "is", "type", "state":
			return value != kind && value != stateName(i.State)
		}
		return !strings.Contains(text, term)
	})
}

// readBelowIssues serves issues/comments/ID, issues/NUMBER/comments and issues/NUMBER/events, which overlap as
// patterns. Of the events, it has only the changes of a pull request's base.
func (r *repository) readBelowIssues(c *call) (any, error) {
	if request := r.Request(c.PathID("first")); c.Path("second") == "events" && request != nil {
		return page(c, request.Retargeted, func(at time.Time) object {
			return object{"event": "base_ref_changed", "created_at": apiTime(at)}
		}), nil
	}
	if comment := r.comment(c.PathID("second")); c.Path("first") == "comments" && comment != nil {
		return r.commentJSON(comment), nil
	}
	if c.Path("second") != "comments" {
		return nil, fakeforge.ErrNotFound
	}
	since, err := c.Time("since")
	recent := func(comment *fakeforge.Comment) bool { return !comment.Updated.Before(since) }
	if request := r.Request(c.PathID("first")); request != nil {
		return page(c, sets.Filter(request.Comments, recent), r.commentJSON), err
	}
	issue, missing := r.issue(c.PathID("first"))
	if missing != nil {
		return nil, missing
	}
	return page(c, sets.Filter(issue.Comments, recent), func(comment *fakeforge.Comment) object {
		return r.commentOnJSON(comment, r.issueURL(issue.Number))
	}), err
}

func (r *repository) comment(id int64) *fakeforge.Comment {
	for _, request := range r.Requests {
		if comment := request.Comment(id); comment != nil {
			return comment
		}
	}
	return nil
}

func (r *repository) createComment(c *call) (any, error) {
	request := r.Request(c.PathID("issue"))
	if request == nil {
		return r.commentIssue(c)
	}
	comment, err := r.AddComment(c.User, request, c.Param("body"))
	if err != nil {
		return nil, err
	}
	return r.commentJSON(comment), nil
}

func (r *repository) commentIssue(c *call) (any, error) {
	issue, err := r.issue(c.PathID("issue"))
	if err != nil {
		return nil, err
	}
	body, err := r.Submit(c.User, nil, c.Param("body"))
	if err != nil {
		return nil, err
	}
	return r.commentOnJSON(r.CommentIssue(c.User, issue, body), r.issueURL(issue.Number)), nil
}

func (r *repository) editComment(c *call) (any, error) {
	comment := r.comment(c.PathID("comment"))
	if err := r.EditComment(c.User, comment, c.Param("body")); err != nil {
		return nil, err
	}
	return r.commentJSON(comment), nil
}

func (r *repository) deleteComment(c *call) (any, error) {
	c.Status = http.StatusNoContent
	return nil, r.DeleteComment(c.User, r.comment(c.PathID("comment")))
}

func (r *repository) listReactions(c *call) (any, error) {
	comment := r.comment(c.PathID("comment"))
	if comment == nil {
		return nil, fakeforge.ErrNotFound
	}
	return page(c, comment.Reactions, r.reactionJSON), nil
}

func (r *repository) createReaction(c *call) (any, error) {
	comment := r.comment(c.PathID("comment"))
	if comment == nil {
		return nil, fakeforge.ErrNotFound
	}
	allowed := []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}
	if !slices.Contains(allowed, c.Param("content")) {
		return nil, invalid("content is not included in the list")
	}
	reaction, added := r.React(c.User, comment, c.Param("content"))
	if !added {
		c.Status = http.StatusOK
	}
	return r.reactionJSON(reaction), nil
}

func (r *repository) addLabels(c *call) (any, error) {
	for _, label := range c.List("labels") {
		if err := r.SetLabel(c.User, c.Request, label, true); err != nil {
			return nil, err
		}
	}
	c.Status = http.StatusOK
	return labelsJSON(c.Request), nil
}

func (r *repository) removeLabel(c *call) (any, error) {
	if !slices.Contains(c.Request.Labels, c.Path("label")) {
		return nil, fakeforge.Refuse(http.StatusNotFound, "Label does not exist")
	}
	err := r.SetLabel(c.User, c.Request, c.Path("label"), false)
	return labelsJSON(c.Request), err
}
