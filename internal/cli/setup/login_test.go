package setup

import (
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func TestTheTokenPageExistsOnEveryTier(t *testing.T) {
	for url, want := range map[string]string{
		"https://gitlab.com":         "https://gitlab.com/-/user_settings/personal_access_tokens",
		"https://gitlab.example.com": "https://gitlab.example.com/infra/prod/-/settings/access_tokens",
	} {
		s := session{site: site{config.GitLab, url}, path: "infra/prod"}
		if got := s.tokenPage(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
