package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// waitLimit limits every wait for Gitea. It is long because tests share a busy machine.
const waitLimit = 90 * time.Second

var client = &http.Client{Timeout: waitLimit}

// object is a JSON request body.
type object map[string]any

// refusal is an answer other than 2xx.
type refusal struct {
	call   string
	status int
	body   string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s: %d %s", r.call, r.status, r.body) }

// call calls the API as user and decodes the answer into reply, unless that is nil.
func (s *Server) call(user, method, path string, body object, reply any) error {
	request, err := s.newRequest(method, path, body)
	if err != nil {
		return err
	}
	token, ok := s.tokens[user]
	if !ok {
		return fmt.Errorf("there is no account %q", user)
	}
	request.Header.Set("Authorization", "token "+token)
	return send(request, reply)
}

func (s *Server) newRequest(method, path string, body object) (*http.Request, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(context.Background(), method, s.URL()+"/api/v1"+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

func send(request *http.Request, reply any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return &refusal{request.Method + " " + request.URL.Path, response.StatusCode, string(bytes.TrimSpace(body))}
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(body, reply)
}

// poll calls done until it returns true. It returns false if waitLimit passes first.
func poll(done func() bool) bool {
	for deadline := time.Now().Add(waitLimit); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
