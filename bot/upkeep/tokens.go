package upkeep

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/lifecycle/expiry"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// tokenWait is the timeout for asking a forge about one token.
const tokenWait = 10 * time.Second

// Token is a configured token that may expire.
type Token struct {
	record.TokenExpiry
	// Ask returns when the token expires, or the zero time if it does not.
	Ask func(context.Context) (time.Time, error)
}

func checkTokens(ctx context.Context, env *work.Env, tokens []Token) error {
	var answered, unanswered []record.TokenExpiry
	for _, token := range tokens {
		asking, cancel := context.WithTimeout(ctx, tokenWait)
		at, err := token.Ask(asking)
		cancel()
		if err != nil {
			env.Log.Warn("cannot tell when a token expires",
				"forge", token.Forge, "setting", token.Setting, "error", err)
			unanswered = append(unanswered, token.TokenExpiry)
			continue
		}
		token.At = at
		answered = append(answered, token.TokenExpiry)
	}
	return expiry.NoteTokens(ctx, env.Service, answered, unanswered)
}
