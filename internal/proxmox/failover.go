package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// headStart is how long an address has to answer before the next one is tried too. It doubles each time. A node
// without power does not refuse connections, so only a timeout detects it.
const headStart = 500 * time.Millisecond

// send makes a call through the first address that answers. A call that changes something is sent only once, to an
// address that has just answered, since it may take effect even if its response is lost.
func (c *Client) send(ctx context.Context, method, path string, form url.Values) (json.RawMessage, error) {
	if len(c.addresses) == 1 {
		return c.sendTo(ctx, c.addresses[0], method, path, form)
	}
	if method == http.MethodGet {
		first := c.readFromAny(ctx, path)
		return first.data, first.err
	}
	alive := c.readFromAny(ctx, "/version")
	if alive.err != nil {
		return nil, alive.err
	}
	return c.sendTo(ctx, c.addresses[alive.from], method, path, form)
}

// answer is the result of a read. from is the index of the address that was asked.
type answer struct {
	data json.RawMessage
	err  error
	from int
}

// readFromAny asks the address that answered last, and then each of the others, until Proxmox answers or refuses.
func (c *Client) readFromAny(ctx context.Context, path string) answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	count := len(c.addresses)
	preferred := int(c.preferred.Load())
	answers := make(chan answer, count)
	var failures []error
	for asked := 0; len(failures) < count; {
		var silence <-chan time.Time
		if asked < count {
			from := (preferred + asked) % count
			go func() {
				data, err := c.sendTo(ctx, c.addresses[from], http.MethodGet, path, nil)
				answers <- answer{data, err, from}
			}()
			silence = time.After(headStart << asked)
			asked++
		}
		select {
		case <-silence:
		case a := <-answers:
			if a.err == nil || Final(a.err) {
				c.preferred.Store(int32(a.from))
				return a
			}
			failures = append(failures, a.err)
		}
	}
	return answer{err: mostInformative(failures)}
}

// mostInformative picks one of the errors of several addresses. It prefers a response from a node, such as that it
// cannot reach the target node, to a connection error.
func mostInformative(failures []error) error {
	for _, err := range failures {
		if _, answered := errors.AsType[*Refusal](err); answered {
			return err
		}
	}
	return fmt.Errorf("none of the cluster's %d addresses answers: %w", len(failures), failures[0])
}
