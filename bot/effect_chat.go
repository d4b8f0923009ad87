package bot

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// tell sends a message to each chat that wants it, once for each name.
func (c change) tell(name string, message notify.Message) {
	facts := c.request.Facts
	message.Repo, message.Number, message.URL = facts.Repo, facts.Number, facts.URL
	c.broadcast(name, message)
}

// broadcast is tell for a message that says itself what it is about.
func (c change) broadcast(name string, message notify.Message) {
	message.ID, message.Time = hashing.Sum(c.tx.Installation().ID, c.key(name))[:32], time.Now().UTC()
	for _, chat := range c.repo.Chat {
		effect := "chat:" + chatID(chat) + ":" + name
		if chat.Wants(string(message.Event)) && !c.everWanted(effect) {
			c.want(effect, record.Want{Chat: &record.Chat{To: chatID(chat), Message: message}})
		}
	}
}

func chatID(chat config.Chat) string { return hashing.Sum(chat.Destination())[:12] }
