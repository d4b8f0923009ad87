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

// NoteTokens commits when the tokens expire, and announces those that expire soon. A token in unanswered keeps its
// last known expiry, because the forge gives no answer for an expired token.
func NoteTokens(ctx context.Context, s *lifecycle.Service, answered, unanswered []record.TokenExpiry) error {
	return s.Update(ctx, func(tx *record.Tx) error {
		known := tx.TokenExpiries()
		kept := sets.Filter(*known, func(e record.TokenExpiry) bool {
			return slices.ContainsFunc(unanswered, e.SameToken)
		})
		*known = append(kept, sets.Filter(answered, func(e record.TokenExpiry) bool { return !e.At.IsZero() })...)
		for _, token := range *known {
			left := token.At.Sub(s.Now())
			if left > forge.ExpiryNotice {
				continue
			}
			id := hashing.Sum(token.Setting, token.Customer)[:12]
			name := fmt.Sprintf("token:%s:%d:%t", id, token.At.Unix(), left <= lastNotice)
			news := record.News{Event: record.ChatToken, Token: &token}
			outbox.Announce(s.ForgeScope(token.Forge).Within(tx), name, news)
		}
		return nil
	})
}
