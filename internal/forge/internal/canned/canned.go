// Package canned serves fixed responses to the adapters' tests. They cover what no test forge can produce: old
// versions, proxies and outages.
package canned

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

// Token is the token in a Server's options.
const Token = "s3cret-token"

// Answer is a response. Its zero Status is 200.
type Answer struct {
	Status int
	Header map[string]string
	Body   string
}

// Script maps a suffix of a call's path to its responses. They are sent in order, and the last one repeats. The
// longest matching suffix wins.
type Script map[string][]Answer

// JSON is a script's entry that always succeeds with body.
func JSON(body string) []Answer { return []Answer{{Body: body}} }

// Server plays a script, and answers 404 to anything else.
type Server struct {
	Options forge.Options

	mu     sync.Mutex
	script Script
	played map[string]int
	bodies []string
}

// Serve starts a server that lasts as long as the test.
func Serve(t testing.TB, script Script) *Server {
	s := &Server{script: script, played: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(s.answer))
	t.Cleanup(server.Close)
	s.Options = forge.Options{URL: server.URL, Token: Token}
	return s
}

// Bodies returns the body of each call so far.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bodies = append(s.bodies, string(body))
	answer := Answer{Status: http.StatusNotFound, Body: `{"message":"Not Found"}`}
	for start := range len(r.URL.Path) + 1 {
		ending := r.URL.Path[start:]
		if answers, scripted := s.script[ending]; scripted {
			answer = answers[min(s.played[ending], len(answers)-1)]
			s.played[ending]++
			break
		}
	}
	for name, value := range answer.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(max(answer.Status, http.StatusOK))
	_, _ = io.WriteString(w, answer.Body)
}

// Published returns a payload that another project has published. Those payloads are kept outside the repository, and
// the test is skipped if they are absent.
func Published(t testing.TB, name string) string {
	t.Helper()
	folder := testbed.Outside("payloads")
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the published payloads are absent")
	}
	payload, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(payload)
}
