// Package agent runs the executor on a machine other than the server's. The agent connects to the server, and
// executes the server's calls with its own credentials, which never leave its machine.
//
// Package protocol defines the messages between the two, and package hub is the server's side.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	day = 24 * time.Hour
	// reconnectPause is much shorter than any lease, so that a restarted server does not consider the agent lost.
	reconnectPause = 500 * time.Millisecond
	// refusedPause is the pause after a refusal that only an operator can fix.
	refusedPause = 5 * time.Second
	connectTime  = 30 * time.Second
)

// Host is the machine that an agent runs on.
type Host interface {
	executor.Host
	// Applying reports whether an engine is running an apply. Interrupt makes each engine save its state and exit.
	Applying() bool
	Interrupt() error
}

// Setup is an agent's configuration, and the objects built from it.
type Setup struct {
	File *config.Agent
	Host Host
	// Transport reaches the server.
	Transport http.RoundTripper
	// Hash is a hash keyed with the agent's secret_key. Hide removes the secrets of File from a text.
	Hash, Hide func(string) string
	Version    string

	client *http.Client
}

// Agent is one process of an agent.
type Agent struct {
	log      *slog.Logger
	setup    atomic.Pointer[Setup]
	draining atomic.Bool
	// changed holds a value when a new status must be sent to the server.
	changed chan struct{}
	// busy counts the runs that a shutdown waits for.
	busy atomic.Int64
}

// New returns an Agent. It touches no network.
func New(setup Setup, log *slog.Logger) *Agent {
	a := &Agent{log: log, changed: make(chan struct{}, 1)}
	a.Reload(setup)
	return a
}

// Reload makes all new work use another Setup, whose Host must have the same ID. A run in progress keeps the old one.
func (a *Agent) Reload(setup Setup) {
	// The cookie jar lets a load balancer route the agent to the instance that holds its session.
	jar, _ := cookiejar.New(nil) // It cannot fail.
	setup.client = &http.Client{
		Transport: setup.Transport, Jar: jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	a.setup.Store(&setup)
	a.noteChange()
}

func (a *Agent) noteChange() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *Agent) hello() protocol.Hello { return a.helloAs(a.setup.Load().Host.ID()) }

func (a *Agent) helloAs(host string) protocol.Hello {
	s := a.setup.Load()
	cfg := s.File.Executor()
	status := executor.Status{
		Repos:         cfg.Profiles(s.Hash),
		ParallelPlans: cfg.ParallelPlans,
		Draining:      a.draining.Load(),
	}
	return protocol.Hello{
		Protocol: protocol.Number,
		Version:  s.Version,
		Host:     host,
		KeyID:    s.Hash("key"),
		Status:   status,
	}
}

// Check asks whether the server would accept an agent with this host ID, without disturbing a connected agent. It
// does not use the Setup's Host.
func Check(ctx context.Context, setup Setup, host string) (welcome protocol.Welcome, err error) {
	a := New(setup, nil)
	err = a.setup.Load().do(ctx, http.MethodPost, "/check", a.helloAs(host), &welcome)
	return welcome, err
}

// Run serves the server's calls until ctx ends, and then waits for the applies that have started.
func (a *Agent) Run(ctx context.Context) {
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var all sync.WaitGroup
	all.Go(func() { a.stayConnected(working) })
	all.Go(func() { a.cleanUpDaily(ctx) })
	<-ctx.Done()
	a.drain()
	stop()
	all.Wait()
}

// stayConnected serves one session after another. All calls of a session end before the next session opens, so the
// server is never told that an engine was not started while it could still start.
func (a *Agent) stayConnected(ctx context.Context) {
	for lastError := ""; ctx.Err() == nil; {
		c, err := a.connect(ctx)
		if err == nil {
			lastError = ""
			a.log.Info("connected", "server", a.setup.Load().File.Server, "as", c.Agent, "version", c.Version)
			err = c.serve()
		}
		if ctx.Err() == nil && err.Error() != lastError {
			lastError = err.Error()
			a.log.Error("cannot connect to the server, trying again", "error", err)
		}
		pause := reconnectPause
		if refusal, refused := errors.AsType[*Refusal](err); refused && !retry.TemporaryStatus(refusal.Status) {
			pause = refusedPause
		}
		retry.Sleep(ctx, pause)
	}
}

// drain waits for the applies that have started, and for the server to collect their outcomes. It interrupts applies
// that take too long, so that they save their state before a supervisor kills them.
func (a *Agent) drain() {
	a.draining.Store(true)
	a.noteChange()
	s := a.setup.Load()
	limits := s.File.Executor().Limits
	waitUntilIdle := func(limit time.Duration) bool {
		for end := time.Now().Add(limit); s.Host.Applying() || a.busy.Load() > 0; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(end) {
				return false
			}
		}
		return true
	}
	if waitUntilIdle(0) {
		return
	}
	a.log.Info("waiting for running applies to end", "limit", limits.Drain)
	if waitUntilIdle(limits.Drain) {
		return
	}
	a.log.Warn("interrupting the applies that are still running", "grace", limits.Grace)
	if err := s.Host.Interrupt(); err != nil {
		a.log.Error("cannot stop an engine", "error", err)
	}
	waitUntilIdle(limits.Grace + connectTime)
}

// cleanUpDaily removes the files of old applies, and removes the protection from old backups.
func (a *Agent) cleanUpDaily(ctx context.Context) {
	for pause := time.Duration(0); retry.Sleep(ctx, pause); {
		s := a.setup.Load()
		if err := s.Host.Prune(ctx, time.Now().Add(-s.File.Executor().Limits.Keep())); err != nil {
			a.log.Warn("cannot remove the logs of old applies", "error", err)
		}
		pause = day
		if err := s.Host.LiftProtection(ctx, s.neededArchives); err != nil && ctx.Err() == nil {
			a.log.Warn("cannot remove the protection from old backups", "error", err)
			pause = time.Hour
		}
	}
}

// neededArchives implements executor.NeededArchives.
func (s *Setup) neededArchives(ctx context.Context) (archives []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	err = s.do(ctx, http.MethodGet, "/needed-archives", nil, &archives)
	return archives, err
}
