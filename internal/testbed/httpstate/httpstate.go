// Package httpstate keeps states in memory for the "http" backend of OpenTofu
// and Terraform, with locking. It asks for no password: serve it on loopback.
package httpstate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// Server is an http.Handler. The path of a call, without its first slash, names the state.
type Server struct {
	mu     sync.Mutex
	states map[string][]byte
	// locks holds the lock information that each holder sent. Other callers get it when they are refused.
	locks    map[string][]byte
	readOnly bool
}

// New returns a server without states.
func New() *Server {
	return &Server{states: map[string][]byte{}, locks: map[string][]byte{}}
}

// Backend returns the block that keeps a root's state under name, on the server at baseURL.
func Backend(baseURL, name string) string {
	address := strings.TrimSuffix(baseURL, "/") + (&url.URL{Path: "/" + name}).EscapedPath()
	return fmt.Sprintf(`terraform {
  backend "http" {
    address        = %[1]q
    lock_address   = %[1]q
    unlock_address = %[1]q
  }
}
`, address)
}

// State returns a state as it was last written, or nil.
func (s *Server) State(name string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.states[name])
}

// Locked reports whether someone holds a state's lock.
func (s *Server) Locked(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.locks[name] != nil
}

// Forget drops a state, as if it had never been written.
func (s *Server) Forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.states, name)
}

// SetReadOnly makes the server refuse to store states, as it does when a token has lost that right.
func (s *Server) SetReadOnly(readOnly bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readOnly = readOnly
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	status, reply := s.answer(r.Method, strings.TrimPrefix(r.URL.Path, "/"), r.URL.Query().Get("ID"), body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(reply)
}

// answer carries out a call. A writer names the lock that it holds in heldID.
func (s *Server) answer(method, name, heldID string, body []byte) (status int, reply []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lock := s.locks[name]
	switch method {
	case http.MethodGet:
		if s.states[name] == nil {
			return http.StatusNotFound, nil
		}
		return http.StatusOK, s.states[name]
	case http.MethodPost:
		if s.readOnly {
			return http.StatusForbidden, nil
		}
		if LockID(lock) != heldID {
			return http.StatusConflict, lock
		}
		if !json.Valid(body) {
			return http.StatusBadRequest, nil
		}
		s.states[name] = body
	case "LOCK":
		if LockID(body) == "" {
			return http.StatusBadRequest, nil
		}
		if lock != nil {
			return http.StatusLocked, lock
		}
		s.locks[name] = body
	case "UNLOCK":
		// Terraform's force-unlock sends no body.
		if lock != nil && len(body) > 0 && LockID(body) != LockID(lock) {
			return http.StatusConflict, lock
		}
		delete(s.locks, name)
	default:
		return http.StatusMethodNotAllowed, nil
	}
	return http.StatusOK, nil
}

// LockID returns the ID in a lock's JSON description, or "".
func LockID(description []byte) string {
	var lock struct{ ID string }
	if json.Unmarshal(description, &lock) != nil {
		return ""
	}
	return lock.ID
}
