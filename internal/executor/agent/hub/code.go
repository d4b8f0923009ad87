package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// maxFetchRequestSize limits the body of a fetch, in which git lists its "want" and "have" lines.
const maxFetchRequestSize = 16 << 20

// code is a repository that an agent may read, and how the server reaches it.
type code struct {
	target executor.Target
	remote forge.Remote
}

// withCode lets an agent read its own repositories, and the submodules that their entries allow.
func (r *routes) withCode(handle func(exchange, code)) func(exchange) {
	return r.limitReads(func(x exchange) {
		source, unreadable := protocol.ParseSource(x.PathValue("source"))
		if unreadable != nil {
			x.fail(http.StatusNotFound, errNoSuchCode)
			return
		}
		switch found, err := r.findCode(x.Context(), x.agent, source); {
		case errors.Is(err, errNoSuchCode):
			x.fail(http.StatusNotFound, err)
		case err != nil:
			r.log.Warn("cannot relay code to an agent", "agent", x.agent, "error", err)
			x.fail(http.StatusServiceUnavailable, errUnavailable)
		default:
			handle(x, found)
		}
	})
}

var errNoSuchCode = errors.New("the repository does not exist, or this agent may not read it")

func (r *routes) findCode(ctx context.Context, agent string, source protocol.Source) (found code, err error) {
	var served bool
	if found.target, served, err = r.bot.TargetOf(ctx, agent, source.Repo.With(0)); err != nil {
		return code{}, err
	}
	if !served {
		return code{}, errNoSuchCode
	}
	if source.Submodule == "" {
		found.remote, err = found.target.Remote(ctx)
		return found, err
	}
	sites := executor.SubmoduleSites(found.target.Repo.ModuleTokens, found.target.Repo.SubmoduleHosts)
	if found.remote, err = git.LocateSubmodule(source.Submodule, found.target.ForgeURL, sites); err != nil {
		return code{}, errNoSuchCode
	}
	if source.Anonymous {
		found.remote.Authorization = ""
	}
	return found, nil
}

// relayGit forwards a fetch to the forge. The agent never sees the forge's token, and cannot push.
func (r *routes) relayGit(x exchange, c code) {
	address := c.remote.URL + "/git-upload-pack"
	body := http.MaxBytesReader(x.ResponseWriter, x.Body, maxFetchRequestSize)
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
	// Unlike a client, the transport follows no redirect, which would leak the token.
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		c.target.Log.Warn("cannot relay code to an agent", "error", err)
		x.fail(http.StatusBadGateway, errUnavailable)
		return
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		// The body is not forwarded, since a forge may repeat the token in it.
		x.fail(response.StatusCode, fmt.Errorf("the Git host answered HTTP %d", response.StatusCode))
		return
	}
	x.ResponseWriter.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	x.ResponseWriter.Header().Set("Cache-Control", "no-store")
	_, _ = io.Copy(x.ResponseWriter, response.Body) // git notices an answer that is cut short.
}

var objectID = regexp.MustCompile(`^[0-9a-f]{64}$`)

// relayLFS sends an LFS object. The agent sees neither the object's download link nor the credential for that link.
func (r *routes) relayLFS(x exchange, c code) {
	size, err := strconv.ParseInt(x.PathValue("size"), 10, 63)
	if err != nil || size < 0 || !objectID.MatchString(x.PathValue("oid")) {
		x.fail(http.StatusNotFound, errors.New("the LFS object's ID or size is invalid"))
		return
	}
	out := &objectWriter{to: x.ResponseWriter, size: size}
	err = git.RelayLFS(x.Context(), r.transport, c.remote, x.PathValue("oid"), size, out)
	if err != nil && !out.begun {
		x.ResponseWriter.Header().Set(git.RelayFailureHeader, markdown.Line(err.Error()))
		x.fail(http.StatusBadGateway, err)
	}
}

// objectWriter sends an object's size with its first bytes, so that the agent notices a truncated object.
type objectWriter struct {
	to    http.ResponseWriter
	size  int64
	begun bool
}

func (w *objectWriter) Write(data []byte) (int, error) {
	if !w.begun {
		w.begun = true
		w.to.Header().Set("Content-Type", "application/octet-stream")
		w.to.Header().Set("Content-Length", strconv.FormatInt(w.size, 10))
		w.to.Header().Set("Cache-Control", "no-store")
	}
	return w.to.Write(data)
}
