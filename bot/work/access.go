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
	"github.com/planwarden/planwarden/internal/support/retry"
)

// Rights asks the forge what a user may do. It makes only the calls that the needed access requires.
func (s *Scope) Rights(ctx context.Context, user forge.User, needed gate.Access) (gate.Rights, error) {
	if needed == gate.ReadAccess {
		return gate.Rights{}, nil
	}
	writer, err := s.Forge.CanWrite(ctx, s.Path, user)
	if err != nil {
		return gate.Rights{}, fmt.Errorf("reading the commenter's access: %w", err)
	}
	if !writer {
		return gate.Rights{}, nil
	}
	rights := gate.Rights{Access: gate.WriteAccess}
	if needed == gate.WriteAccess {
		return rights, nil
	}
	var asked []config.People
	for _, settings := range s.Repo.Variants() {
		appliers := settings.Appliers
		if appliers == nil {
			rights.Access = gate.ApplyAccess
			continue
		}
		if slices.ContainsFunc(asked, appliers.Equal) {
			continue
		}
		asked = append(asked, *appliers)
		named, err := s.Among(ctx, user, appliers)
		if err != nil && (len(s.Repo.Roots) == 0 || !retry.IsFinal(err)) {
			return rights, err
		}
		if err != nil {
			// A mistake in one root's list must not block the appliers of the other roots.
			s.Log.Warn("cannot tell whether a user is among some appliers", "user", user.Login, "error", err)
		}
		if named {
			rights.Access = gate.ApplyAccess
			rights.Among = append(rights.Among, *appliers)
		}
	}
	return rights, nil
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
	// A group that cannot be read must not block the members of another group.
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

// EarlierApprovals lists the approvals that exist before the next summary is posted, and so cannot be approvals of its
// plans. The forge's timestamps cannot show that: they may be whole seconds, or come from a later note.
func (s *Scope) EarlierApprovals(ctx context.Context, r *record.Request) (*record.Approvals, error) {
	earlier := &record.Approvals{}
	if s.Repo.MostApprovals() == 0 || len(r.Showings) == 0 {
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

// Consent returns a merge request's approvals. If there are any, it also returns who may have pushed the head commit.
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

// Approvals returns a merge request's approvals, each with whether its approver has write access.
func (s *Scope) Approvals(ctx context.Context, request forge.Request) (approvals []record.Approval, err error) {
	request.Repo = s.Path
	given, err := s.Forge.Approvals(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, approval := range given {
		// On Gitea and GitLab a bot may use an ordinary account, which only the configuration shows to be a bot's.
		approval.User.Bot = approval.User.Bot || s.Repo.TrustsBot(approval.User.Login)
		writer, err := s.Forge.CanWrite(ctx, s.Path, approval.User)
		if err != nil {
			return nil, fmt.Errorf("reading an approver's access: %w", err)
		}
		approvals = append(approvals, record.Approval{Approval: approval, Writer: writer})
	}
	return approvals, nil
}
