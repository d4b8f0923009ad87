package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
)

// connection is one session with the server.
type connection struct {
	protocol.Welcome
	agent *Agent
	// ctx ends with the session, and every call with it. An engine that has started goes on.
	ctx  context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	// cancels holds a context.CancelFunc for each call under way, by its ID.
	cancels sync.Map
	// runs are by handle. Only serve's goroutine uses the map.
	runs map[int64]*openRun
}

func (a *Agent) connect(ctx context.Context) (*connection, error) {
	select {
	case <-a.changed: // The Hello has the status.
	default:
	}
	c := &connection{agent: a, runs: map[int64]*openRun{}}
	opening, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	if err := a.setup.Load().do(opening, http.MethodPost, "/sessions", a.hello(), &c.Welcome); err != nil {
		return nil, err
	}
	c.ctx, c.end = context.WithCancelCause(ctx)
	return c, nil
}

// serve carries out the session's calls, and returns why it has ended.
func (c *connection) serve() error {
	c.work.Go(c.tellChanges)
	for last := int64(0); c.ctx.Err() == nil; {
		// The agent gives up before the server does, which may then hand the work to another.
		polling, cancel := context.WithTimeout(c.ctx, c.Lease()*3/4)
		var calls []protocol.Call
		if err := c.persist(polling, http.MethodGet, fmt.Sprint("/calls?after=", last), nil, &calls); err != nil {
			c.end(err)
		}
		cancel()
		for _, call := range calls {
			if call.ID > last {
				last = call.ID
				c.take(call)
			}
		}
	}
	c.work.Wait()
	for _, run := range c.runs {
		run.leave()
	}
	goodbye, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), time.Second)
	defer cancel()
	_ = c.persist(goodbye, http.MethodDelete, "", nil, nil) // Else the server finds out within a lease.
	return context.Cause(c.ctx)
}

func (c *connection) tellChanges() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-c.agent.changed:
			if err := c.persist(c.ctx, http.MethodPut, "", c.agent.hello().Status, nil); err != nil {
				c.end(err)
			}
		}
	}
}

// take starts on a call. Those of one run wait for each other.
func (c *connection) take(call protocol.Call) {
	if call.Cancels != 0 {
		if cancel, running := c.cancels.Load(call.Cancels); running {
			cancel.(context.CancelFunc)()
		}
		return
	}
	j := &job{connection: c, Call: call, setup: c.agent.setup.Load()}
	done := make(chan struct{})
	var before chan struct{}
	if call.Handle != 0 {
		if c.runs[call.Handle] == nil {
			c.runs[call.Handle] = &openRun{agent: c.agent}
		}
		j.open = c.runs[call.Handle]
		before, j.open.last = j.open.last, done
		if call.Method == string(protocol.Leave) {
			delete(c.runs, call.Handle)
		}
	}
	ctx, cancel := context.WithCancel(c.ctx)
	c.cancels.Store(call.ID, cancel)
	c.work.Go(func() {
		defer c.cancels.Delete(call.ID)
		defer cancel()
		if before != nil {
			<-before
		}
		value, err := j.guarded(ctx)
		close(done)
		j.answer(ctx, protocol.NewResult(value, err, j.setup.Hide))
	})
}

// guarded keeps one call's panic from ending the work on all others.
func (j *job) guarded(ctx context.Context) (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			j.agent.log.Error(
				"a call has failed",
				"method",
				j.Method,
				"error",
				fmt.Errorf("panic: %v\n%s", cause, debug.Stack()),
			)
			err = errors.New("the agent has failed on this: its log says where")
		}
	}()
	return j.carryOut(ctx)
}

// answer posts a result. If that is refused, as by a proxy's limit, it posts why, so that the server does not wait on.
func (j *job) answer(ctx context.Context, result protocol.Result) {
	path := fmt.Sprint("/calls/", j.ID)
	err := j.persist(ctx, http.MethodPost, path, result, nil)
	if err != nil && ctx.Err() == nil {
		why := &protocol.Error{Message: "the agent's answer did not get through: " + err.Error(), Final: true}
		err = j.persist(ctx, http.MethodPost, path, protocol.Result{Error: why}, nil)
	}
	if err != nil && ctx.Err() == nil {
		j.end(err)
	}
}

// callBack has the server carry out one of a call's callbacks.
func callBack[Args, Value any](
	ctx context.Context,
	j *job,
	method protocol.Method[Args, Value],
	args Args,
) (value Value, err error) {
	var result protocol.Result
	path := fmt.Sprintf("/calls/%d?callback=%s", j.ID, method)
	if err := j.persist(ctx, http.MethodPost, path, protocol.NewResult(args, nil, j.setup.Hide), &result); err != nil {
		return value, err
	}
	return method.Decode(result)
}
