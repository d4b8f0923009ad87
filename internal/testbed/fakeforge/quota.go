package fakeforge

import (
	"strings"
	"sync"
	"time"
)

// Usage is how much of a rate limit an account has used.
type Usage struct {
	// Resource is "graphql" for the limit of those calls, and else "core".
	Resource    string
	Limit, Used int
	Reset       time.Time
}

// Remaining returns how many calls are left.
func (u Usage) Remaining() int { return u.Limit - u.Used }

// quota counts each account's calls against a limit. All tokens of an account share it.
type quota struct {
	mu     sync.Mutex
	limit  int
	period time.Duration
	usages map[quotaKey]*Usage
}

type quotaKey struct {
	user     *User
	resource string
}

// SetQuota allows each account a number of calls in each period, and resets the counts. Without it there is no limit,
// as on a self-hosted forge with its default settings.
func (s *Server) SetQuota(limit int, period time.Duration) {
	s.quota.mu.Lock()
	defer s.quota.mu.Unlock()
	s.quota.limit = limit
	s.quota.period = period
	s.quota.usages = map[quotaKey]*Usage{}
}

// spend counts calls against the caller's limit, and sets the response's rate limit headers. It reports whether the
// limit is used up.
func (c *Call) spend(calls int) (exhausted bool) {
	q := &c.Server.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.limit == 0 || c.User == nil {
		return false
	}
	key := quotaKey{c.User, "core"}
	if strings.HasSuffix(c.http.URL.Path, "/graphql") {
		key.resource = "graphql"
	}
	usage := q.usages[key]
	if usage == nil || !time.Now().Before(usage.Reset) {
		usage = &Usage{Resource: key.resource, Limit: q.limit, Reset: time.Now().Add(q.period).Truncate(time.Second)}
		q.usages[key] = usage
	}
	usage.Used = min(usage.Used+calls, usage.Limit)
	c.Server.protocol.SetUsageHeaders(c.Header, *usage)
	return usage.Remaining() == 0
}
