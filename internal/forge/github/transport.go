package github

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"sync"
)

// credential gives the token for a call.
type credential interface {
	token(ctx context.Context) (string, error)
	// refused says that GitHub no longer takes the token.
	refused()
}

type fixedToken string

func (t fixedToken) token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) refused()                                {}

// bearer is a transport that signs in.
type bearer struct {
	credential
	next http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := b.token(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := b.next.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		b.refused()
	}
	return response, err
}

// polled matches the paths that a sweep reads again and again.
var polled = regexp.MustCompile(
	`/(pulls|user/repos|app/installations|installation/repositories|git/(ref|matching-refs)/.+)$`)

// revalidator is a transport that keeps the answers which a sweep reads, and asks
// whether they have changed. GitHub does not count a "no" against the hourly limit.
type revalidator struct {
	next http.RoundTripper
	// pages holds a keptPage for each address.
	pages sync.Map
}

type keptPage struct {
	tag, link string
	body      []byte
}

func (v *revalidator) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || !polled.MatchString(request.URL.Path) {
		return v.next.RoundTrip(request)
	}
	stored, _ := v.pages.Load(request.URL.String())
	page, kept := stored.(keptPage)
	if kept {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", page.tag)
	}
	response, err := v.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusNotModified && kept:
		response.StatusCode = http.StatusOK
		response.Header.Set("Link", page.link)
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		page = keptPage{tag: response.Header.Get("ETag"), link: response.Header.Get("Link")}
		if page.body, err = io.ReadAll(response.Body); err != nil {
			return nil, errors.Join(err, response.Body.Close())
		}
		v.pages.Store(request.URL.String(), page)
	default:
		return response, nil
	}
	_ = response.Body.Close() // Nothing more is read from it.
	response.Body = io.NopCloser(bytes.NewReader(page.body))
	return response, nil
}
