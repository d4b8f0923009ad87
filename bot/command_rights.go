package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// bars returns why a user may not give a command, or nothing.
func (s *scope) bars(ctx context.Context, user forge.User, name command.Name) ([]record.Refusal, error) {
	writer, err := s.forge.CanWrite(ctx, s.path, user)
	appliers := s.repo.Appliers
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the commenter's access: %w", err)
	case !writer:
		return []record.Refusal{message.NotWriter(user)}, nil
	case !name.Acts() || appliers == nil:
		return nil, nil
	}
	if named, err := s.among(ctx, user, appliers); named || err != nil {
		return nil, err
	}
	return []record.Refusal{message.NotApplier(user, slices.Concat(appliers.Users, appliers.Groups))}, nil
}

// among reports whether people, which may be nil, names a user or one of their groups.
func (s *scope) among(ctx context.Context, user forge.User, people *config.People) (_ bool, failure error) {
	if people == nil {
		return false, nil
	}
	if slices.ContainsFunc(people.Users, func(login string) bool { return strings.EqualFold(strings.TrimPrefix(login, "@"), user.Login) }) {
		return true, nil
	}
	// One group that cannot be read must not bar the members of another.
	for _, group := range people.Groups {
		member, err := s.forge.InGroup(ctx, strings.TrimPrefix(group, "@"), user)
		if member {
			return true, nil
		} else if err != nil {
			failure = fmt.Errorf("reading the members of %s, which the server's configuration names: %w", group, err)
		}
	}
	return false, failure
}

// objectors lists the writers whose request for changes stands.
func (s *scope) objectors(ctx context.Context, request forge.Request) (writers []forge.User, err error) {
	all, err := s.forge.Objectors(ctx, request)
	for _, user := range all {
		writer, err := s.forge.CanWrite(ctx, s.path, user)
		if err != nil {
			return nil, fmt.Errorf("reading a reviewer's access: %w", err)
		} else if writer {
			writers = append(writers, user)
		}
	}
	return writers, err
}
