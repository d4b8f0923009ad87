package overview

import (
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// Token is a token of the configuration that expires soon, or has expired.
type Token struct {
	record.TokenExpiry
	Expired bool
	// Title and Advice are plain text.
	Title, Advice string
}

// tokens lists the tokens that expire soon or have expired, the earliest first. Only an admin sees them, since they
// name entries of the configuration.
func (l *lookup) tokens() (tokens []Token) {
	if !l.viewer.Admin() {
		return nil
	}
	for _, expiry := range *l.tx.TokenExpiries() {
		if expiry.At.Sub(l.now) <= forge.ExpiryNotice {
			token := Token{TokenExpiry: expiry, Expired: !expiry.At.After(l.now)}
			token.Title, token.Advice = message.TokenWords(expiry, l.now)
			tokens = append(tokens, token)
		}
	}
	slices.SortStableFunc(tokens, func(a, b Token) int { return a.At.Compare(b.At) })
	return tokens
}
