package expiry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// lastNotice is how long before a token expires chat is told a second time.
const lastNotice = 3 * 24 * time.Hour

// NoteTokens commits when the tokens expire, and announces those that do so soon.
// For a token that was not answered for, the last answer stands: an expired token gets none.
func NoteTokens(ctx context.Context, s *lifecycle.Service, answered, unanswered []record.TokenExpiry) error {
	return s.Update(ctx, func(tx *record.Tx) error {
		known := tx.TokenExpiries()
		kept := sets.Filter(*known, func(e record.TokenExpiry) bool { return slices.ContainsFunc(unanswered, e.SameToken) })
		*known = append(kept, sets.Filter(answered, func(e record.TokenExpiry) bool { return !e.At.IsZero() })...)
		for _, token := range *known {
			left := token.At.Sub(s.Now())
			if left > forge.ExpiryNotice {
				continue
			}
			id := hashing.Sum(token.Setting, token.Customer)[:12]
			name := fmt.Sprintf("token:%s:%d:%t", id, token.At.Unix(), left <= lastNotice)
			outbox.Announce(s.ForgeScope(token.Forge).Within(tx), name, record.News{Event: record.ChatToken, Token: &token})
		}
		return nil
	})
}
