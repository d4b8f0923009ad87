package setup

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
)

// findStateToken returns the token that was given, else the configured one, else asks for one.
func (s *session) findStateToken() (token string, err error) {
	entry := s.after.Repos[s.after.EntryIndex(s.name, s.path)]
	token = cmp.Or(s.StateToken, entry.StateToken)
	advice := forgestate.Token{}.Advice(s.site.kind)
	if !strings.EqualFold(entry.Match, s.path) && (token == "" || token != entry.StateToken) {
		return "", fmt.Errorf("the entry %s serves other repositories too, so setup does not change it: "+
			"set its state_token to %s", entry.Match, advice)
	}
	if token != "" {
		return token, nil
	}
	err = s.ask(question{
		missing: "no state_token: give --state-token-file with " + advice,
		intro:   "The state needs " + advice + ".", prompt: "State token", secret: true,
		accept: func(answer string) error {
			token = answer
			if token == "" {
				return errors.New("expected a token")
			}
			return nil
		},
	})
	s.hide(token)
	return token, err
}

// keepStateToken saves a token that has worked as the repository's state_token.
func (s *session) keepStateToken(token string) error {
	i := s.after.EntryIndex(s.name, s.path)
	if s.after.Repos[i].StateToken == token {
		return nil
	}
	file := s.name + "+" + strings.ReplaceAll(s.path, "/", "+") + "-state-token"
	s.setInEntry(s.after, i, field{key: "state_token", value: s.secretReference(s.target, file)})
	if _, err := s.save(map[string]string{file: token}); err != nil {
		return err
	}
	s.out.Print(doctor.Subject(s.shown(s.target)).OK("now has the state_token of %s; %s", s.path, reloadNote))
	return nil
}
