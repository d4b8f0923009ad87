// Package retry lets a failed call to another service say whether, and when,
// it is worth trying again, and waits between tries.
package retry

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

type advice struct {
	error
	wait  time.Duration
	final bool
}

func (a advice) Unwrap() error { return a.error }

// Final marks err as permanent: repeating the call cannot succeed.
func Final(err error) error { return advice{error: err, final: true} }

// After marks err with the time that the service wants the caller to wait.
func After(wait time.Duration, err error) error { return advice{error: err, wait: wait} }

// Always removes the mark of Final from err, for work that must always be retried. It returns nil for nil.
func Always(err error) error {
	if err == nil {
		return nil
	}
	return After(Wait(err), err)
}

// IsFinal reports whether err was marked by Final.
func IsFinal(err error) bool {
	a, ok := errors.AsType[advice](err)
	return ok && a.final
}

// Wait returns the waiting time that After attached to err, or zero.
func Wait(err error) time.Duration {
	a, _ := errors.AsType[advice](err)
	return a.wait
}

// TemporaryStatus reports whether an HTTP status says that the same request may work later.
func TemporaryStatus(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout
}

// HeaderWait reads Retry-After in both of its forms. It is zero when the
// header is missing, malformed or in the past.
func HeaderWait(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// Sleep waits for pause. It returns false if ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// Backoff sleeps for a pseudo-random time below limit, so that competing callers do not retry at the same moment. The
// time is derived from the clock, which keeps a test on a virtual clock repeatable.
func Backoff(ctx context.Context, limit time.Duration) bool {
	return Sleep(ctx, time.Duration(time.Now().Nanosecond())*7919%limit)
}
