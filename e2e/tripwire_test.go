package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// tripwire stands between planwarden and both the cluster and the state's backend.
// Once it is armed, it holds each call that changes something until the test has dealt with it.
type tripwire struct {
	clusterURL string
	// backend is the block that keeps the lab's state behind the wire.
	backend string
	armed   atomic.Bool
	writes  chan write
}

// write is a call that waits at the wire. Its caller gets no answer until it is passed or dropped.
type write struct {
	// name is such as "POST /api2/json/nodes/pve01/qemu".
	name string
	// deliver carries the call out, and answer lets the caller go on. Without deliver, the caller gets an error.
	deliver, answer func()
}

func newTripwire(l *lab) *tripwire {
	w := &tripwire{writes: make(chan write)}
	target, err := url.Parse(l.pve.URL())
	must(l.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	cluster := httptest.NewTLSServer(w.before(l, proxy))
	// httptest gives every server the same certificate, so this client trusts the cluster's.
	proxy.Transport = cluster.Client().Transport
	l.t.Cleanup(cluster.Close)
	w.clusterURL = cluster.URL
	w.backend = httpstate.Backend(serveScripts(l.t, w.before(l, l.states)), labRoot)
	return w
}

func (w *tripwire) before(l *lab, next http.Handler) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		if !w.armed.Load() || r.Method != http.MethodPost && r.Method != http.MethodPut {
			next.ServeHTTP(out, r)
			return
		}
		// The call must outlast its caller.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		call := r.Clone(l.t.Context())
		call.Body = io.NopCloser(bytes.NewReader(body))
		result := httptest.NewRecorder()
		result.Code = http.StatusBadGateway
		answered := make(chan struct{})
		held := write{
			name:    r.Method + " " + r.URL.Path,
			deliver: func() { next.ServeHTTP(result, call) },
			answer:  func() { close(answered) },
		}
		select {
		case w.writes <- held:
		case <-call.Context().Done():
		}
		select {
		case <-answered:
		case <-call.Context().Done():
		}
		out.WriteHeader(result.Code)
		_, _ = out.Write(result.Body.Bytes())
	}
}

// next waits for a write.
func (w *tripwire) next(t *testing.T) (held write) {
	t.Helper()
	select {
	case held = <-w.writes:
	case <-time.After(deadline):
		t.Fatal("waited in vain for a write")
	}
	return held
}
