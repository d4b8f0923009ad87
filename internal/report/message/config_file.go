package message

import (
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/support/wording"
)

// fileNews returns the chat message for a customer's configuration file that has a mistake, or has been fixed.
func fileNews(news record.FileNews) notify.Message {
	if len(news.Mistakes) == 0 {
		title := "The configuration file " + news.File + " no longer blocks a customer's repositories"
		return notify.Message{Title: title, Routine: true}
	}
	const advice = "Its repositories are not planned or applied. Fix the file, then run: planwarden reload"
	return notify.Message{
		Title: "The configuration file " + news.File + " has a mistake",
		Lines: append([]string{advice}, wording.AtMost(news.Mistakes, mostChatLines)...),
	}
}
