package work

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Access asks the forge what a user may do. It asks no further than needed.
func (s *Scope) Access(ctx context.Context, user forge.User, needed gate.Access) (gate.Access, error) {
	if needed == gate.ReadAccess {
		return gate.ReadAccess, nil
	}
	switch writer, err := s.Forge.CanWrite(ctx, s.Path, user); {
	case err != nil:
		return gate.ReadAccess, fmt.Errorf("reading the commenter's access: %w", err)
	case !writer:
		return gate.ReadAccess, nil
	case s.Repo.Appliers == nil:
		return gate.ApplyAccess, nil
	case needed == gate.WriteAccess:
		return gate.WriteAccess, nil
	}
	named, err := s.Among(ctx, user, s.Repo.Appliers)
	if named {
		return gate.ApplyAccess, nil
	}
	return gate.WriteAccess, err
}

// Among reports whether people, which may be nil, names a user or one of their groups.
func (s *Scope) Among(ctx context.Context, user forge.User, people *config.People) (_ bool, failure error) {
	if people == nil {
		return false, nil
	}
	isUser := func(login string) bool { return strings.EqualFold(strings.TrimPrefix(login, "@"), user.Login) }
	if slices.ContainsFunc(people.Users, isUser) {
		return true, nil
	}
	// One group that cannot be read must not bar the members of another.
	for _, group := range people.Groups {
		member, err := s.Forge.InGroup(ctx, strings.TrimPrefix(group, "@"), user)
		if member {
			return true, nil
		}
		if err != nil {
			failure = fmt.Errorf("reading the members of %s, which the server's configuration names: %w", group, err)
		}
	}
	return false, failure
}

// EarlierApprovals lists the approvals that were given before anyone could read the next
// summary. A forge's own times do not tell: they may be in whole seconds, or those of a later note.
func (s *Scope) EarlierApprovals(ctx context.Context, r *record.Request) (*record.Approvals, error) {
	earlier := &record.Approvals{}
	if s.Repo.Approvals == 0 || len(r.Showings) == 0 {
		return earlier, nil
	}
	approvals, err := s.Forge.Approvals(ctx, r.Facts)
	if err != nil {
		return nil, err
	}
	for _, approval := range approvals {
		earlier.IDs = append(earlier.IDs, approval.ID)
	}
	earlier.At = time.Now()
	return earlier, nil
}

// Consent returns a request's approvals and, if it has any, who may have pushed its head.
func (s *Scope) Consent(
	ctx context.Context, request forge.Request,
) (approvals []record.Approval, pushers []forge.User, err error) {
	request.Repo = s.Path
	approvals, err = s.Approvals(ctx, request)
	if err != nil || len(approvals) == 0 {
		return nil, nil, err
	}
	pusher, err := s.Forge.Pusher(ctx, request)
	return approvals, []forge.User{pusher}, err
}

// Approvals returns a request's approvals, each with its giver's access.
func (s *Scope) Approvals(ctx context.Context, request forge.Request) (approvals []record.Approval, err error) {
	request.Repo = s.Path
	given, err := s.Forge.Approvals(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, approval := range given {
		writer, err := s.Forge.CanWrite(ctx, s.Path, approval.User)
		if err != nil {
			return nil, fmt.Errorf("reading an approver's access: %w", err)
		}
		approvals = append(approvals, record.Approval{Approval: approval, Writer: writer})
	}
	return approvals, nil
}
