package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync/atomic"
	"testing"
)

// newBalancer returns a reverse proxy that gives each request to the next replica, even one that is down.
func newBalancer(t testing.TB, replicas ...*service) *httputil.ReverseProxy {
	var requests atomic.Int64
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	t.Cleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = replicas[int(requests.Add(1))%len(replicas)].address
		},
	}
}
