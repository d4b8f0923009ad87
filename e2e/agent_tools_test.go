package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// doctor runs `planwarden doctor --agent` in the agent's folder, with further variables.
func (a *agent) doctor(t *testing.T, env []string, code int, words ...string) string {
	t.Helper()
	cmd := planwarden(t, "doctor", "--agent")
	cmd.Dir = a.dir
	cmd.Env = append(cmd.Environ(), env...)
	return exits(t, cmd, code, words...)
}

func TestDoctorChecksAnAgentFromItsHost(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	node := proxmox.New(t, "9.0.3")
	tokens := node.DocumentedTokens(t, proxmox.EngineRoles, proxmox.BPGRoles)
	const checks = `checks: [{name: shape, command: 'grep -q resource_changes "$PLANWARDEN_PLAN"'}]`
	w, running := servedWorld(t, setup{embedded: true, repo: checks}, fmt.Sprintf(
		"ca_file: %s\nenv: {PROXMOX_VE_ENDPOINT: %q, PROXMOX_VE_API_TOKEN: %q}\napply_env: {PROXMOX_VE_API_TOKEN: %q}",
		node.CAFile(), node.URL(), tokens["plan"], tokens["apply"]))
	running.doctor(t, nil, 0, "0 failed", "ok    git", "OpenTofu v", "sandbox", "no proxy is used for the server",
		"accepts the token for the agent acme", "gives the agent "+w.repo.Path(), "!plan has the privileges",
		"ok    check shape")
	if running.connections() != 1 {
		t.Errorf("doctor has disturbed the agent:\n%s", running.log())
	}

	server := w.service.url("")
	other := agentOf(t, "acme", server, "repos: [{match: other/**}]")
	other.doctor(t, nil, 0, "no entry in the agent's file seems to match")
	other.configure(fmt.Sprintf("server: %s\ntoken: %s\n%s", server, agentToken, w.entry("")))
	other.doctor(t, nil, 1, "the same secret_key")
	if _, err := os.Stat(filepath.Join(other.dir, "data")); err == nil {
		t.Error("doctor has made data_dir")
	}
	agentOf(t, "stranger", server, w.entry("")).doctor(t, nil, 1, "no agent has this token", "planwarden status")
	agentOf(t, "acme", server+"/elsewhere", w.entry("")).doctor(t, nil, 1, "public_url")

	out := newWayOut(t, w.service)
	proxied := []string{"HTTPS_PROXY=" + out.proxyURL, "NO_PROXY=", "no_proxy="}
	far := agentOf(t, "acme", "https://"+publicName, w.entry(""))
	far.doctor(t, proxied, 1, "is used for the server", "cannot be reached", "ca_file")
	must(t, os.WriteFile(filepath.Join(far.dir, "ca.pem"), out.caPEM, 0o600))
	far.configure(strings.TrimPrefix(contentOf(far.file()), "data_dir: data\n") + "ca_file: ca.pem\n")
	far.doctor(t, proxied, 0, "accepts the token")
}

func TestAnAgentChecksForDriftInACommitThatItHasNeverPlanned(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w, a := servedWorld(t, setup{roots: []string{"web"}, embedded: true}, "env: {TF_VAR_site: north}")
	w.checkDrift("", 0, "1 clean")
	w.repo.Push(testbed.Operator, "main", testbed.Files{
		"web/main.tf": "variable \"site\" {}\n" + vm("web01", "${var.site}", "debian-12"),
	})
	w.checkDrift("", 2, "web: drifted", "create terraform_data.web01")
	w.driftIssue(false, 1, "terraform_data.web01")
	a.stop()
	w.checkDrift("", 1, "no agent acme")
}

func TestStatusAndAMetricTellOfAnOfflineAgent(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := agentWorld(t, setup{embedded: true})
	w.heard("The agent acme is offline")
	exits(t, w.inFolder("", "", "status"), 0, "Offline agents (1)\n  acme  since ", "planwarden doctor --agent")
	eventually(t, "the metric", func() bool {
		_, page := w.service.call(http.MethodGet, "/metrics", nil, nil)
		return strings.Contains(page, "planwarden_offline_agents 1")
	})
	w.newAgent("").start()
	exits(t, w.inFolder("", "", "status"), 0, "Nothing needs attention")
}

func TestAnAgentsErroredStateIsUnsealedOnItsHost(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l := newLatch(t)
	w, a := servedWorld(t, setup{roots: []string{"web"}, embedded: true}, "")
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	command := r.say(testbed.Operator, "/apply")
	l.reached()
	w.states.SetReadOnly(true)
	l.open()
	reply := r.outcome(command, "did not reach its backend", a.dir)
	line := regexp.MustCompile(`planwarden unseal /\S+`).FindString(reply)
	newOnCall(t, "").types(line, 0, `"web01"`)
	newOnCall(t, "").types(line+" --config "+filepath.Join(w.service.dir, "planwarden.yaml"), 1, "another secret_key")
}

func TestAnOpenRequestMovesToAnAgent(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(
		t,
		setup{roots: []string{"web"}, embedded: true, top: agentsKey("acme"), repo: "env: {TF_VAR_size: s}"},
	)
	r := w.open(testbed.Files{"web/main.tf": "variable \"size\" {}\n" + vm("web01", "${var.size}", "debian-12")})
	r.planned("terraform_data.web01")

	a := w.newAgent("env: {TF_VAR_size: s}")
	a.start()
	w.setup.repo = "agent: acme"
	w.service.configure(w.config())
	wantExit(t, w.service.command("reload"), 0, "now uses")
	eventually(t, "the agent to plan it", func() bool { return strings.Contains(a.log(), "msg=planned") })
	r.planned("terraform_data.web01")
	r.applied("/apply")
	w.wantLive("web", "web01=s")
}
