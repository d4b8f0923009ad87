package setup

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
)

// findStateToken returns the token that was given, else the configured one, else asks for one.
func (s *session) findStateToken() (token string, err error) {
	entry := s.after.Repos[s.entryIn(s.after)]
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
			if token = answer; token == "" {
				return errors.New("expected a token")
			}
			return nil
		},
	})
	s.hide(token)
	return token, err
}

// keepStateToken makes a token that has worked the repository's state_token.
func (s *session) keepStateToken(token string) (err error) {
	i := s.entryIn(s.after)
	if s.after.Repos[i].StateToken == token {
		return nil
	}
	file := s.name + "+" + strings.ReplaceAll(s.path, "/", "+") + "-state-token"
	s.document.set(field{key: "state_token", value: secretReference(file)}, key("repos"), index(i))
	if s.document.err != nil {
		return fmt.Errorf("%s: %w", s.File, s.document.err)
	}
	if err := writeSecrets(filepath.Join(filepath.Dir(s.File), secretsDir), map[string]string{file: token}); err != nil {
		return err
	}
	if s.after, err = s.load(s.document.text); err != nil {
		return fmt.Errorf("%s is left as it was, since setup's edit would not load: %w", s.File, err)
	}
	if err := replaceFile(s.File, s.document.text); err != nil {
		return err
	}
	s.out.Print(doctor.Subject(s.File).OK("now has the state_token of %s; a running service needs a restart", s.path))
	return nil
}
