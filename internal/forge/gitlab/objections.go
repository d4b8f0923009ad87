package gitlab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// The system notes that a review leaves.
const (
	approvedNote   = "approved this merge request"
	unapprovedNote = "unapproved this merge request"
	objectedNote   = "requested changes"
)

// says reports whether the note is a system note by the user, with exactly this body.
func (n note) says(u user, body string) bool {
	return n.System && n.Author.ID == u.ID && n.Body == body
}

// names reports whether the note is a system note that mentions the user after a phrase.
func (n note) names(u user, phrase string) bool {
	_, after, found := strings.Cut(n.Body, phrase)
	return n.System && found && slices.Contains(strings.Fields(strings.ReplaceAll(after, ",", " ")), "@"+u.Username)
}

// Objectors also reads the merge request's status when no reviewer requests changes. An old GitLab has no list of
// reviewers, and a request for changes remains after its author is removed from that list.
func (a *adapter) Objectors(ctx context.Context, r forge.Request) ([]forge.User, error) {
	type reviewer struct {
		User  user   `json:"user"`
		State string `json:"state"`
	}
	reviewers, err := list[reviewer](ctx, a, call{
		action: "list the reviewers of " + subject(r),
		path:   requestPath(r) + "/reviewers",
	})
	if err != nil && !rest.Unavailable(err) {
		return nil, err
	}
	objectors, err := a.objectorsInNotes(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, by := range reviewers {
		if by.State == "requested_changes" && !slices.Contains(objectors, by.User) {
			objectors = append(objectors, by.User)
		}
	}
	if len(objectors) > 0 {
		return rest.Map(objectors, user.convert), nil
	}
	m, err := a.mergeRequest(ctx, r)
	if err == nil && m.MergeStatus == "requested_changes" {
		err = retry.Final(fmt.Errorf("a reviewer has requested changes to %s: "+
			"ask the reviewer to approve, or remove their request for changes", subject(r)))
	}
	return nil, err
}

// objectorsInNotes finds the open requests for changes in the system notes. The free tier forgets a request for
// changes when anyone, even the author, asks that reviewer for another review.
func (a *adapter) objectorsInNotes(ctx context.Context, r forge.Request) (objectors []user, err error) {
	notes, err := a.notes(ctx, r)
	if err != nil && !rest.Unavailable(err) {
		return nil, err
	}
	for i, n := range notes {
		if !n.says(n.Author, objectedNote) || slices.Contains(objectors, n.Author) {
			continue
		}
		ended, err := a.objectionEnded(ctx, r, n.Author, notes[i+1:])
		if err != nil {
			return nil, err
		}
		if !ended {
			objectors = append(objectors, n.Author)
		}
	}
	return objectors, nil
}

// objectionEnded reports whether the objector has approved since, or was removed
// from the reviewers by someone who may overrule them.
func (a *adapter) objectionEnded(ctx context.Context, r forge.Request, objector user, later []note) (bool, error) {
	for _, n := range later {
		if n.says(objector, approvedNote) {
			return true, nil
		}
		if !n.names(objector, "removed review request for") {
			continue
		}
		if may, err := a.mayOverrule(ctx, r, n.Author, objector); may || err != nil {
			return may, err
		}
	}
	// An approval's note arrives late. Requesting changes revokes an approval, so a current approval is newer.
	approvers, err := a.approvers(ctx, r)
	return slices.ContainsFunc(approvers, func(by approver) bool { return by.User.ID == objector.ID }), err
}

// mayOverrule reports whether u is the objector, or a Maintainer who is not the merge request's author.
func (a *adapter) mayOverrule(ctx context.Context, r forge.Request, u, objector user) (bool, error) {
	if u.ID == objector.ID {
		return true, nil
	}
	role, err := a.role(ctx, projectPath(r.Repo), r.Repo, u.convert())
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	}
	return role >= sdk.MaintainerPermissions && u.ID != r.Author.ID, err
}
