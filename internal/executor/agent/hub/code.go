package hub

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/forge"
)

// largestFetchRequest bounds what git says that it wants and has.
const largestFetchRequest = 16 << 20

// code is a repository that an agent may read, and how the server reaches it.
type code struct {
	target executor.Target
	remote forge.Remote
}

// withCode lets an agent read its own repositories, and no other.
func (r *routes) withCode(handle func(exchange, code)) func(exchange) {
	return func(x exchange) {
		source, unreadable := protocol.ParseSource(x.PathValue("source"))
		target, ok, err := r.bot.TargetOf(x.Context(), x.agent, source.Repo.With(0))
		if unreadable != nil || !ok && err == nil {
			x.fail(http.StatusNotFound, errors.New("the server gives this agent no such repository"))
			return
		}
		var remote forge.Remote
		if err == nil {
			remote, err = target.Remote(x.Context())
		}
		if err != nil {
			r.log.Warn("cannot relay code to an agent", "agent", x.agent, "error", err)
			x.fail(http.StatusServiceUnavailable, errUnavailable)
			return
		}
		handle(x, code{target: target, remote: remote})
	}
}

// relayGit passes a fetch on to the forge. The agent never sees the forge's token, and cannot push.
func (r *routes) relayGit(x exchange, c code) {
	address := c.remote.URL + "/git-upload-pack"
	body := http.MaxBytesReader(x.ResponseWriter, x.Body, largestFetchRequest)
	if x.Method != http.MethodPost {
		address = c.remote.URL + "/info/refs?service=git-upload-pack"
		body = http.NoBody
	}
	request, err := http.NewRequestWithContext(x.Context(), x.Method, address, body)
	if err != nil {
		x.fail(http.StatusBadGateway, errUnavailable)
		return
	}
	request.ContentLength = max(x.ContentLength, -1)
	for _, name := range []string{"Git-Protocol", "Content-Type", "Content-Encoding", "User-Agent"} {
		if value := x.Request.Header.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	if c.remote.Authorization != "" {
		request.Header.Set("Authorization", c.remote.Authorization)
	}
	// The transport alone follows no redirect, which would take the token along.
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		c.target.Log.Warn("cannot relay code to an agent", "error", err)
		x.fail(http.StatusBadGateway, errUnavailable)
		return
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		// Its body stays here: a forge may repeat the token in it.
		x.fail(response.StatusCode, fmt.Errorf("the forge answered HTTP %d", response.StatusCode))
		return
	}
	x.ResponseWriter.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	x.ResponseWriter.Header().Set("Cache-Control", "no-store")
	_, _ = io.Copy(x.ResponseWriter, response.Body) // git notices an answer that is cut short.
}
