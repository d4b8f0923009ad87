package signin

import (
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// MaxTries is how many wrong tokens one source may send within tryWindow before it gets ErrTooManyTries.
	MaxTries  = 20
	tryWindow = time.Minute
	// RetryAfter is tryWindow as the value of that header.
	RetryAfter = "60"
	// maxSources bounds the memory of a window. Further sources get ErrTooManyTries at once.
	maxSources = 10_000
)

// ErrTooManyTries answers a wrong token from a source that has sent too many. The right token is always accepted.
var ErrTooManyTries = errors.New("too many wrong tokens")

// tries counts wrong tokens by their source. All counts are forgotten together.
type tries struct {
	mu      sync.Mutex
	since   time.Time
	sources map[string]sourceTries
}

type sourceTries struct {
	count int
	// last is the digest of the latest token.
	last string
}

// add counts a try, and returns the source's count. With once, a repeat of the source's last token returns 0.
func (t *tries) add(source, token string, once bool, now time.Time) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sources == nil || now.Sub(t.since) >= tryWindow {
		t.since = now
		t.sources = map[string]sourceTries{}
	}
	before, known := t.sources[source]
	if !known && len(t.sources) >= maxSources {
		return MaxTries + 1
	}
	if once && before.last == digest(token) {
		return 0
	}
	t.sources[source] = sourceTries{count: before.count + 1, last: digest(token)}
	return before.count + 1
}

// refuse logs a wrong token, and returns ErrNotSignedIn or ErrTooManyTries. An empty token is no try.
// The source is the peer's address, since anyone can write a forwarding header.
func (auth *Authenticator) refuse(r *http.Request, token string) error {
	if token == "" {
		return ErrNotSignedIn
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr) // Peers without a port share one count.
	count := auth.tries.add(host, token, false, auth.now())
	auth.log.Warn("refused a wrong admin token", "from", r.RemoteAddr, "tries", count)
	if count > MaxTries {
		return ErrTooManyTries
	}
	return ErrNotSignedIn
}

// countBesideSession is like refuse, for a wrong token that came with a valid session. A proxy may have added that
// token, so it counts only when it changes, and the request is accepted until the limit is reached.
func (auth *Authenticator) countBesideSession(r *http.Request, token string, v Visitor) error {
	if token == "" {
		return nil
	}
	count := auth.tries.add("user "+v.Forge+" "+v.Login, token, true, auth.now())
	if count > 0 {
		auth.log.Warn("ignored a wrong admin token that came with a session",
			"from", r.RemoteAddr, "user", v.Login, "tries", count)
	}
	if count > MaxTries {
		return ErrTooManyTries
	}
	return nil
}
