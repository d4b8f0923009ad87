package httpstate_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

const resources = `
resource "terraform_data" "bare" {}
resource "terraform_data" "counted" {
  count = 1
  input = { cores = 2 }
}
resource "terraform_data" "vm" {
  for_each = toset(["web"])
  input    = "small"
}
`

func call(s *httpstate.Server, method, target, body string) int {
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, httptest.NewRequest(method, target, strings.NewReader(body)))
	return answer.Code
}

func TestTofuKeepsItsStateHere(t *testing.T) {
	states, dir, binary := httpstate.New(), t.TempDir(), testbed.Tool(t, "tofu")
	server := httptest.NewServer(states)
	defer server.Close()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(httpstate.Backend(server.URL, "prod/web")+resources),
		0o600); err != nil {
		t.Fatal(err)
	}
	tofu := func(wantSuccess bool, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		out, err := cmd.CombinedOutput()
		if (err == nil) != wantSuccess {
			t.Fatalf("tofu %v: %v\n%s", args, err, out)
		}
		return string(out)
	}

	tofu(true, "init")
	call(states, "LOCK", "/prod/web", `{"ID": "someone-else"}`)
	if out := tofu(false, "apply", "-auto-approve"); !strings.Contains(out, "someone-else") {
		t.Errorf("the refusal does not name the lock:\n%s", out)
	}
	tofu(true, "force-unlock", "-force", "someone-else")
	tofu(true, "apply", "-auto-approve")

	got, err := states.Inputs("prod/web")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"terraform_data.bare": "", "terraform_data.counted[0]": `{"cores":2}`, `terraform_data.vm["web"]`: "small",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("inputs (-want +got):\n%s", diff)
	}
	if states.Locked("prod/web") {
		t.Error("the apply left its lock behind")
	}
	if other := states.State("prod/dns"); other != nil {
		t.Errorf("another state holds %s", other)
	}
}

func TestOnlyTheHolderWritesAndUnlocks(t *testing.T) {
	states := httpstate.New()
	for _, step := range []struct {
		method, target, body string
		want                 int
	}{
		{"LOCK", "/a", `{}`, http.StatusBadRequest},
		{"LOCK", "/a", `{"ID": "1"}`, http.StatusOK},
		{"LOCK", "/a", `{"ID": "2"}`, http.StatusLocked},
		{"LOCK", "/b", `{"ID": "2"}`, http.StatusOK},
		{"POST", "/a", `{}`, http.StatusConflict},
		{"POST", "/a?ID=2", `{}`, http.StatusConflict},
		{"POST", "/a?ID=1", `{`, http.StatusBadRequest},
		{"GET", "/a", "", http.StatusNotFound},
		{"POST", "/a?ID=1", `{}`, http.StatusOK},
		{"UNLOCK", "/a", `{"ID": "2"}`, http.StatusConflict},
		{"UNLOCK", "/a", `{"ID": "1"}`, http.StatusOK},
		{"POST", "/a?ID=1", `{}`, http.StatusConflict},
		{"GET", "/a", "", http.StatusOK},
	} {
		if got := call(states, step.method, step.target, step.body); got != step.want {
			t.Fatalf("%s %s %s = %d, want %d", step.method, step.target, step.body, got, step.want)
		}
	}
}
