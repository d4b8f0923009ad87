package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// maxMisses is how many responses in a row may come from other instances before the session counts as ended.
	maxMisses  = 30
	retryPause = 250 * time.Millisecond
	// maxResponseSize exceeds the largest saved plan that a server can be configured for in practice.
	maxResponseSize = 4 << 30
)

var errSessionEnded = errors.New("the server has ended the session")

// Refusal is an error response from the server.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the server answered HTTP %d: %s", r.Status, r.Reason)
}

// do makes one HTTP request. Unless into is nil, it decodes the response into it.
func (s *Setup) do(ctx context.Context, method, path string, body, into any) error {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return retry.Final(err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, s.File.Server+protocol.Prefix+path, bytes.NewReader(data))
	if err != nil {
		return retry.Final(err)
	}
	request.Header.Set("Authorization", s.authorization())
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		var problem protocol.Problem
		_ = json.Unmarshal(answer, &problem) // A response from a proxy contains no Problem.
		return &Refusal{Status: response.StatusCode, Reason: cmp.Or(problem.Error, unexpected(response.StatusCode))}
	}
	if into != nil && json.Unmarshal(answer, into) != nil {
		return errors.New("the response is not from planwarden: check that `server` is the server's public_url")
	}
	return nil
}

// unexpected returns advice for a response that did not come from the hub.
func unexpected(status int) string {
	switch {
	case status == http.StatusNotFound || status/100 == 3:
		return "check that `server` is the server's public_url, that its proxy passes " + protocol.Prefix +
			", and that the server's version supports agents"
	case status == http.StatusRequestEntityTooLarge:
		return "raise the limit on the size of HTTP request bodies in the server's proxy"
	}
	return http.StatusText(status)
}

func (s *Setup) authorization() string { return "Bearer " + s.File.Token }

// persist repeats an HTTP request of the session until the server accepts or refuses it, or ctx ends.
func (c *connection) persist(ctx context.Context, method, path string, body, into any) error {
	for misses := 0; ; {
		err := c.agent.setup.Load().do(ctx, method, "/sessions/"+c.Session+path, body, into)
		refusal, refused := errors.AsType[*Refusal](err)
		switch {
		case refused && refusal.Status == http.StatusMisdirectedRequest && misses < maxMisses:
			misses++
			continue
		case refused && (refusal.Status == http.StatusMisdirectedRequest || refusal.Status == http.StatusGone):
			c.end(errSessionEnded)
			return errSessionEnded
		case err == nil || retry.IsFinal(err) || refused && !retry.TemporaryStatus(refusal.Status):
			return err
		case !retry.Sleep(ctx, retryPause):
			return err
		}
	}
}
