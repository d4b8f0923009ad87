package expiry

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestATokenIsAnnouncedTwiceBeforeItExpires(t *testing.T) {
	const day = 24 * time.Hour
	token := record.TokenExpiry{Forge: "gitlab", Setting: "forges.gitlab.token", At: time.Now().UTC().Truncate(day)}
	var now time.Time
	cfg := &config.Server{Chat: []config.Chat{{Kind: config.Slack}}}
	s := lifecycle.Offline(memory.New(), cfg, func() time.Time { return now })
	for _, c := range []struct {
		daysLeft time.Duration
		answered bool
		messages int
	}{{15, true, 0}, {14, true, 1}, {13, true, 1}, {3, false, 2}, {-1, false, 2}} {
		now = token.At.Add(-c.daysLeft * day)
		answered, unanswered := []record.TokenExpiry{token}, []record.TokenExpiry(nil)
		if !c.answered {
			answered, unanswered = nil, []record.TokenExpiry{{Forge: token.Forge, Setting: token.Setting}}
		}
		if err := NoteTokens(t.Context(), s, answered, unanswered); err != nil {
			t.Fatal(err)
		}
		owed, _ := s.Store.Waiting(t.Context(), lifecycle.OutboxQueue)
		known, _ := record.View(t.Context(), s.Store, (*record.Tx).TokenExpiries)
		if len(owed) != c.messages || len(*known) != 1 || !(*known)[0].At.Equal(token.At) {
			t.Errorf("with %d days left, chat is owed %v, and the store has %v", c.daysLeft, owed, *known)
		}
	}
}
