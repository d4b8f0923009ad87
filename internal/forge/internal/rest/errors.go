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

// minted matches the tokens that a GitHub App signs or is given, which have no fixed length.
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
	return status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented ||
		status == http.StatusForbidden && retry.Wait(err) == 0
}

// Refused reports whether the forge turned the token away, as opposed to asking for a pause.
func Refused(err error) bool {
	return Status(err) == http.StatusUnauthorized || Status(err) == http.StatusForbidden && retry.Wait(err) == 0
}

// NeedsAdmin explains why a call about webhooks was denied, which forges also
// do by hiding them. Other errors pass unchanged.
func NeedsAdmin(err error, repo, needs string) error {
	if !Unavailable(err) {
		return err
	}
	return retry.Final(fmt.Errorf("%w in %s (HTTP %d): that takes %s", forge.ErrNotAdmin, repo, Status(err), needs))
}

// HiddenGroup is the error for a group whose members the token cannot learn.
func HiddenGroup(group, remedy string) error {
	return retry.Final(fmt.Errorf("the group %s is %w, or hidden from the token: check its name, and %s", group, forge.ErrNotFound, remedy))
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
		call.text += fmt.Sprintf("; the forge's rate limit asks for a pause of %s", wait.Round(time.Second))
		return retry.After(wait, call)
	}
	switch status {
	case http.StatusNotFound:
		call.text, call.cause = action+": not found, or hidden from the token", forge.ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		call.text += "; check that the token is valid and has its rights: " + s.rights
	case http.StatusBadRequest, http.StatusGone, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return retry.Final(call)
	case http.StatusOK:
		call.text += "; if this lasts, check the forge's url and kind"
	default:
		return retry.After(retry.HeaderWait(response.Header), call)
	}
	return call
}

// rateLimit reports whether a response is a rate limit's, and how long it
// lasts, or 0 if it does not say. GitHub answers those with 403 as well as 429.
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
	// With calls to spare, the reset is that of another limit than the one we met.
	reset, err := strconv.ParseInt(limitHeader(header, "Reset"), 10, 64)
	if err != nil || (remaining != "" && remaining != "0") {
		return 0, true
	}
	return max(time.Until(time.Unix(reset, 0)), time.Second), true
}
