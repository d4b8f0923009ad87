package gitlab

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

const descriptionLimit = 1 << 20

func (p *project) listIssues(c *call) (any, error) {
	issues := sets.Filter(p.Issues, func(i *fakeforge.Issue) bool {
		searched := map[string]string{"title": i.Title, "description": i.Body}[c.Param("in")]
		if c.Param("in") != "title" && c.Param("in") != "description" {
			searched = i.Title + "\n" + i.Body
		}
		for word := range strings.FieldsSeq(strings.ReplaceAll(c.Param("search"), `"`, "")) {
			if !strings.Contains(strings.ToLower(searched), strings.ToLower(word)) {
				return false
			}
		}
		return !i.Deleted && (c.Param("state") == "all" || c.Allows("state", stateNames[i.State])) &&
			(c.Param("scope") != "created_by_me" || i.Author == c.User) &&
			c.Allows("author_id", i.Author.ID) && c.Allows("author_username", i.Author.Login)
	})
	return paged(c, sorted(c, issues), p.issueJSON)
}

// texts returns the title and the description of an issue or a merge request after a call has changed them.
func (p *project) texts(c *call, title, description string) (string, string, error) {
	title = strings.TrimSpace(cmp.Or(c.Param("title"), title))
	switch {
	case title == "":
		return "", "", fakeforge.Refuse(http.StatusBadRequest, "title is missing")
	case utf8.RuneCountInString(title) > fieldLimit:
		return "", "", tooLong("title", fieldLimit)
	case len(c.Param("description")) > descriptionLimit:
		return "", "", tooLong("description", descriptionLimit)
	case c.Has("description"):
		description, _ = p.takeQuickActions(c.User, c.Param("description"))
	}
	return title, description, nil
}

func (p *project) createIssue(c *call) (any, error) {
	title, description, err := p.texts(c, "", "")
	if err != nil {
		return nil, err
	}
	return p.issueJSON(p.AddIssue(c.User, int64(len(p.Issues)+1), title, description)), nil
}

func onIssue(handler func(*project, *call, *fakeforge.Issue) (any, error)) func(*project, *call) (any, error) {
	return func(p *project, c *call) (any, error) {
		if issue := p.Issue(c.PathID("issue")); issue != nil && !issue.Deleted {
			return handler(p, c, issue)
		}
		return nil, fakeforge.ErrNotFound
	}
}

func (p *project) getIssue(_ *call, issue *fakeforge.Issue) (any, error) {
	return p.issueJSON(issue), nil
}

func (p *project) editIssue(c *call, issue *fakeforge.Issue) (any, error) {
	states := map[string]fakeforge.State{"": issue.State, "close": fakeforge.Closed, "reopen": fakeforge.Open}
	state, known := states[c.Param("state_event")]
	if !known {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "state_event does not have a valid value")
	} else if !slices.ContainsFunc([]string{"title", "description", "state_event"}, c.Has) {
		return nil, fakeforge.Refuse(http.StatusBadRequest, "at least one parameter must be provided")
	}
	was := issue.State
	title, description, err := p.texts(c, issue.Title, issue.Body)
	if err == nil {
		err = p.EditIssue(c.User, issue, title, description, state)
	}
	if issue.State != was {
		notes := map[fakeforge.State]string{fakeforge.Closed: "closed", fakeforge.Open: "reopened"}
		p.CommentIssue(c.User, issue, notes[state]).System = true
	}
	return p.issueJSON(issue), err
}

func (p *project) listIssueNotes(c *call, issue *fakeforge.Issue) (any, error) {
	return paged(c, sorted(c, slices.Clone(issue.Comments)), func(note *fakeforge.Comment) object {
		return p.noteOnJSON(note, "Issue", issue.ID, issue.Number)
	})
}

func (p *project) createIssueNote(c *call, issue *fakeforge.Issue) (any, error) {
	if err := checkNote(c.Param("body")); err != nil {
		return nil, err
	}
	body, _ := p.takeQuickActions(c.User, c.Param("body"))
	if body == "" {
		return onlyQuickActions(c)
	}
	return p.noteOnJSON(p.CommentIssue(c.User, issue, body), "Issue", issue.ID, issue.Number), nil
}
