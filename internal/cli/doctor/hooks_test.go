package doctor

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
	"github.com/planwarden/planwarden/internal/testbed/mirror"
)

func TestHooksAreCheckedAndNeverRun(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	for command, want := range map[string]Status{
		"touch " + trace:                   OK,
		"echo $(touch " + trace + ")":      OK,
		"cd ansible && make":               OK,
		"if true; then :; fi":              OK,
		"./scripts/in-the-repository.sh":   OK,
		"greet () { :; }; greet":           OK,
		"name=value":                       OK,
		"no-such-program site.yml":         Failed,
		"COLOUR=0 exec no-such-program -v": Failed,
		"/no/such/program":                 Failed,
		"echo 'unclosed":                   Failed,
	} {
		if got := checkHook(t.Context(), config.Repo{}, config.Hook{Command: command}); got.Status != want {
			t.Errorf("%s: got %+v", command, got)
		}
	}
	if _, err := os.Stat(trace); err == nil {
		t.Error("a hook was run")
	}
	if got := checkHook(t.Context(), config.Repo{},
		config.Hook{Command: "git status", Env: map[string]string{"PATH": t.TempDir()}}); got.Status != Failed {
		t.Errorf("with a PATH of its own: got %+v", got)
	}
}

func TestAVariableThatApplyEnvChangesIsPointedOut(t *testing.T) {
	repo := config.Repo{
		Env:      map[string]string{"TF_VAR_token": "CANARY-read", "TF_VAR_same": "1"},
		ApplyEnv: map[string]string{"TF_VAR_same": "1", "PROXMOX_VE_API_TOKEN": "CANARY-write"},
	}
	if got := checkApplyVariables(repo); got != nil {
		t.Errorf("got %+v", got)
	}
	repo.ApplyEnv["TF_VAR_token"] = "CANARY-write"
	got := checkApplyVariables(repo)
	if len(got) != 1 || !strings.HasPrefix(got[0].Text, "changes TF_VAR_token, which") ||
		!strings.Contains(got[0].Remedy, "`ephemeral = true`") {
		t.Errorf("got %+v", got)
	}
}

func TestTheMirrorOfEnginesIsAskedForItsListsAlone(t *testing.T) {
	m := mirror.New(t)
	m.Publish("tofu", "1.9.1", nil)
	d := doctor{Options{
		Config: &config.Server{EngineDownloads: m.Settings(">= 1.8")}, Client: http.DefaultClient, Timeout: time.Minute,
	}}
	got := together(t.Context(), d.downloadChecks())
	terraform, terragrunt, tofu := got[0], got[1], got[2]
	if terraform.Status != Warning || terragrunt.Status != Skipped || !strings.Contains(tofu.Text, "newest is 1.9.1") {
		t.Errorf("got %+v", got)
	}
	if calls := m.Asked("/"); calls != 2 {
		t.Errorf("the mirror got %d calls", calls)
	}
}

func TestModuleTokensAreTried(t *testing.T) {
	server := gitlab.New(t)
	repo, good := "/"+server.NewRepo(t, nil).Path(), server.Token(testbed.Reader)
	d := doctor{Options{Client: http.DefaultClient}}
	for _, c := range []struct {
		path, token string
		want        Status
	}{
		{repo, good, OK}, {repo + ".git", good, OK}, {"/infra", good, Skipped}, {"", good, Skipped},
		{repo, "expired", Failed}, {"/infra", "expired", Failed}, {"", "expired", Failed},
	} {
		got := d.checkModuleToken(t.Context(), "module_tokens",
			config.ModuleToken{URL: server.URL() + c.path, User: "reader", Token: c.token})
		if got.Status != c.want || strings.Contains(got.Text, c.token) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
