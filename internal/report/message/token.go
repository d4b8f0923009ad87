package message

import (
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
)

// TokenWords says in plain text when a token expires or has expired, and what to do about it.
func TokenWords(token record.TokenExpiry, now time.Time) (title, advice string) {
	name := token.Setting
	effect := "Without it, planwarden cannot plan, apply or comment on " + token.Forge + "."
	if token.Customer != "" {
		name += " of " + token.Customer
		effect = "Without it, plans and applies cannot reach the state of those repositories."
	}
	verb := " expires on "
	if !token.At.After(now) {
		verb = " expired on "
	}
	title = "The token " + name + verb + token.At.UTC().Format("2006-01-02 at 15:04 UTC")
	return title, effect + " Make a new token, put it in the configuration, and reload planwarden."
}

func tokenNews(token record.TokenExpiry, now time.Time) notify.Message {
	title, advice := TokenWords(token, now)
	return notify.Message{Title: title, Lines: []string{advice}}
}
