package forgestate

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"time"
)

// Endpoint serves one state on loopback, for reading only. Unreviewed code gets
// its address and password in place of a token that can write.
type Endpoint struct {
	Address, Password string

	state  State
	server *http.Server
}

// ServeReadOnly starts an endpoint. The caller closes it.
func (s State) ServeReadOnly() (*Endpoint, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a loopback port for reading the state: %w", err)
	}
	// A large state may take long to read. The engine's own HTTP request sets the time limit.
	untimed := *cmp.Or(s.Client, http.DefaultClient)
	untimed.Timeout = 0
	s.Client = &untimed

	e := &Endpoint{Address: "http://" + listener.Addr().String() + "/state", Password: rand.Text(), state: s}
	e.server = &http.Server{Handler: http.HandlerFunc(e.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = e.server.Serve(listener) }() // It ends with Close.
	return e, nil
}

// Close stops the endpoint and closes its connections. It does nothing if e is nil.
func (e *Endpoint) Close() {
	if e != nil {
		_ = e.server.Close() // Nothing was written that could be lost.
	}
}

// serve answers with the state. It forwards nothing of the incoming call: no path, query, header or body.
func (e *Endpoint) serve(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	if subtle.ConstantTimeCompare([]byte(password), []byte(e.Password)) != 1 {
		http.Error(w, "wrong password", http.StatusUnauthorized)
		return
	}
	if r.Method != http.MethodGet {
		http.Error(w, "a plan may only read the state", http.StatusForbidden)
		return
	}
	got, err := e.state.call(r.Context(), http.MethodGet, e.state.Address(), nil)
	switch {
	case err != nil:
		http.Error(w, "the Git host cannot be reached", http.StatusBadGateway)
	case got.refused():
		http.Error(w, "the Git host refuses the token", http.StatusForbidden)
	case got.status == http.StatusOK:
		_, _ = w.Write(got.body) // The engine reports a broken answer.
	default:
		w.WriteHeader(got.status)
	}
}
