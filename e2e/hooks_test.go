package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestAPlaybookIsApprovedAndRunsBeforeTheApply(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "ansible-playbook")
	keys, node := t.TempDir(), newDiary(t)
	must(t, os.WriteFile(filepath.Join(keys, "key"), []byte("CANARY-node-key"), 0o600))
	playbook := func(task string) string {
		return "- hosts: localhost\n  gather_facts: false\n  vars: {ansible_python_interpreter: " +
			"'{{ ansible_playbook_python }}'}\n  vars_files: [../web/vars.yml]\n  tasks:\n    - " + task + "\n"
	}
	w := newWorld(t, setup{roots: []string{"web"}, approvals: 1, repo: fmt.Sprintf(`hooks:
  - name: bridge
    when: before_apply
    command: |
      sh ../scripts/to-yaml.sh >vars.yml
      ansible-playbook -c local -i localhost, ../ansible/bridge.yml
    reads: [ansible/**, scripts/to-yaml.sh]
    env: {NODE: %q}
    files: {~/.ssh/node: %q}`, node.url, filepath.Join(keys, "key")), files: testbed.Files{
		".planwarden.yaml":     "roots: [{path: web, hooks: [bridge]}]",
		"web/terraform.tfvars": `bridge = "vmbr7"`,
		"web/variables.tf":     `variable "bridge" {}`,
		"scripts/to-yaml.sh":   `sed 's/ = /: /' terraform.tfvars`,
		"ansible/bridge.yml":   playbook("debug: {}"),
	}})

	r := w.open(testbed.Files{
		"ansible/bridge.yml": playbook(`fail: {msg: "refused {{ lookup('file', '~/.ssh/node') }}"}`),
	})
	r.planned("1 changed hook", "`bridge`", "`ansible/bridge.yml`")
	r.status("apply", "pending")
	r.refused("/apply", "needs 1 approval")
	r.approve(testbed.Reviewer)
	wantNone(t, r.outcome(r.say(testbed.Operator, "/apply"), "failed", "The hook bridge failed", "refused "), "CANARY")
	eventually(t, "the hook's log to be redacted", func() bool {
		logs, _ := filepath.Glob(filepath.Join(w.service.dataDir(), "runs", "*", "hook-bridge.log"))
		return len(logs) == 1 && holds(contentOf(logs[0]), "refused") && !holds(contentOf(logs[0]), "CANARY")
	})

	r.push(testbed.Files{
		"ansible/bridge.yml": playbook(`command: "` + curl + `-d {{ bridge }}, {{ lookup('env', 'NODE') }}"`),
		"web/main.tf":        vm("web01", "small", "debian-12", node.script("printf web01")),
	})
	r.planned("1 to add, 1 changed hook")
	r.approve(testbed.Reviewer)
	r.applied("/apply", "a new plan shows no changes")
	w.wantLive("web", "web01=small")
	wantAll(t, node.text(), "vmbr7,web01")
}

func TestHooksOutliveTheServiceAndRunOnce(t *testing.T) {
	t.Parallel()
	diary, gate := newDiary(t), newLatch(t)
	w := newWorld(t, setup{roots: []string{"web"}, repo: fmt.Sprintf(`hooks:
  - {name: first, when: before_apply, command: "%s; %s"}
  - {name: last, when: after_apply, command: "%s"}`,
		diary.script("echo before"), gate.script(), diary.script("echo after"))})
	r := w.open(testbed.Files{".planwarden.yaml": "roots: [{path: web, hooks: [first, last]}]"})
	r.planned("2 changed hooks", "is **new**")
	command := r.say(testbed.Operator, "/apply")
	gate.reached()
	w.service.kill()
	gate.open()
	eventually(t, "the last hook", func() bool { return holds(diary.text(), "after") })
	w.service.start()
	r.outcome(command, "Applied")
	r.status("apply", "success")
	if got := diary.text(); got != "before\nafter\n" {
		t.Errorf("the hooks wrote %q", got)
	}
}

func TestAHookIsOwedUntilItHasRun(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	diary := newDiary(t)
	diary.shut.Store(true)
	w := newWorld(t, setup{
		roots: []string{"web"},
		files: testbed.Files{".planwarden.yaml": "roots: [{path: web, hooks: [last]}]", "play.yml": "1"},
		repo: fmt.Sprintf(`hooks: [{name: last, when: after_apply, reads: [play.yml], command: %q}]`,
			diary.script("echo ran")),
	})

	// The engine succeeds and the hook fails.
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "x")})
	r.planned()
	r.outcome(r.say(testbed.Operator, "/apply"), "The hook last failed")
	r.planned("**did not finish**")
	diary.shut.Store(false)
	r.applied("/apply")
	r.status("apply", "success")
	r.merge()

	// A change to the hook's files is merged before any plan.
	w.service.stop()
	r = w.open(testbed.Files{"play.yml": "2"})
	r.merge()
	w.service.start()
	r.say(testbed.Operator, "/help")
	r.planned("Its files **changed**: `play.yml`")
	r.applied("/apply")
	r.say(testbed.Operator, "/plan")
	r.status("apply", "success")
	r.refused("/apply", "nothing to apply")
	if got := diary.text(); got != "ran\nran\n" {
		t.Errorf("the hook wrote %q", got)
	}
}

func TestClosingDuringAPlanFreesTheCheckout(t *testing.T) {
	t.Parallel()
	begun := newLatch(t)
	w := newWorld(t, setup{
		roots: []string{"web"},
		repo:  fmt.Sprintf(`hooks: [{name: slow, when: before_plan, command: %q}]`, begun.script()),
	})
	r := w.open(testbed.Files{".planwarden.yaml": "roots: [{path: web, hooks: [slow]}]"})
	begun.reached()
	w.repo.Close(testbed.Author, r.number)
	eventually(t, "the checkout to be removed", func() bool {
		left, err := os.ReadDir(filepath.Join(w.service.dataDir(), "work"))
		return err == nil && len(left) == 0
	})
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
