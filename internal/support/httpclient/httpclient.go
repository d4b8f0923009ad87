// Package httpclient adjusts HTTP clients for calls that carry a credential.
package httpclient

import (
	"cmp"
	"net/http"
)

// WithoutRedirects returns a copy of client, or of the default one for nil, that returns a redirect
// as the response. Following it could send a credential elsewhere, or turn a POST into an empty GET.
func WithoutRedirects(client *http.Client) *http.Client {
	direct := *cmp.Or(client, http.DefaultClient)
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &direct
}
