package github

import (
	"context"
	"net/http"
)

// credential gives the token for a call.
type credential interface {
	token(ctx context.Context) (string, error)
	// refused is called when GitHub no longer accepts the token.
	refused()
}

type fixedToken string

func (t fixedToken) token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) refused()                                {}

// bearer is a transport that adds the Authorization header.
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
