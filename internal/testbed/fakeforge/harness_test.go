package fakeforge_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/github"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

const secret = "webhook-secret"

type object = map[string]any

// scene is a repository with request 1 open, by the author, from the branch "change".
type scene struct {
	testbed.Repo
	t     *testing.T
	forge testbed.Forge
	head  string
}

func newScene(t *testing.T, forge testbed.Forge) scene {
	t.Helper()
	s := scene{t: t, forge: forge}
	s.Repo = forge.NewRepo(refuser{t}, testbed.Files{"main.tf": "first\n", "old.tf": "old\n"})
	s.head = s.Push(testbed.Author, "change", testbed.Files{"main.tf": "second\n"})
	equal(t, "the first number", s.Open(testbed.Author, "change", "main", "Grow web01"), 1)
	return s
}

func onFakes(t *testing.T, test func(*testing.T, scene)) {
	t.Parallel()
	for _, forge := range []testbed.Forge{gitlab.New(t), github.New(t)} {
		t.Run(forge.Kind(), func(t *testing.T) { test(t, newScene(t, forge)) })
	}
}

// refuser turns a forge's refusal into a panic, for refused to catch.
type refuser struct{ *testing.T }

type refusal string

func (refuser) Fatalf(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

func (s scene) refused(what string, action func()) {
	s.t.Helper()
	defer func() {
		if caught := recover(); caught == nil {
			s.t.Errorf("the forge allowed %s", what)
		} else if _, ok := caught.(refusal); !ok {
			panic(caught)
		}
	}()
	action()
}

// pick returns the value for the scene's fake.
func pick[T any](s scene, onGitLab, onGitHub T) T {
	if s.forge.Kind() == "gitlab" {
		return onGitLab
	}
	return onGitHub
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// call calls a fake's API. A path without a first slash lies below the repository's.
func (s scene) call(user, method, path string, body object) answer {
	s.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = pick(s, "/projects/"+url.PathEscape(s.Path()), "/repos/"+s.Path()) + "/" + path
	}
	encoded, err := json.Marshal(body)
	check(s.t, err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.forge.URL()+pick(s, "/api/v4", "/api/v3")+path,
		bytes.NewReader(encoded))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.forge.Token(user))
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	check(s.t, err)
	return answer{response.StatusCode, response.Header, reply}
}

// get reads a path as the bot.
func get[T any](s scene, path string) (value T) {
	s.t.Helper()
	reply := s.call(testbed.Bot, http.MethodGet, path, nil)
	if reply.status != http.StatusOK {
		s.t.Fatalf("GET %s: %d %s", path, reply.status, reply.body)
	}
	check(s.t, json.Unmarshal(reply.body, &value))
	return value
}

func (s scene) commentsPath() string { return pick(s, "merge_requests/1/notes", "issues/1/comments") }

// git runs git in dir with the user's token.
func (s scene) git(user, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), "git",
		append([]string{"-c", "user.name=" + user, "-c", "user.email=" + user + "@example.test"}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=http.extraHeader",
		"GIT_CONFIG_VALUE_0=Authorization: Basic " +
			base64.StdEncoding.EncodeToString([]byte(user+":"+s.forge.Token(user))),
	}
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func (s scene) mustGit(user, dir string, args ...string) string {
	s.t.Helper()
	out, err := s.git(user, dir, args...)
	if err != nil {
		s.t.Fatalf("git %v: %v", args, err)
	}
	return out
}

func (s scene) remote() string { return s.forge.URL() + "/" + s.Path() + ".git" }

func (s scene) clone() string {
	s.t.Helper()
	dir := s.t.TempDir()
	s.mustGit(testbed.Bot, dir, "clone", s.remote(), ".")
	return dir
}

type delivery struct {
	header http.Header
	body   string
}

// listen sets a webhook whose receiver answers with status.
func (s scene) listen(status int) <-chan delivery {
	deliveries := make(chan delivery, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deliveries <- delivery{r.Header, string(body)}
		w.WriteHeader(status)
	}))
	s.t.Cleanup(receiver.Close)
	s.SetWebhook(receiver.URL, secret)
	return deliveries
}

// await returns the next delivery that holds text.
func await(t *testing.T, deliveries <-chan delivery, text string) delivery {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case d := <-deliveries:
			if strings.Contains(d.body, text) {
				return d
			}
		case <-timeout:
			t.Fatalf("no delivery held %q", text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
