// Package outbox notes what other services are owed, in the transaction that decides it.
// Comments, statuses, labels, merges, chat messages, tickets and drift issues all go through it.
//
// An effect holds facts. The deliver worker turns them into text, and reports back here.
package outbox

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// Want has an effect delivered, unless the same was wanted already.
func Want(tx *lifecycle.Tx, name string, want record.Want) { WantAt(tx, name, want, time.Time{}) }

// WantAt is Want for what can wait until a time, in the hope that it is outdated by then.
func WantAt(tx *lifecycle.Tx, name string, want record.Want, at time.Time) {
	effect := tx.Effect(name)
	// They are compared as stored, where an empty list and none are the same.
	was, _ := json.Marshal(effect.Want)
	now, _ := json.Marshal(want)
	if !bytes.Equal(was, now) {
		effect.Want = want
		effect.Revision++
		tx.Records.WakeAt(lifecycle.OutboxQueue, tx.Ref.Child(name), at)
	}
}

// Refresh has an effect delivered again, because the records that it tells of have changed.
func Refresh(tx *lifecycle.Tx, name string, want record.Want) {
	effect := tx.Effect(name)
	effect.Want = want
	effect.Revision++
	tx.Records.Wake(lifecycle.OutboxQueue, tx.Ref.Child(name))
}

// Resend has an effect delivered again, whatever its receipt says, unless it was never wanted.
func Resend(tx *lifecycle.Tx, name string) {
	if effect := tx.Effect(name); effect.Revision > 0 {
		effect.Writing = record.UnknownText
		Refresh(tx, name, effect.Want)
	}
}

// EverWanted reports whether there is an effect with a name.
func EverWanted(tx *lifecycle.Tx, name string) bool { return tx.Effect(name).Revision > 0 }

// Comment wants the one comment with a name, which is edited in place when the name comes again.
func Comment(tx *lifecycle.Tx, name string, reply record.Reply) {
	Refresh(tx, name, record.Want{Reply: &reply})
}

// Reply wants the one answer to a command.
func Reply(tx *lifecycle.Tx, comment int64, reply record.Reply) {
	Comment(tx, record.ReplyEffect(comment), reply)
}

// ReplyToRun has a run's reply tell how it stands.
func ReplyToRun(tx *lifecycle.Tx, run *record.Run) {
	Reply(tx, run.ID, record.Reply{Kind: record.ReplyRun, Run: run.ID})
}

// Refuse answers a command that is not carried out, and tells the audit log.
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
			Want(tx, effect, record.Want{Chat: &record.Chat{To: ChatID(chat), ID: id, Time: tx.Now().UTC(), News: news}})
		}
	}
}

// ChatID names a chat without its URL, which is a secret.
func ChatID(chat config.Chat) string { return hashing.Sum(chat.Destination())[:12] }
