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

// mostUnread is far over the calls that are made between two polls.
const mostUnread = 4096

// session is one process of an agent, for as long as it keeps polling.
type session struct {
	hub                             *Hub
	id, agent, host, keyID, version string
	lease                           time.Duration
	log                             *slog.Logger
	silence                         *time.Timer
	closed                          chan struct{}
	closing                         sync.Once
	// plans counts those under way, and handles the runs that were opened.
	plans, handles atomic.Int64
	// planned has the record.Ref of each request that it was asked to plan, until that is tidied.
	planned sync.Map

	mu     sync.Mutex
	status executor.Status
	told   time.Time
	lastID int64
	// unread are the calls that no poll has acknowledged. queued is closed, and replaced, when one is added.
	unread  []protocol.Call
	queued  chan struct{}
	pending map[int64]*pending
}

// pending is a call that awaits its result.
type pending struct {
	// limit bounds each body that is posted for it, and reading lets one be read at a time.
	limit   int64
	reading sync.Mutex
	events  chan event
	// over is closed once nobody takes events any more.
	over chan struct{}
}

// event is a call's result or, with a name, one of its callbacks.
type event struct {
	callback string
	result   protocol.Result
	answer   chan protocol.Result
}

// callbacks handles those of one call, by name.
type callbacks map[string]func(args protocol.Result) protocol.Result

func (s *session) member() executor.Member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return executor.Member{
		Agent: s.agent, Host: s.host, Version: s.version, Told: s.told, Status: s.status, Plans: int(s.plans.Load()),
		For: func(target executor.Target) executor.Worksite { return &worksite{session: s, target: target} },
	}
}

func (s *session) setStatus(status executor.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
	s.told = time.Now()
}

func (s *session) close(why string) {
	s.closing.Do(func() {
		s.hub.forget(s)
		close(s.closed)
		s.log.Info("an agent is disconnected", "why", why)
	})
}

// send queues a call, and returns its ID. Its events go to p, unless that is nil.
func (s *session) send(call protocol.Call, p *pending) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unread) == mostUnread {
		go s.close("it does not take its calls")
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

// poll returns the calls after an ID, as soon as there is one. It waits for a part of the lease only.
func (s *session) poll(ctx context.Context, after int64) []protocol.Call {
	s.silence.Reset(s.lease)
	ctx, cancel := context.WithTimeout(ctx, s.lease/4)
	defer cancel()
	for {
		s.mu.Lock()
		s.unread = slices.DeleteFunc(s.unread, func(call protocol.Call) bool { return call.ID <= after })
		calls, queued := append([]protocol.Call{}, s.unread...), s.queued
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
