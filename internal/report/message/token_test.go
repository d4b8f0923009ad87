package message

import (
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestChatNamesATokenThatExpires(t *testing.T) {
	at := time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC)
	own := record.TokenExpiry{Forge: "gitlab", Setting: "forges.gitlab.token", At: at}
	state := record.TokenExpiry{Forge: "gitlab", Setting: "state_token", Customer: "infra/**", At: at}
	for want, chat := range map[string]record.Chat{
		"The token forges.gitlab.token expires on 2026-03-10 at 00:00 UTC": {
			Time: at.AddDate(0, 0, -14), News: record.News{Event: record.ChatToken, Token: &own},
		},
		"The token state_token of infra/** expired on 2026-03-10 at 00:00 UTC": {
			Time: at.Add(time.Hour), News: record.News{Event: record.ChatToken, Token: &state},
		},
	} {
		m := Thread{}.Chat(&chat)
		if m.Title != want || m.Event != "token" || !strings.Contains(m.Lines[0], "Make a new token") {
			t.Errorf("got %+v, want the title %q", m, want)
		}
	}
}
