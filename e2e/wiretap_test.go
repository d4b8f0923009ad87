package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// wiretap is a proxy that notes each call to one server.
type wiretap struct {
	url   string
	mu    sync.Mutex
	calls []tapped
}

type tapped struct {
	line, body   string
	began, ended time.Time
}

func newWiretap(t testing.TB, target string) *wiretap {
	to, err := url.Parse(target)
	must(t, err)
	tap, proxy := &wiretap{}, httputil.NewSingleHostReverseProxy(to)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
		tap.mu.Lock()
		defer tap.mu.Unlock()
		tap.calls = append(tap.calls,
			tapped{line: r.Method + " " + r.URL.Path, body: string(body), began: began, ended: time.Now()})
	}))
	t.Cleanup(server.Close)
	tap.url = server.URL
	return tap
}

// since lists the calls that began after a time and whose line and body hold all the words.
func (tap *wiretap) since(at time.Time, words ...string) []tapped {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tap.calls),
		func(c tapped) bool { return c.began.Before(at) || !holds(c.line+"\n"+c.body, words...) })
}

// first waits for such a call.
func (tap *wiretap) first(t testing.TB, at time.Time, words ...string) tapped {
	t.Helper()
	eventually(t, "a call with "+strings.Join(words, ", "), func() bool { return len(tap.since(at, words...)) > 0 })
	return tap.since(at, words...)[0]
}

// quiet waits until there has been no call for a while.
func (tap *wiretap) quiet(t testing.TB, while time.Duration) {
	t.Helper()
	time.Sleep(while)
	eventually(t, "the calls to end", func() bool { return len(tap.since(time.Now().Add(-while))) == 0 })
}

// tappedWorld is newWorld with wiretaps on the service's calls to the forge, and on its deliveries.
func tappedWorld(t testing.TB, s setup) (w *world, calls, deliveries *wiretap) {
	w = quietWorld(t, s)
	calls, deliveries = newWiretap(t, w.forge.URL()), newWiretap(t, w.service.url(""))
	w.service.configure(strings.Replace(w.config(), w.forge.URL(), calls.url, 1))
	w.repo.SetWebhook(deliveries.url+"/webhooks/"+w.forge.Kind(), webhookSecret)
	w.service.start()
	return w, calls, deliveries
}

func (call tapped) took() time.Duration { return call.ended.Sub(call.began) }
