package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

type approver struct {
	User user      `json:"user"`
	At   time.Time `json:"approved_at"`
}

// version is a request's diff at one time. Each push and each change of target makes one.
type version struct {
	ID      int64     `json:"id"`
	Head    string    `json:"head_commit_sha"`
	Created time.Time `json:"created_at"`
}

// Approvals goes by time, since GitLab does not record which commit was
// approved and its free tier keeps approvals across pushes.
func (a *adapter) Approvals(ctx context.Context, r forge.Request) ([]forge.Approval, error) {
	approvers, err := a.approvers(ctx, r)
	if err != nil || len(approvers) == 0 {
		return nil, err
	}
	// Versions are read last, so that a push between the calls shows as another head.
	versions, err := list[version](ctx, a, call{action: "list the versions of " + subject(r), path: requestPath(r) + "/versions"})
	if err != nil {
		return nil, err
	}
	var newest version
	if len(versions) > 0 {
		newest = slices.MaxFunc(versions, func(a, b version) int { return cmp.Compare(a.ID, b.ID) })
	}
	var approvals []forge.Approval
	for _, by := range approvers {
		approval := forge.Approval{
			ID: fmt.Sprintf("%d@%d", by.User.ID, by.At.UnixMilli()), User: by.User.convert(), At: by.At,
			OfHead: newest.Head == r.Head && !newest.Created.IsZero() && by.At.After(newest.Created),
		}
		if approval.User.Bot, err = a.isBot(ctx, approval.User); err != nil {
			return nil, err
		}
		approvals = append(approvals, approval)
	}
	return approvals, nil
}

// approvers lists who approves now, and since when. Older GitLabs tell the time
// only in a system note. An approval whose time is unknown is left out.
func (a *adapter) approvers(ctx context.Context, r forge.Request) ([]approver, error) {
	// The answer's `approved` is of no use: paid tiers set it when no rule asks for approvers.
	type approvals struct {
		By []approver `json:"approved_by"`
	}
	answer, err := one[approvals](ctx, a, call{action: "read the approvals of " + subject(r), path: requestPath(r) + "/approvals"})
	undated := func(by approver) bool { return by.At.IsZero() }
	if err != nil || !slices.ContainsFunc(answer.By, undated) {
		return answer.By, err
	}
	notes, err := a.notes(ctx, r)
	if err != nil {
		return nil, err
	}
	noted := map[int64]time.Time{}
	for _, n := range notes {
		if n.System && n.Body == "approved this merge request" {
			noted[n.Author.ID] = n.Created
		}
	}
	for i, by := range answer.By {
		if undated(by) {
			answer.By[i].At = noted[by.User.ID]
		}
	}
	return slices.DeleteFunc(answer.By, undated), nil
}

// Objectors also asks the request itself when no reviewer objects: an old GitLab
// has no list of reviewers, and an objection outlasts its author's place on it.
func (a *adapter) Objectors(ctx context.Context, r forge.Request) ([]forge.User, error) {
	type reviewer struct {
		User  user   `json:"user"`
		State string `json:"state"`
	}
	reviewers, err := list[reviewer](ctx, a, call{action: "list the reviewers of " + subject(r), path: requestPath(r) + "/reviewers"})
	var objectors []forge.User
	for _, by := range reviewers {
		if by.State == "requested_changes" {
			objectors = append(objectors, by.User.convert())
		}
	}
	if len(objectors) > 0 || err != nil && !rest.Unavailable(err) {
		return objectors, err
	}
	m, err := a.mergeRequest(ctx, r)
	if err == nil && m.MergeStatus == "requested_changes" {
		err = retry.Final(fmt.Errorf("a reviewer has requested changes to %s: have them approve, or remove their request", subject(r)))
	}
	return nil, err
}

// unmetRules words the approval rules of a paid tier that a request does not meet.
func (a *adapter) unmetRules(ctx context.Context, r forge.Request) ([]string, error) {
	type rule struct {
		Name string `json:"name"`
	}
	// The free tier sends neither field.
	type approvals struct {
		Left  int    `json:"approvals_left"`
		Rules []rule `json:"approval_rules_left"`
	}
	answer, err := one[approvals](ctx, a, call{action: "read the approvals of " + subject(r), path: requestPath(r) + "/approvals"})
	switch {
	case rest.Unavailable(err):
		return nil, nil
	case err != nil || answer.Left == 0:
		return nil, err
	case len(answer.Rules) == 0:
		return []string{notApproved}, nil
	}
	return rest.Map(answer.Rules, func(r rule) string { return "GitLab's approval rule " + r.Name + " is not met" }), nil
}
