package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

type approver struct {
	User user      `json:"user"`
	At   time.Time `json:"approved_at"`
	// id distinguishes this approval from the user's earlier approvals.
	id string
}

// version is a request's diff at one time. Each push and each change of target makes one.
type version struct {
	ID      int64     `json:"id"`
	Head    string    `json:"head_commit_sha"`
	Created time.Time `json:"created_at"`
}

// Approvals compares times, since GitLab does not record which commit was approved, and its free tier keeps approvals
// across pushes.
func (a *adapter) Approvals(ctx context.Context, r forge.Request) ([]forge.Approval, error) {
	approvers, err := a.approvers(ctx, r)
	if err != nil || len(approvers) == 0 {
		return nil, err
	}
	// Versions are read last, so that a push between the calls shows as another head.
	versions, err := list[version](ctx, a, call{
		action: "list the versions of " + subject(r),
		path:   requestPath(r) + "/versions",
	})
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
			ID: by.id, User: by.User.convert(), At: by.At,
			OfHead: newest.Head == r.Head && !newest.Created.IsZero() && by.At.After(newest.Created),
		}
		if approval.User.Bot, err = a.isBot(ctx, approval.User); err != nil {
			return nil, err
		}
		approvals = append(approvals, approval)
	}
	return approvals, nil
}

// approvers lists who approves now, and since when.
func (a *adapter) approvers(ctx context.Context, r forge.Request) ([]approver, error) {
	// The answer's `approved` is of no use: paid tiers set it when no rule asks for approvers.
	type approvals struct {
		By []approver `json:"approved_by"`
	}
	answer, err := one[approvals](ctx, a, call{
		action: "read the approvals of " + subject(r),
		path:   requestPath(r) + "/approvals",
	})
	var notes []note
	if err == nil && slices.ContainsFunc(answer.By, func(by approver) bool { return by.At.IsZero() }) {
		notes, err = a.notes(ctx, r)
	}
	if err != nil {
		return nil, err
	}
	for i, by := range answer.By {
		if by.At.IsZero() {
			answer.By[i] = datedByNotes(by.User, notes)
		} else {
			answer.By[i].id = fmt.Sprintf("%d@%d", by.User.ID, by.At.UnixMilli())
		}
	}
	return answer.By, nil
}

// datedByNotes dates an approval on a GitLab that gives the time only in a system note. A background job writes that
// note, possibly minutes later. So the id comes from the note that ended the user's previous approval, and stays the
// same when the late note arrives.
func datedByNotes(u user, notes []note) approver {
	var at time.Time
	var lastEnd int64
	for _, n := range notes {
		switch {
		case n.says(u, approvedNote):
			at = n.Created
		case n.says(u, unapprovedNote), n.says(u, objectedNote), n.names(u, "reset approvals from"),
			n.names(u, "requested review from") && strings.Contains(n.Body, "removed approval"):
			at = time.Time{}
			lastEnd = n.ID
		}
	}
	return approver{User: u, At: at, id: fmt.Sprintf("%d after note %d", u.ID, lastEnd)}
}

// unmetRules returns an obstacle for each approval rule (a paid feature) that a merge request does not meet.
func (a *adapter) unmetRules(ctx context.Context, r forge.Request) ([]string, error) {
	type rule struct {
		Name string `json:"name"`
	}
	// The free tier sends neither field.
	type approvals struct {
		Left  int    `json:"approvals_left"`
		Rules []rule `json:"approval_rules_left"`
	}
	answer, err := one[approvals](ctx, a, call{
		action: "read the approvals of " + subject(r),
		path:   requestPath(r) + "/approvals",
	})
	switch {
	case rest.Unavailable(err):
		return nil, nil
	case err != nil || answer.Left == 0:
		return nil, err
	case len(answer.Rules) == 0:
		return []string{notApproved}, nil
	}
	obstacle := func(r rule) string { return "GitLab's approval rule " + r.Name + " is not met" }
	return rest.Map(answer.Rules, obstacle), nil
}
