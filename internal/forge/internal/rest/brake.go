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

// maxDoublings stops a pause that the forge does not name from growing past 16 minutes.
const maxDoublings = 4

// brake is a transport that sends nothing while a rate limit lasts: forges
// lengthen a limit that is disregarded. Writes have limits of their own, so one
// that a write has met does not stop reads.
type brake struct {
	next http.RoundTripper

	mu            sync.Mutex
	reads, writes pause
}

type pause struct {
	until time.Time
	// strikes counts the limits met since the last call that met none.
	strikes int
}

// Brake wraps the transport of one token. A nil one stands for the default.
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
		return nil, retry.After(left, fmt.Errorf("the forge's rate limit asks for a pause of %s more", left.Round(time.Second)))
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
	own.until, own.strikes = time.Now().Add(wait), own.strikes+1
	return response, nil
}

// refusalStart returns how the body of a 403 begins, and leaves it to be read.
func refusalStart(response *http.Response) string {
	if response.StatusCode != http.StatusForbidden {
		return ""
	}
	body := bufio.NewReader(response.Body)
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	start, _ := body.Peek(maxReason) // A short body is no fault, and a broken one is the reader's to report.
	return string(start)
}
