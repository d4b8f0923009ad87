// Package webhooks authenticates webhook requests, and wakes the merge request or repository that each one names.
package webhooks

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/planwarden/planwarden/internal/forge"
)

const (
	// maxBody is the most that GitLab and GitHub ever send.
	maxBody = 25 << 20
	// wakeTimeout leaves time to answer within the five seconds that Gitea waits.
	wakeTimeout = 3 * time.Second
)

// In its default mode gin prints to stdout as soon as a router is made, which
// is before Routes is called.
func init() { gin.SetMode(gin.ReleaseMode) }

// Receiver reads one forge's webhook requests.
type Receiver = forge.Receiver

// Wake stores a hint, which says what may have changed on a forge. Storing a hint twice must be harmless.
type Wake = func(ctx context.Context, forgeName string, hint forge.Hint) error

// Routes adds POST /webhooks/:name for the forges, which are keyed by name. A relevant webhook request gets a 2xx
// answer only after wake has returned nil, so wake must have stored the hint by then.
func Routes(r gin.IRouter, forges map[string]Receiver, wake Wake, log *slog.Logger) {
	h := handler{forges: forges, wake: wake, backlog: &backlog{wake: wake, log: log}, log: log}
	r.POST("/webhooks/:name", func(c *gin.Context) {
		status, line := h.receive(c.Writer, c.Request, c.Param("name"))
		c.String(status, "%s\n", line)
	})
}

type handler struct {
	forges  map[string]Receiver
	wake    Wake
	backlog *backlog
	log     *slog.Logger
}

// receive handles a webhook request and returns the answer, which users read in the forge's webhook log. Anyone can
// send a request, so the answer never quotes the request or an error.
func (h handler) receive(w http.ResponseWriter, r *http.Request, name string) (status int, line string) {
	receiver, ok := h.forges[name]
	if !ok {
		return http.StatusNotFound,
			"No forge has this name. End the webhook's URL with a name under `forges` in planwarden's configuration."
	}
	log := h.log.With("forge", name, "from", r.RemoteAddr)

	body, err := readBody(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		log.Warn("refused a webhook request over 25 MB")
		return http.StatusRequestEntityTooLarge,
			"The body is over 25 MB: send a smaller one, or wait for the next poll to find the change."
	} else if err != nil {
		log.Warn("could not read a webhook request", "error", err)
		return http.StatusBadRequest, "The body is incomplete: send the webhook request again."
	}

	hint, err := receiver.Receive(r.Header, body)
	if err != nil {
		log.Warn("refused a webhook request", "error", err)
		return http.StatusUnauthorized, "The signature or token is wrong. " +
			"Set the webhook's secret to this forge's `webhook_secret`, which must not be empty."
	}
	if hint.Repo == "" {
		return http.StatusOK, "Ignored: planwarden uses only merge requests, their comments and reviews, " +
			"and pushes to branches. You do not need to change anything."
	}

	// No forge retries a webhook request, so it is stored even if the sender hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), wakeTimeout)
	defer cancel()
	if err := h.wake(ctx, name, hint); err != nil {
		log.Error("could not store a webhook request", "repo", hint.Repo, "request", hint.Number, "error", err)
		h.backlog.add(name, hint)
		return http.StatusServiceUnavailable, "The event could not be stored: /readyz and planwarden's log say why. " +
			"It will be handled when the store is back, at the latest by the next poll."
	}
	return http.StatusOK, "Accepted."
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody {
		return nil, &http.MaxBytesError{Limit: maxBody}
	}
	return io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
}
