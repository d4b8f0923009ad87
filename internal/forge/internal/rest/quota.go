package rest

import (
	"cmp"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// reserveShare sets the part of each rate limit, 1/reserveShare, that polling leaves for other work.
const reserveShare = 5

// Quota is a transport that reads from each answer how much of a token's rate limits is left.
type Quota struct {
	// Next makes the calls. If it is nil, http.DefaultTransport is used.
	Next http.RoundTripper
	// PerMinute, unless 0, is a further limit on the calls in a minute, which no header reports.
	PerMinute int

	mu sync.Mutex
	// reset is when the rate limit resets. It is zero while more than the reserve is left.
	reset time.Time
	// calls counts the calls since minute.
	minute time.Time
	calls  int
}

// RoundTrip implements http.RoundTripper.
func (q *Quota) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := cmp.Or(q.Next, http.DefaultTransport).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.minute) >= time.Minute {
		q.minute = time.Now()
		q.calls = 0
	}
	q.calls++
	if reset, known := reserveUntil(response.Header); known {
		q.reset = reset
	}
	return response, nil
}

// Pause returns how long polling must wait in order to leave the reserve alone, or 0.
func (q *Quota) Pause() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	pause := max(time.Until(q.reset), 0)
	if q.PerMinute > 0 && q.PerMinute-q.calls <= q.PerMinute/reserveShare {
		pause = max(pause, time.Until(q.minute.Add(time.Minute)))
	}
	return pause
}

// reserveUntil returns when the rate limit resets if only the reserve is left, and otherwise a zero time. known is
// false if the headers do not describe the limit that polling counts against.
func reserveUntil(header http.Header) (until time.Time, known bool) {
	number := func(name string) (int64, bool) {
		n, err := strconv.ParseInt(limitHeader(header, name), 10, 64)
		return n, err == nil
	}
	limit, hasLimit := number("Limit")
	remaining, hasRemaining := number("Remaining")
	reset, hasReset := number("Reset")
	// GitHub has limits of their own for searches and for GraphQL.
	resource := cmp.Or(limitHeader(header, "Resource"), "core")
	if !hasLimit || !hasRemaining || !hasReset || resource != "core" {
		return time.Time{}, false
	}
	// GitLab gives its limit per minute, even where it counts over a longer period.
	used, _ := number("Observed")
	if remaining > max(limit, used+remaining)/reserveShare {
		return time.Time{}, true
	}
	// The reset is on the forge's clock, and cut to whole seconds.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return time.Now().Add(min(time.Unix(reset+1, 0).Sub(now), time.Hour)), true
}

// limitHeader reads a rate limit's header under GitHub's name for it, or GitLab's.
func limitHeader(header http.Header, name string) string {
	return cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name))
}
