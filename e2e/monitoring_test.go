package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestAFailedApplyShowsInMetricsAndLogs(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		setup{roots: []string{"prod/web"}, top: testbed.Documented(t, "docs/monitoring.md", "format: json")})
	r := w.open(testbed.Files{"prod/web/main.tf": vm("web01", "small", "debian-12", "exit 1")})
	r.planned("terraform_data.web01")
	// The failure taints web01, so the next apply replaces it.
	r.outcome(r.say(testbed.Operator, "/apply"), "The apply failed")
	r.planned("destroyed and created again")
	command := r.say(testbed.Operator, r.confirm())
	r.reply(command, "I-000001")

	var page string
	eventually(t, "the metrics to count the failure", func() bool {
		_, page = w.service.call(http.MethodGet, "/metrics", nil, nil)
		return holds(page, "\nplanwarden_open_tickets 1\n", "\nplanwarden_destructive_failures_total 1\n")
	})
	wantAll(t, page, "\nplanwarden_runs_total{phase=\"failed\"} 2\n", "\nplanwarden_held_roots 1\n",
		"\nplanwarden_running_applies 0\n", "\nplanwarden_store_up 1\n")
	wantNone(t, page, "{outcome=\"succeeded\"} 0\n", "{code=\"200\",forge=\"gitlab\"} 0\n",
		"_seconds{forge=\"gitlab\"} 0\n",
		w.repo.Path(), "prod/web", testbed.Operator, "CANARY")

	w.service.stop()
	named := false
	for text := range strings.Lines(w.service.log()) {
		var line struct {
			Forge, Repo  string
			Request, Run int64
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			t.Errorf("%v: %s", err, text)
		}
		if line.Run == command {
			named = true
			if line.Forge != onGitLab || line.Repo != w.repo.Path() || line.Request != r.number ||
				strings.Count(text, `"run":`) != 1 {
				t.Errorf("a line about a run must name its request, and the run once: %s", text)
			}
		}
	}
	if !named {
		t.Error("no line of the log names the run")
	}
}
