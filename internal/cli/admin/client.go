// Package admin is the command line's client for a running service.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"syscall"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/web/api"
)

// ErrNoService means that nothing listens at the service's address.
var ErrNoService = errors.New("no service is running")

// Client calls one service's API with the admin token. Only a call's context limits its time.
type Client struct {
	base  string
	token string
	http  *http.Client
}

type request struct {
	method string
	// path follows /api/v1/, and is escaped.
	path  string
	query url.Values
	body  []byte
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return answer, err
	}
	defer func() { _ = body.Close() }()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like a planwarden service: %w", c.base, err)
	}
	return answer, nil
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	address := c.base + api.Prefix + "/" + r.path + "?" + r.query.Encode()
	sent, err := http.NewRequestWithContext(ctx, r.method, address, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	sent.Header.Set("Authorization", "Bearer "+c.token)
	if r.body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	answer, err := c.http.Do(sent)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w at %s: start `planwarden serve`", ErrNoService, c.base)
	}
	if err != nil {
		return nil, err
	}
	if answer.StatusCode/100 == 2 {
		return answer.Body, nil
	}
	defer func() { _ = answer.Body.Close() }()
	var problem api.Problem
	if json.NewDecoder(io.LimitReader(answer.Body, 1<<16)).Decode(&problem) != nil || problem.Error == "" {
		return nil, fmt.Errorf("%s answered %s: give the address of planwarden's dashboard", c.base, answer.Status)
	}
	return nil, errors.New(markdown.Clean(problem.Error))
}
