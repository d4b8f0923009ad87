// Package outbox records what must be sent to other services, in the transaction that decides it. Comments,
// statuses, labels, merges, chat messages, tickets and drift issues all go through it.
//
// An effect holds facts. The deliver worker turns them into text, and reports back here.
package outbox

import (
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Want queues an effect for delivery, unless the same was already wanted.
func Want(tx *lifecycle.Tx, name string, want record.Want) { WantAt(tx, name, want, time.Time{}) }

// WantAt is Want for an effect that can wait until a time. A newer want may replace it before then, and save a call.
func WantAt(tx *lifecycle.Tx, name string, want record.Want, at time.Time) {
	effect := tx.Effect(name)
	if !effect.Want.Same(want) {
		effect.Want = want
		effect.Revision++
		tx.Records.WakeAt(lifecycle.OutboxQueue, tx.Ref.Child(name), at)
	}
}

// Refresh queues an effect again, because the records that it describes have changed.
func Refresh(tx *lifecycle.Tx, name string, want record.Want) {
	effect := tx.Effect(name)
	effect.Want = want
	effect.Revision++
	tx.Records.Wake(lifecycle.OutboxQueue, tx.Ref.Child(name))
}

// Resend queues an effect again, whatever its receipt says, unless it was never wanted.
func Resend(tx *lifecycle.Tx, name string) {
	if effect := tx.Effect(name); effect.Revision > 0 {
		effect.Writing = record.UnknownText
		Refresh(tx, name, effect.Want)
	}
}

// EverWanted reports whether there is an effect with a name.
func EverWanted(tx *lifecycle.Tx, name string) bool { return tx.Effect(name).Revision > 0 }

// Comment queues the comment with a name. A later call with the same name edits that comment.
func Comment(tx *lifecycle.Tx, name string, reply record.Reply) {
	Refresh(tx, name, record.Want{Reply: &reply})
}

// Reply queues the one reply to a command.
func Reply(tx *lifecycle.Tx, comment int64, reply record.Reply) {
	Comment(tx, record.ReplyEffect(comment), reply)
}

// ReplyToRun updates a run's reply to show the run's current state.
func ReplyToRun(tx *lifecycle.Tx, run *record.Run) {
	Reply(tx, run.ID, record.Reply{Kind: record.ReplyRun, Run: run.ID})
}

// Refuse replies to a refused command, and adds the refusal to the audit log.
func Refuse(tx *lifecycle.Tx, actor string, comment int64, command string, refusals []record.Refusal) {
	refusals = tx.Redact(refusals)
	tx.Audit(record.Audit{Actor: actor, Comment: comment, Event: string(record.Refused), Refusals: refusals})
	Reply(tx, comment, record.Reply{Kind: record.ReplyRefused, Command: tx.Hide(command), Refusals: refusals})
}

// Announce sends news to each chat that wants it, once for each name.
func Announce(tx *lifecycle.Tx, name string, news record.News) {
	id := hashing.Sum(tx.Records.Installation().ID, tx.Ref.Child(name))[:32]
	for _, chat := range tx.Repo.Chat {
		effect := "chat:" + ChatID(chat) + ":" + name
		if chat.Wants(string(news.Event)) && !EverWanted(tx, effect) {
			message := &record.Chat{To: ChatID(chat), ID: id, Time: tx.Now().UTC(), News: news}
			Want(tx, effect, record.Want{Chat: message})
		}
	}
}

// ChatID names a chat without its URL, which is a secret.
func ChatID(chat config.Chat) string { return hashing.Sum(chat.Destination())[:12] }
