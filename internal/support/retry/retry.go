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

// Final marks err as one that the same call will always get.
func Final(err error) error { return advice{error: err, final: true} }

// After marks err as one after which the service wants a pause.
func After(wait time.Duration, err error) error { return advice{error: err, wait: wait} }

// Always takes the final mark off err, for work that must not be given up. It keeps nil.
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

// Wait returns the pause that After gave err, or zero.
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

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// Backoff is Sleep for a part of limit, so that rivals do not try again at the same moment.
// The part comes from the clock, which keeps a run on a virtual clock repeatable.
func Backoff(ctx context.Context, limit time.Duration) bool {
	return Sleep(ctx, time.Duration(time.Now().Nanosecond())*7919%limit)
}
