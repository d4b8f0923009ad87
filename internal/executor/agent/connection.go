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
	// ctx ends with the session, and cancels every call. An engine that has started keeps running.
	ctx  context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
	// cancels holds a context.CancelFunc for each call under way, by its ID.
	cancels sync.Map
	// runs holds the open runs by handle. Only serve's goroutine uses the map.
	runs map[int64]*openRun
}

func (a *Agent) connect(ctx context.Context) (*connection, error) {
	select {
	case <-a.changed: // The Hello already carries the current status.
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

// serve executes the session's calls, and returns the reason why the session ended.
func (c *connection) serve() error {
	c.work.Go(c.sendStatusChanges)
	for last := int64(0); c.ctx.Err() == nil; {
		// The agent gives up before the lease expires, since the server may then give the work to another agent.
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
	_ = c.persist(goodbye, http.MethodDelete, "", nil, nil) // If this fails, the session expires.
	return context.Cause(c.ctx)
}

func (c *connection) sendStatusChanges() {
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

// take starts executing a call. The calls of one run are executed in order.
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
		before = j.open.last
		j.open.last = done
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
		value, err := j.dispatchRecovering(ctx)
		close(done)
		j.answer(ctx, protocol.NewResult(value, err, j.setup.Hide))
	})
}

// dispatchRecovering turns a panic into an error, so that one call cannot stop all the others.
func (j *job) dispatchRecovering(ctx context.Context) (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			panicked := fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			j.agent.log.Error("a call has failed", "method", j.Method, "error", panicked)
			err = errors.New("the agent had an internal error: see the agent's log for details")
		}
	}()
	return j.dispatch(ctx)
}

// answer posts a call's result. If that is refused, for example by a proxy's size limit, it posts the reason instead,
// so that the server stops waiting.
func (j *job) answer(ctx context.Context, result protocol.Result) {
	path := fmt.Sprint("/calls/", j.ID)
	err := j.persist(ctx, http.MethodPost, path, result, nil)
	if err != nil && ctx.Err() == nil {
		why := &protocol.Error{Message: "the agent could not send its result: " + err.Error(), Final: true}
		err = j.persist(ctx, http.MethodPost, path, protocol.Result{Error: why}, nil)
	}
	if err != nil && ctx.Err() == nil {
		j.end(err)
	}
}

// callBack asks the server to execute one of a call's callbacks.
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
