package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
	"github.com/planwarden/planwarden/internal/web/api"
)

// checkDrift runs `planwarden drift`, and fails unless it exits with a code and prints all the words.
func (w *world) checkDrift(args string, code int, words ...string) string {
	w.t.Helper()
	cmd := planwarden(w.t, append([]string{"drift", "--config", filepath.Join(w.service.dir, "planwarden.yaml")},
		strings.Fields(args)...)...)
	var log strings.Builder
	cmd.Stderr = &log
	out, _ := cmd.Output()
	if got := cmd.ProcessState.ExitCode(); got != code {
		w.t.Fatalf("drift %s ended with %d, want %d:\n%s%s", args, got, code, out, &log)
	}
	wantAll(w.t, string(out)+log.String(), words...)
	return string(out)
}

// driftMessages counts a message once, though a stop in mid-delivery has it sent again.
func (w *world) driftMessages() int {
	bodies := map[string]bool{}
	for _, m := range w.chat.Messages() {
		if m.Event == "drift" {
			bodies[string(m.Body)] = true
		}
	}
	return len(bodies)
}

// driftIssue fails unless there is one issue, open or closed as wanted, and chat has had so many messages on drift.
func (w *world) driftIssue(closed bool, messages int, words ...string) testbed.Issue {
	w.t.Helper()
	issues, told := w.repo.Issues(), w.driftMessages()
	if len(issues) != 1 || issues[0].Closed != closed || told != messages {
		w.t.Fatalf("want one issue with closed = %t and %d messages, got %d messages and %+v",
			closed, messages, told, issues)
	}
	wantAll(w.t, issues[0].Title+"\n"+issues[0].Body, words...)
	return issues[0]
}

func TestDriftHasOneIssueFromStartToEnd(t *testing.T) {
	t.Parallel()
	const secret = "CANARY-drift-secret"
	gui := newOutside(t, "2048")
	w := newWorld(t, setup{roots: []string{"web"}, repo: "env: {TF_VAR_password: " + secret + "}", files: testbed.Files{
		".planwarden.yaml": "rules: {disposable: [terraform_data.file], unstable: [terraform_data.stamp.input]}\n",
	}})
	forge := w.repo.(*gitlab.Repo)
	w.deploy(testbed.Files{"web/main.tf": gui.hcl() + vmFromOutside("web01", "input") + `variable "password" {}
resource "terraform_data" "file" { triggers_replace = timestamp() }
resource "terraform_data" "stamp" { input = timestamp() }
`})
	eventually(t, "the merge to end the hold", func() bool { return holds(w.checkDrift("", 0), "1 clean") })
	if issues := w.repo.Issues(); len(issues) > 0 {
		t.Fatalf("an issue without drift: %+v", issues)
	}
	w.checkDrift("other/repo", 1, "no served repository matches")

	gui.set("4096 " + secret + "\n/close\n@all")
	forge.LoseNextReply(http.MethodPost, "/issues")
	w.checkDrift(w.repo.Path(), 2, "web: drifted: 1 to change", "update terraform_data.web01", "/issues/1")
	issue := w.driftIssue(false, 1, "Drift in 1 root", "terraform_data.web01", "4096", "To adopt", "To undo")
	wantNone(t, issue.Body, secret, "terraform_data.file", "terraform_data.stamp")

	// The same drift is no news, even to an issue that someone has closed.
	w.repo.CloseIssue(testbed.Operator, issue.Number)
	calls := len(forge.Calls())
	w.checkDrift("", 2)
	wantNone(t, strings.Join(forge.Calls()[calls:], "\n"), "/issues")
	gui.set("8192")
	w.checkDrift("", 2)
	w.driftIssue(false, 2, "8192")

	// A root that is applied to while it is planned, or is held, settles nothing.
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "2048", "x")})
	confirm := r.confirm()
	resume, reads, printed := gui.hold(t), gui.reads.Load(), make(chan []byte, 1)
	check := planwarden(t, "drift", "--config", filepath.Join(w.service.dir, "planwarden.yaml"))
	go func() {
		out, _ := check.Output()
		printed <- out
	}()
	eventually(t, "the check to be planning", func() bool { return gui.reads.Load() > reads })
	r.applied(confirm)
	resume()
	wantAll(t, string(<-printed), "web: left out: it is held by "+w.repo.Path())
	w.checkDrift("", 0, "1 left out")
	w.driftIssue(false, 2, "8192")

	r.merge()
	eventually(t, "the merge to end the hold", func() bool { return holds(w.checkDrift("", 0), "1 clean") })
	w.driftIssue(true, 3, "No drift")
	w.heard("No drift")
	if actions := forge.QuickActions(); len(actions) > 0 {
		t.Errorf("GitLab ran %q", actions)
	}
}

func TestDriftWithoutAService(t *testing.T) {
	t.Parallel()
	w := quietWorld(t, setup{forge: onGitHub, roots: []string{"web"}, files: testbed.Files{
		"web/main.tf":    vm("web01", "1", "x"),
		"laptop/main.tf": "terraform {\n  backend \"local\" {}\n}\n" + vm("mine", "1", "x"),
	}})
	// A replica that does not answer may still be at work in data_dir.
	checkout := filepath.Join(w.service.dataDir(), "work", "in-use")
	must(t, os.MkdirAll(checkout, 0o700))

	var found []api.Drift
	must(t, json.Unmarshal([]byte(w.checkDrift("infra/* --format json", 2)), &found))
	if d := found[0]; len(found) != 1 || len(d.Roots) != 1 || d.Roots[0].Counts.Create != 1 || len(d.LeftOut) != 1 ||
		d.LeftOut[0].Path != "laptop" || d.IssueURL == "" {
		t.Fatalf("got %+v", found)
	}
	wantNone(t, w.driftIssue(false, 1, "terraform_data.web01").Body, "laptop")
	w.wantLive("web")
	left, err := filepath.Glob(filepath.Join(w.service.dataDir(), "*", "*"))
	if must(t, err); !slices.Equal(left, []string{checkout}) {
		t.Errorf("data_dir holds %q", left)
	}

	w.repo.Push(testbed.Operator, "main",
		testbed.Files{"web/main.tf": "locals { a = var.absent }\n", "laptop/main.tf": testbed.Deleted})
	w.checkDrift("", 1, "web: unchecked: Reference to undeclared input variable")
	w.driftIssue(false, 1, "could not be checked", "last known drift", "terraform_data.web01")

	// Another store finds the issue all the same.
	w.repo.Push(testbed.Operator, "main", testbed.Files{"web/main.tf": testbed.Deleted})
	w.redis = nil
	w.service.configure(w.config())
	w.checkDrift("", 0, "1 clean")
	w.driftIssue(true, 1)
}

func TestAMissedDriftCheckIsMadeUpAndDeliveredFromTheStore(t *testing.T) {
	t.Parallel()
	gui := newOutside(t, "2048")
	w := newWorld(t,
		setup{embedded: true, roots: []string{"web"}, top: `drift: {schedule: "@every 2s"}`, files: testbed.Files{
			"web/main.tf": gui.hcl() + vmFromOutside("web01", "input"),
		}})
	forge := w.repo.(*gitlab.Repo)
	w.heard("Drift in 1 root")
	w.driftIssue(false, 1, "2048")

	// The forge goes down under a check, and the service after it.
	resume, reads := gui.hold(t), gui.reads.Load()
	gui.set("4096")
	eventually(t, "a check to be planning", func() bool { return gui.reads.Load() > reads })
	forge.SetDown(true)
	resume()
	eventually(t, "chat to hear of the change", func() bool { return w.driftMessages() == 2 })
	w.service.stop()

	resume, reads = gui.hold(t), gui.reads.Load()
	forge.SetDown(false)
	w.service.start()
	eventually(t, "the issue to be written while no plan can end",
		func() bool { return holds(fmt.Sprint(w.repo.Issues()), "4096") })
	eventually(t, "the missed check", func() bool { return gui.reads.Load() > reads })
	resume()
	w.driftIssue(false, 2)
	w.wantLive("web")
}
