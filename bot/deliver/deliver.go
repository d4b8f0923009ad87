// Package deliver sends the effects in the outbox: comments, statuses, tickets and chat messages. It renders each text
// from the records at the time of sending.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/requests"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// postponement is the delay before an effect that waits for another effect is tried again.
const postponement = 2 * time.Second

var (
	errPostponed = errors.New("an earlier effect has to be delivered first")
	// errStaleView is errPostponed for a merge request whose records have changed since it was last reconciled.
	errStaleView = fmt.Errorf("the request has to be reconciled first: %w", errPostponed)
)

// Chat sends chat messages.
type Chat interface {
	Send(context.Context, config.Chat, notify.Message) error
}

// Worker serves the outbox.
type Worker struct{ Chat Chat }

// try is one attempt to deliver an effect.
type try struct {
	*work.Scope
	outbox.Delivery
	task work.Task
	// request is the merge request's record, with the repository's current path.
	request record.Request
}

// sender sends an effect that was prepared in a transaction. It commits the result, and returns the error of the send.
type sender func(context.Context) error

// Turn makes one try at the effect that a key names.
func (w *Worker) Turn(ctx context.Context, s *work.Scope, task work.Task) (time.Duration, error) {
	t := &try{Scope: s, task: task}
	send, err := lifecycle.Read(ctx, s.Scope, func(tx *lifecycle.Tx) sender {
		t.Delivery = outbox.Begin(tx, task.Name)
		t.request = *tx.Request()
		t.request.Facts.Repo = s.Path
		if !t.Effect.Pending() {
			return nil
		}
		return w.prepare(tx, t)
	})
	if err != nil || send == nil {
		return 0, err
	}
	if want := t.Effect.Want; s.Repo.Broken != "" && (want.ForTicketSystem() || want.Chat != nil || want.DriftIssue) {
		return 0, work.ErrBrokenSettings // The customer's own chat and ticket system are not known now.
	}
	if wait := time.Until(t.Effect.NotBefore); wait > 0 {
		return wait, nil
	}
	err = send(ctx)
	if errors.Is(err, errPostponed) {
		return postponement, nil
	}
	return 0, err
}

// prepare renders an effect in the transaction that found it pending, and returns the function that sends it.
func (w *Worker) prepare(tx *lifecycle.Tx, t *try) sender {
	switch want := t.Effect.Want; {
	case t.RequestDeleted:
		return t.plain(func(context.Context) error { return nil })
	case want.Summary != nil:
		return t.summary(tx, want.Summary)
	case want.Reply != nil:
		return t.reply(t.thread(tx).Reply(want.Reply))
	case want.Statuses != nil:
		return t.statuses(tx, want.Statuses)
	case want.Lines != "":
		return t.lines(requests.View(tx))
	case want.Ticket != nil:
		return t.ticket(tx, want.Ticket)
	case want.Change != 0:
		return t.change(tx, want.Change)
	case want.CMDB:
		return t.cmdb(tx)
	case want.Chat != nil:
		return t.chat(w.Chat, want.Chat.To, t.thread(tx).Chat(want.Chat))
	case want.DriftIssue:
		return t.driftIssue(tx)
	case want.Revert != nil:
		return t.revert(*tx.Records.Reversal(tx.Ref))
	case want.Merge != "":
		return t.merge(requests.MayMerge(requests.View(tx), want.Merge))
	case want.Label != nil:
		return t.plain(func(ctx context.Context) error {
			return t.Forge.SetLabel(ctx, t.request.Facts, want.Label.Name, want.Label.On)
		})
	}
	return t.plain(t.react)
}

func (t *try) thread(tx *lifecycle.Tx) message.Thread {
	reader := message.ReadersOf(tx.Records, tx.Ref, t.Forge.Dialect())
	return message.Thread{Reader: reader, Records: tx.Records, Ref: tx.Ref, Config: tx.Config, Repo: tx.Repo}
}

func (t *try) summarizer(tx *lifecycle.Tx) message.Summarizer {
	return message.NewSummarizer(tx.Records, requests.View(tx), t.thread(tx).Reader, tx.Config)
}

// plain returns the sender of an effect whose delivery changes no other record.
func (t *try) plain(send func(context.Context) error) sender {
	return func(ctx context.Context) error {
		return t.settle(t.task.RetryNotFound(send(ctx)), func(result outbox.Result) error {
			return outbox.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

// settle calls commit with the result of an attempt, and returns the error for the queue.
func (t *try) settle(failure error, commit func(outbox.Result) error) error {
	result := outbox.Result{Postponed: errors.Is(failure, errPostponed), StaleView: errors.Is(failure, errStaleView)}
	if failure != nil && !result.Postponed {
		result = outbox.Result{
			Trouble: t.Explain(failure), GivenUp: t.task.LastTry(failure), Pause: retry.Wait(failure),
		}
		t.Env.Metrics.EffectFailed(t.Effect.Want)
	}
	if err := commit(result); err != nil {
		return err
	}
	return failure
}

func (t *try) react(ctx context.Context) error {
	err := t.Forge.React(ctx, t.request.Facts, t.Effect.Want.Reaction)
	if errors.Is(err, forge.ErrNotFound) {
		return nil // The command was deleted.
	}
	return err
}

func (t *try) chat(chat Chat, to string, m notify.Message) sender {
	return t.plain(func(ctx context.Context) error {
		chats := t.Repo.Chat
		if t.Ref.Repo == "" {
			// A message about an agent may be for a customer's chat.
			chats = t.Config.ChatsOf(func(config.Repo) bool { return true })
		}
		i := slices.IndexFunc(chats, func(c config.Chat) bool { return outbox.ChatID(c) == to })
		if i < 0 || m.Title == "" {
			return nil // The chat is no longer configured, or a later message has replaced this one.
		}
		return chat.Send(ctx, chats[i], m)
	})
}

func (t *try) merge(may bool) sender {
	return func(ctx context.Context) error {
		var failure error
		switch {
		case !may:
		case t.Behind:
			failure = errPostponed
		default:
			failure = t.task.RetryNotFound(t.Forge.Merge(ctx, t.request.Facts))
		}
		return t.settle(failure, func(result outbox.Result) error {
			return requests.SettleMerge(ctx, t.Scope.Scope, t.Delivery, may, result)
		})
	}
}
