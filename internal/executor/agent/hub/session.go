package hub

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
)

// maxUnread is far above the number of calls that are made between two polls.
const maxUnread = 4096

// session is one process of an agent, for as long as it keeps polling.
type session struct {
	hub                             *Hub
	id, agent, host, keyID, version string
	lease                           time.Duration
	log                             *slog.Logger
	silence                         *time.Timer
	closed                          chan struct{}
	closing                         sync.Once
	// plans counts the plans in progress. handles counts the runs that were opened.
	plans, handles atomic.Int64
	// planned holds the record.Ref of each merge request that the agent was asked to plan, until Tidy is called.
	planned sync.Map

	mu       sync.Mutex
	status   executor.Status
	statusAt time.Time
	lastID   int64
	// unread holds the calls that no poll has acknowledged. queued is closed and replaced when a call is added.
	unread  []protocol.Call
	queued  chan struct{}
	pending map[int64]*pending
}

// pending is a call that awaits its result.
type pending struct {
	// limit is the maximum size of each body that is posted for the call. reading allows one body at a time.
	limit   int64
	reading sync.Mutex
	events  chan event
	// over is closed when the call no longer receives events.
	over chan struct{}
}

// event is a call's result or, if callback is set, one of its callbacks.
type event struct {
	callback string
	result   protocol.Result
	answer   chan protocol.Result
}

// callbacks holds the handlers of one call's callbacks, by name.
type callbacks map[string]func(args protocol.Result) protocol.Result

func (s *session) member() executor.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return executor.Member{
		Agent: s.agent, Host: s.host, Version: s.version, Told: s.statusAt,
		Status: s.status, Plans: int(s.plans.Load()),
		For: func(target executor.Target) executor.Worksite { return &worksite{session: s, target: target} },
	}
}

func (s *session) setStatus(status executor.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
	s.statusAt = time.Now()
}

func (s *session) close(why string) {
	s.closing.Do(func() {
		s.hub.forget(s)
		close(s.closed)
		s.log.Info("an agent has disconnected", "why", why)
	})
}

// send queues a call, and returns its ID. Its events go to p, unless that is nil.
func (s *session) send(call protocol.Call, p *pending) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) == maxUnread {
		go s.close("the agent does not fetch its calls")
	}
	s.lastID++
	call.ID = s.lastID
	s.unread = append(s.unread, call)
	if p != nil {
		s.pending[call.ID] = p
	}
	close(s.queued)
	s.queued = make(chan struct{})
	return call.ID
}

// poll returns the calls after an ID as soon as there are any. It waits for at most a quarter of the lease.
func (s *session) poll(ctx context.Context, after int64) []protocol.Call {
	s.silence.Reset(s.lease)
	ctx, cancel := context.WithTimeout(ctx, s.lease/4)
	defer cancel()
	for {
		s.mu.Lock()
		s.unread = slices.DeleteFunc(s.unread, func(call protocol.Call) bool { return call.ID <= after })
		calls := append([]protocol.Call{}, s.unread...)
		queued := s.queued
		s.mu.Unlock()
		if len(calls) > 0 {
			return calls
		}
		select {
		case <-queued:
		case <-s.closed:
			return calls
		case <-ctx.Done():
			return calls
		}
	}
}

// call sends a call, handles its callbacks on this goroutine, and returns its result.
func (s *session) call(
	ctx context.Context,
	call protocol.Call,
	limit int64,
	handle callbacks,
) (protocol.Result, error) {
	p := &pending{limit: limit, events: make(chan event), over: make(chan struct{})}
	id := s.send(call, p)
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.pending, id)
		close(p.over)
	}()
	for {
		select {
		case <-s.closed:
			return protocol.Result{}, executor.ErrDisconnected
		case <-ctx.Done():
			s.send(protocol.Call{Cancels: id}, nil)
			return protocol.Result{}, ctx.Err()
		case e := <-p.events:
			switch {
			case e.callback == "":
				e.answer <- protocol.Result{}
				return e.result, nil
			case handle[e.callback] == nil:
				e.answer <- noSuchCallback
			default:
				e.answer <- handle[e.callback](e.result)
			}
		}
	}
}

func (s *session) awaited(id int64) *pending {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending[id]
}

// deliver hands an event to the call's goroutine, and returns its answer.
func (p *pending) deliver(callback string, result protocol.Result) protocol.Result {
	e := event{callback: callback, result: result, answer: make(chan protocol.Result, 1)}
	select {
	case p.events <- e:
		return <-e.answer
	case <-p.over:
		return callIsOver
	}
}

var callIsOver = protocol.Result{Error: &protocol.Error{Message: "the server no longer waits for this call"}}

var noSuchCallback = protocol.Result{Error: &protocol.Error{Message: "this call has no such callback", Final: true}}
