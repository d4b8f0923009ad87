// Package httpclient adjusts HTTP clients for calls that carry a credential.
package httpclient

import (
	"cmp"
	"net/http"
)

// WithoutRedirects returns a copy of client that does not follow redirects. A nil client means http.DefaultClient.
// Following a redirect could send a credential to another host, or turn a POST into an empty GET.
func WithoutRedirects(client *http.Client) *http.Client {
	direct := *cmp.Or(client, http.DefaultClient)
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &direct
}
