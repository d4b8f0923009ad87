package notify

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/support/retry"
)

// A queued message blocks its caller, which has other work such as opening a ticket. So only a few messages
// may wait, per chat and in total. The others are tried again after queueFullWait.
const (
	maxQueuedPerChat = 4
	maxQueued        = 24
	queueFullWait    = 3 * time.Second
)

var errQueueFull = retry.After(queueFullWait, errors.New("earlier messages are still waiting for their turn"))

// queues lets one message at a time go to each chat.
type queues struct {
	mu            sync.Mutex
	byDestination map[string]*queue
	// length counts the messages in all queues.
	length int
}

// queue is the messages that are being sent to one chat, or wait to be.
type queue struct {
	length int
	// turn holds the chat's state while nobody is sending. A sender takes it, and must put it back.
	turn chan chatState
}

// chatState is what earlier messages to a chat have shown.
type chatState struct {
	// pausedUntil is the end of our own pause between messages.
	pausedUntil time.Time
	// retryAt is the end of the pause that the service has asked for.
	retryAt time.Time
	// disabled is the error after which the chat is not called again.
	disabled error
}

// join takes a place in a chat's queue, which leave gives back.
func (all *queues) join(destination string) (*queue, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	q := all.byDestination[destination]
	if q == nil {
		q = &queue{turn: make(chan chatState, 1)}
		q.turn <- chatState{}
		all.byDestination[destination] = q
	}
	// Half of the places are kept for chats with an empty queue, so that chats that hang cannot take them all.
	limit := maxQueued
	if q.length > 0 {
		limit = maxQueued / 2
	}
	if q.length == maxQueuedPerChat || all.length >= limit {
		return nil, errQueueFull
	}
	q.length++
	all.length++
	return q, nil
}

func (all *queues) leave(q *queue) {
	all.mu.Lock()
	defer all.mu.Unlock()
	q.length--
	all.length--
}

// wait sleeps until our own pause ends. A pause that the service asked for may be long, so wait returns a retry error
// for it instead.
func (c chatState) wait(ctx context.Context) error {
	if c.disabled != nil {
		return c.disabled
	}
	if c.retryAt.After(c.pausedUntil) && time.Until(c.retryAt) > 0 {
		return retry.After(time.Until(c.retryAt), errors.New("the chat has asked for a pause"))
	}
	if !retry.Sleep(ctx, time.Until(c.pausedUntil)) {
		return ctx.Err()
	}
	return nil
}
