package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// limitWait is the pause after a rate limit that does not say when it ends.
	limitWait = time.Minute
	// maxReason keeps a proxy's error page out of logs and comments.
	maxReason = 400
)

// minted matches a GitHub App's JWTs and installation tokens, which have no fixed length.
var minted = regexp.MustCompile(`ghs_[\w.-]+|eyJ[\w-]+\.[\w-]+\.[\w-]+`)

func (s *Site) redact(text string) string {
	if s.Token != "" {
		text = strings.ReplaceAll(text, s.Token, "[token]")
	}
	return minted.ReplaceAllString(text, "[token]")
}

// callError is a failed call. Its text is free of the token.
type callError struct {
	text   string
	status int
	cause  error
}

func (e *callError) Error() string { return e.text }
func (e *callError) Unwrap() error { return e.cause }

// Status returns the HTTP status behind an error from Explain, or 0.
func Status(err error) int {
	if call, ok := errors.AsType[*callError](err); ok {
		return call.status
	}
	return 0
}

// Unavailable reports whether an endpoint is missing or closed to the token,
// as opposed to failing for now.
func Unavailable(err error) bool {
	status := Status(err)
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed ||
		status == http.StatusNotImplemented || status == http.StatusForbidden && retry.Wait(err) == 0
}

// Refused reports whether the forge rejected the token, as opposed to applying a rate limit.
func Refused(err error) bool {
	return Status(err) == http.StatusUnauthorized || Status(err) == http.StatusForbidden && retry.Wait(err) == 0
}

// NeedsAdmin explains why a call about webhooks was denied, which forges also report as a 404. Other errors pass
// unchanged.
func NeedsAdmin(err error, repo, needs string) error {
	if !Unavailable(err) {
		return err
	}
	return retry.Final(fmt.Errorf("%w in %s (HTTP %d): it needs %s", forge.ErrNotAdmin, repo, Status(err), needs))
}

// HiddenGroup returns the error for a group whose members the token cannot read.
func HiddenGroup(group, remedy string) error {
	const text = "the group %s is %w, or hidden from the token: check its name, and %s"
	return retry.Final(fmt.Errorf(text, group, forge.ErrNotFound, remedy))
}

// Explain turns a client library's error into one that names the action and
// the remedy, and carries the advice of package retry. The response is nil when
// none came. A nil err stays nil.
func (s *Site) Explain(action string, response *http.Response, err error) error {
	if err == nil {
		return nil
	}
	reason := markdown.Cut(markdown.Line(s.redact(err.Error())), maxReason)
	if response == nil {
		return &callError{text: action + ": " + reason, cause: err}
	}
	status := response.StatusCode
	call := &callError{text: fmt.Sprintf("%s: HTTP %d: %s", action, status, reason), status: status, cause: err}
	if wait, limited := rateLimit(response, reason); limited {
		wait = cmp.Or(wait, limitWait)
		call.text += fmt.Sprintf("; the Git host's rate limit requires a pause of %s", wait.Round(time.Second))
		return retry.After(wait, call)
	}
	switch status {
	case http.StatusNotFound:
		call.text = action + ": not found, or hidden from the token"
		call.cause = forge.ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		call.text += "; check that the token is valid and has these rights: " + s.rights
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return retry.Final(call)
	case http.StatusOK:
		call.text += "; if this continues, check the forge's url and kind"
	default:
		return retry.After(retry.HeaderWait(response.Header), call)
	}
	return call
}

// rateLimit reports whether a response is a rate limit error, and how long the limit lasts, or 0 if it does not say.
// GitHub sends rate limit errors with 403 as well as 429.
func rateLimit(response *http.Response, reason string) (time.Duration, bool) {
	header := response.Header
	asked := retry.HeaderWait(header)
	remaining := limitHeader(header, "Remaining")
	hinted := asked > 0 || remaining == "0" || strings.Contains(strings.ToLower(reason), "rate limit")
	if response.StatusCode != http.StatusTooManyRequests && (response.StatusCode != http.StatusForbidden || !hinted) {
		return 0, false
	}
	if asked > 0 {
		return asked, true
	}
	// If calls remain, the reset time belongs to a different limit than the one that was hit.
	reset, err := strconv.ParseInt(limitHeader(header, "Reset"), 10, 64)
	if err != nil || (remaining != "" && remaining != "0") {
		return 0, true
	}
	return max(time.Until(time.Unix(reset, 0)), time.Second), true
}
