package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/cli/control"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// secretPoll is how often the secret files are read. Unlike inotify, polling notices a swapped link, a new folder,
	// and a change on a network file system.
	secretPoll = time.Second
	// settleTime is how long a file must stay unchanged before it is used, so that a half-written value is ignored.
	settleTime = 200 * time.Millisecond
	// retryTime is how long to wait before a change that failed is tried and logged again.
	retryTime = time.Minute
	// switchTime bounds the work on the store that follows a change of configuration.
	switchTime = 30 * time.Second
)

// reloader changes the configuration of a running server or agent:
// on `planwarden reload`, and when a secret's file changes.
type reloader struct {
	log *serviceLog
	// use switches to a configuration. After an error, nothing has changed.
	use func(context.Context, *config.Server) error

	// mu lets one change happen at a time.
	mu     sync.Mutex
	config *config.Server
}

// start handles reloads until stop is called, even after ctx is cancelled. That way, a secret can be renewed while a
// shutdown waits for applies.
func (r *reloader) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.logFaults(nil)
	stopListening, err := control.Listen(r.config.DataDir, func(request control.Request) control.Answer {
		return r.reload(ctx, request)
	})
	if err != nil {
		r.log.Error("`planwarden reload` will not work, because no Unix socket can be created in data_dir",
			"error", err)
		stopListening = func() {}
	}
	var watching sync.WaitGroup
	watching.Go(func() { r.watchSecrets(ctx) })
	return func() {
		cancel()
		stopListening()
		watching.Wait()
	}
}

func (r *reloader) reload(ctx context.Context, request control.Request) control.Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.File != r.config.File && !sameFile(request.File, r.config.File) {
		return control.Answer{Refusal: fmt.Sprintf("the service was started with %s: "+
			"change that file, or restart the service with the other file", r.config.File)}
	}
	next, err := r.config.Reload(request.Forget)
	if err == nil {
		err = r.switchTo(ctx, next)
	}
	if err != nil {
		r.log.Error("refused a new configuration", "error", err)
		return control.Answer{Refusal: withEnvironmentNote(err.Error())}
	}
	r.log.Info("reloaded the configuration", "file", next.File)
	answer := control.Answer{Unmatched: next.Unmatched}
	for _, fault := range next.Faults {
		answer.Faults = append(answer.Faults, config.Fault{File: fault.File, Reason: withEnvironmentNote(fault.Reason)})
	}
	return answer
}

// withEnvironmentNote adds a note to an error about a missing variable, because setting the variable in the user's own
// shell would not help.
func withEnvironmentNote(mistakes string) string {
	if !strings.Contains(mistakes, "the environment variable ") {
		return mistakes
	}
	return mistakes + "\nThe service keeps the environment that it started with: " +
		"a new variable needs a restart, but ${file:PATH} does not."
}

func sameFile(a, b string) bool {
	one, errOne := os.Stat(a)
	two, errTwo := os.Stat(b)
	return errOne == nil && errTwo == nil && os.SameFile(one, two)
}

func (r *reloader) switchTo(ctx context.Context, next *config.Server) error {
	ctx, cancel := context.WithTimeout(ctx, switchTime)
	defer cancel()
	// The log must hide the new secrets before anything uses them.
	r.log.configure(next)
	if err := r.use(ctx, next); err != nil {
		r.log.configure(r.config)
		return errors.New(redact.New(next.Secrets()...).String(err.Error()))
	}
	before := r.config
	r.config = next
	r.logFaults(before.Faults)
	return nil
}

func (r *reloader) logFaults(before []config.Fault) {
	for _, pattern := range r.config.Unmatched {
		r.log.Warn("include matches no file", "glob", pattern)
	}
	for _, fault := range r.config.Faults {
		r.log.Error("a customer's file cannot be used, and its repositories are stopped",
			"file", fault.File, "error", errors.New(fault.Reason))
	}
	for _, fault := range before {
		if !slices.ContainsFunc(r.config.Faults, func(now config.Fault) bool { return now.File == fault.File }) {
			r.log.Info("a customer's file no longer stops any repository", "file", fault.File)
		}
	}
}

func (r *reloader) watchSecrets(ctx context.Context) {
	var tried config.FileChanges
	var triedAt time.Time
	for retry.Sleep(ctx, secretPoll) {
		r.mu.Lock()
		changes := r.config.FileChanges()
		worthTrying := len(changes) > 0 && (!changes.Equal(tried) || time.Since(triedAt) > retryTime)
		if worthTrying && retry.Sleep(ctx, settleTime) {
			tried = r.refresh(ctx, changes.SameIn(r.config.FileChanges()))
			triedAt = time.Now()
		}
		r.mu.Unlock()
	}
}

// refresh switches to the new contents of the changed files, and returns the changes that it could not use.
func (r *reloader) refresh(ctx context.Context, changes config.FileChanges) (unused config.FileChanges) {
	next, err := r.config.Refresh(changes)
	if next != r.config {
		refusal := r.switchTo(ctx, next)
		if refusal == nil {
			r.log.Info("read the changed secrets and certificates again")
		}
		err = errors.Join(err, refusal)
	}
	if err != nil {
		r.log.Warn("a changed file cannot be used, so its previous value is kept", "error", err)
	}
	return changes.SameIn(r.config.FileChanges())
}
