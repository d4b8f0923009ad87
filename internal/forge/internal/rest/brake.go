package rest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/support/retry"
)

// maxDoublings caps the backoff at 16 minutes when the forge does not say how long to pause.
const maxDoublings = 4

// brake is a transport that sends nothing while a rate limit lasts, since forges extend a limit that is ignored.
// Writes have their own limits, so a limit on writes does not stop reads.
type brake struct {
	next http.RoundTripper

	mu            sync.Mutex
	reads, writes pause
}

type pause struct {
	until time.Time
	// strikes counts the rate-limited calls in a row.
	strikes int
}

// Brake wraps the transport of one token. If next is nil, it uses http.DefaultTransport.
func Brake(next http.RoundTripper) http.RoundTripper {
	return &brake{next: cmp.Or(next, http.DefaultTransport)}
}

func (b *brake) RoundTrip(request *http.Request) (*http.Response, error) {
	own := &b.writes
	if request.Method == http.MethodGet {
		own = &b.reads
	}
	b.mu.Lock()
	left := max(time.Until(b.reads.until), time.Until(own.until))
	b.mu.Unlock()
	if left > 0 {
		err := fmt.Errorf("the Git host's rate limit requires a pause of another %s", left.Round(time.Second))
		return nil, retry.After(left, err)
	}
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	wait, limited := rateLimit(response, refusalStart(response))

	b.mu.Lock()
	defer b.mu.Unlock()
	if !limited {
		own.strikes = 0
		return response, nil
	}
	if wait == 0 {
		wait = limitWait << min(own.strikes, maxDoublings)
		response.Header.Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
	}
	own.until = time.Now().Add(wait)
	own.strikes++
	return response, nil
}

// refusalStart returns the start of a 403 response's body, without consuming it.
func refusalStart(response *http.Response) string {
	if response.StatusCode != http.StatusForbidden {
		return ""
	}
	body := bufio.NewReader(response.Body)
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	start, _ := body.Peek(maxReason) // A short body is fine. The caller sees any read error later.
	return string(start)
}
