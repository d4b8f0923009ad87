package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// fileNews tells chat that a customer's file has a mistake, or no longer has.
func fileNews(news record.FileNews) notify.Message {
	if len(news.Mistakes) == 0 {
		return notify.Message{Title: "The configuration file " + news.File + " no longer stops a customer", Routine: true}
	}
	const advice = "Its repositories are not planned or applied. Fix the file, then run: planwarden reload"
	return notify.Message{
		Title: "The configuration file " + news.File + " has a mistake",
		Lines: append([]string{advice}, wording.AtMost(news.Mistakes, mostChatLines)...),
	}
}
